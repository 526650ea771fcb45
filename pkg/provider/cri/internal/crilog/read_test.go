package crilog

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func appendLines(t *testing.T, path string, lines ...string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, line := range lines {
		if _, err := file.WriteString(first + " stdout F " + line + "\n"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTailSpansRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "0.log")
	long := strings.Repeat("b", 3*bufferSize)
	appendLines(t, Rotated(path), "a", long)
	appendLines(t, path, "c")
	for tail, want := range map[int]string{0: "", 1: "c\n", 2: long + "\nc\n", 9: "a\n" + long + "\nc\n"} {
		var got strings.Builder
		err := Copy(t.Context(), &got, path, provider.LogOptions{Tail: &tail}, nil)
		if err != nil || got.String() != want {
			t.Errorf("tail %d: got %d bytes (%v), want %d", tail, got.Len(), err, len(want))
		}
	}
}

func TestFollowAcrossRotations(t *testing.T) {
	path := filepath.Join(t.TempDir(), "0.log")
	var ended atomic.Bool
	output, w := io.Pipe()
	go func() { w.CloseWithError(Copy(t.Context(), w, path, provider.LogOptions{Follow: true}, ended.Load)) }()

	expect := func(want string) {
		t.Helper()
		got := make([]byte, len(want))
		if _, err := io.ReadFull(output, got); err != nil || string(got) != want {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
	}
	appendLines(t, path, "start")
	expect("start\n")
	for range 3 {
		appendLines(t, path, "before")
		if err := os.Rename(path, Rotated(path)); err != nil {
			t.Fatal(err)
		}
		appendLines(t, path, "after")
		expect("before\nafter\n")
	}
	appendLines(t, path, "last words")
	ended.Store(true)
	if rest, err := io.ReadAll(output); err != nil || string(rest) != "last words\n" {
		t.Errorf("the log ends with %q (%v), want the last words", rest, err)
	}
}

func TestFollowEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Copy(ctx, io.Discard, filepath.Join(t.TempDir(), "0.log"), provider.LogOptions{Follow: true},
		func() bool { cancel(); return false })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}
