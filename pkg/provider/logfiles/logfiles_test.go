package logfiles

import (
	"context"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func file(key, stream, text string) File {
	return File{Key: key, Stream: stream, Size: int64(len(text)), Read: func(_ context.Context, start, end int64) ([]byte, error) {
		return []byte(text[start:end]), nil
	}}
}

// copyOf shows Copy one list of files after another.
func copyOf(t *testing.T, opts provider.LogOptions, looks ...[]File) string {
	t.Helper()
	var out strings.Builder
	err := Copy(t.Context(), func(context.Context) ([]File, bool, error) {
		files := looks[0]
		looks = looks[1:]
		return files, len(looks) == 0, nil
	}, 0, opts, &out)
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTailIsTheEndOfTheWholeLog(t *testing.T) {
	long := strings.Repeat("x", 3*tailChunk)
	files := []File{file("0", "out", "a\n\nb"), file("1", "out", "c\n"+long+"\nd"), file("2", "err", ""), file("3", "err", "e\nf\n")}
	lines := []string{"a\n", "\n", "bc\n", long + "\n", "d\n", "e\n", "f\n"}
	for n := range len(lines) + 2 {
		want := strings.Join(lines[max(len(lines)-n, 0):], "")
		if got := copyOf(t, provider.LogOptions{Tail: &n}, files); got != want {
			t.Errorf("tail %d = %.40q, want %.40q", n, got, want)
		}
	}
}

func TestFollowWritesEachByteOnce(t *testing.T) {
	got := copyOf(t, provider.LogOptions{Follow: true, Tail: new(1)},
		[]File{file("0", "out", "old\na\n")},
		[]File{file("0", "out", "old\na\nb")},
		[]File{file("0", "out", "old\na\nbc\n"), file("1", "out", "d\n")},
		[]File{file("1", "out", "d\ne\n"), file("2", "err", "f\n")},
	)
	if want := "a\nbc\nd\ne\nf\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTailOfALongLogReadsOnlyItsEnd(t *testing.T) {
	var read int64
	huge := File{Key: "0", Stream: "out", Size: 1 << 40, Read: func(_ context.Context, start, end int64) ([]byte, error) {
		read += end - start
		return []byte(strings.Repeat("\n", int(end-start))), nil
	}}
	if got := copyOf(t, provider.LogOptions{Tail: new(3)}, []File{huge}); got != "\n\n\n" || read > 2*tailChunk {
		t.Errorf("got %q after reading %d bytes", got, read)
	}
}
