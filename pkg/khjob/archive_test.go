package khjob

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

// archiveInto archives runs whose pods never started a container, and so needs no cluster.
func archiveInto(t *testing.T, before string, records ...record) (after string, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "runs.jsonl")
	must(t, os.WriteFile(path, []byte(before), 0o600))
	plan := planReap(clusterOf(records...), labels.Everything(), ReapOptions{Orphans: true}, moment{now: testNow})
	err = new(Cluster).archive(t.Context(), path, plan.Take)
	content, readErr := os.ReadFile(path)
	must(t, readErr)
	return string(content), err
}

func TestVersion1ArchiveOpens(t *testing.T) {
	fixture, err := os.ReadFile("testdata/archive-v1.jsonl")
	must(t, err)
	var record archiveRecord
	decoder := json.NewDecoder(bytes.NewReader(fixture))
	decoder.DisallowUnknownFields()
	must(t, decoder.Decode(&record))
	if record.Verdict != Failed || record.Logs[0].Lines[0] != "asking DNS" {
		t.Errorf("got %+v", record.CheckRun)
	}

	after, err := archiveInto(t, string(fixture), finishedV2("old", day, "lookup failed"), with(finishedV2("lost", day, "its error"), orphaned))
	must(t, err)
	added, intact := strings.CutPrefix(after, string(fixture))
	if !intact || strings.Count(added, "\n") != 1 || !strings.Contains(added, `"errors":["its error"]`) {
		t.Errorf("want only the orphan added:\n%s", after)
	}
}

func TestArchiveGoesOnAfterATornLine(t *testing.T) {
	const torn = `{"formatVersion":1,"archivedAt":"2026-`
	after, err := archiveInto(t, torn, finishedV2("a", day))
	must(t, err)
	added, intact := strings.CutPrefix(after, torn+"\n")
	if !intact || !json.Valid([]byte(added)) {
		t.Errorf("got:\n%s", after)
	}
	if again, err := archiveInto(t, after, finishedV2("a", day)); err != nil || again != after {
		t.Errorf("a second sweep gave %v and:\n%s", err, again)
	}
}

func TestArchiveRefusesOtherFiles(t *testing.T) {
	for content, want := range map[string]string{
		`{"formatVersion":2,"metadata":[]}` + "\n": "format version 2",
		"apiVersion: v1\n":                         "not an archive",
		`{"kind":"Pod"}`:                           "not an archive",
	} {
		after, err := archiveInto(t, content, finishedV2("a", day))
		if err == nil || !strings.Contains(err.Error(), want) || after != content {
			t.Errorf("%q: got %v and %q", content, err, after)
		}
	}
}
