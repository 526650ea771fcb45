package reap

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/internal/fixture"
)

type noLogs struct{}

func (noLogs) ReadLogs(context.Context, *khjob.CheckRun, []*corev1.Pod) {}
func (noLogs) Moment() backend.Moment                                   { return backend.Moment{Now: fixture.Now} }

func archiveInto(t *testing.T, before string, records ...fixture.Run) (after string, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "runs.jsonl")
	fixture.Must(t, os.WriteFile(path, []byte(before), 0o600))
	err = archive(t.Context(), noLogs{}, path, planOf(t, Options{Orphans: true}, records...).Take)
	content, readErr := os.ReadFile(path)
	fixture.Must(t, readErr)
	return string(content), err
}

func TestVersion1ArchiveOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/archive-v1.jsonl")
	fixture.Must(t, err)
	var record archiveRecord
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields()
	fixture.Must(t, decoder.Decode(&record))
	if record.Verdict != khjob.Failed || record.Logs[0].Lines[0] != "asking DNS" {
		t.Errorf("got %+v", record.CheckRun)
	}

	after, err := archiveInto(t, string(stored), fixture.FinishedV2("old", day, "lookup failed"), with(fixture.FinishedV2("lost", day, "its error"), orphaned))
	fixture.Must(t, err)
	added, intact := strings.CutPrefix(after, string(stored))
	if !intact || strings.Count(added, "\n") != 1 || !strings.Contains(added, `"errors":["its error"]`) {
		t.Errorf("want only the orphan added:\n%s", after)
	}
}

func TestArchiveGoesOnAfterATornLine(t *testing.T) {
	const torn = `{"formatVersion":1,"archivedAt":"2026-`
	after, err := archiveInto(t, torn, fixture.FinishedV2("a", day))
	fixture.Must(t, err)
	added, intact := strings.CutPrefix(after, torn+"\n")
	if !intact || !json.Valid([]byte(added)) {
		t.Errorf("got:\n%s", after)
	}
	if again, err := archiveInto(t, after, fixture.FinishedV2("a", day)); err != nil || again != after {
		t.Errorf("a second sweep gave %v and:\n%s", err, again)
	}
}

func TestArchiveRefusesOtherFiles(t *testing.T) {
	for content, want := range map[string]string{
		`{"formatVersion":2,"metadata":[]}` + "\n": "format version 2",
		"apiVersion: v1\n":                         "not an archive",
		`{"kind":"Pod"}`:                           "not an archive",
	} {
		after, err := archiveInto(t, content, fixture.FinishedV2("a", day))
		if err == nil || !strings.Contains(err.Error(), want) || after != content {
			t.Errorf("%q: got %v and %q", content, err, after)
		}
	}
}

func TestTwoSweepsArchiveEachRunOnce(t *testing.T) {
	var runs []fixture.Run
	for i := range 50 {
		runs = append(runs, fixture.FinishedV2(fmt.Sprint("run", i), day))
	}
	path, plan := filepath.Join(t.TempDir(), "runs.jsonl"), planOf(t, Options{}, runs...)
	var sweeps errgroup.Group
	for range 4 {
		sweeps.Go(func() error { return archive(t.Context(), noLogs{}, path, plan.Take) })
	}
	fixture.Must(t, sweeps.Wait())
	content, err := os.ReadFile(path)
	fixture.Must(t, err)
	if lines := bytes.Count(content, []byte("\n")); lines != len(runs) {
		t.Errorf("%d records of %d runs", lines, len(runs))
	}
}

func TestArchiveHoldsNoCredentials(t *testing.T) {
	const leak = "dial postgres://app:hunter2-hunter2@db: refused"
	after, err := archiveInto(t, "\ufeff", fixture.FinishedV2("a", day, leak), with(fixture.FinishedV2("b", day, leak), orphaned))
	fixture.Must(t, err)
	if strings.Contains(after, "hunter2") || strings.Count(after, `"errors":["dial postgres://app:***@db: refused"]`) != 2 {
		t.Errorf("got:\n%s", after)
	}
}
