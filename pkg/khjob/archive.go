package khjob

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

const archiveVersion = 1

// archiveRecord is one line of an archive: a CheckRun, with a version in front.
type archiveRecord struct {
	FormatVersion int         `json:"formatVersion"`
	ArchivedAt    metav1.Time `json:"archivedAt"`
	*CheckRun
}

// archived identifies a result, so that a sweep which is run again does not repeat it.
type archived struct {
	uid     types.UID
	verdict Verdict
}

// archive has the items' results and log tails on disk when it returns.
func (k *Cluster) archive(ctx context.Context, path string, items []*ReapItem) error {
	file, known, err := openArchive(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	var (
		writing sync.Mutex
		failure error
	)
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	client.Bulk(ctx, items, client.BulkOptions[*ReapItem]{}, func(item *ReapItem) error {
		run := item.result()
		if known.has(run) {
			return nil
		}
		k.readLogTails(ctx, run, item.pods)
		writing.Lock()
		defer writing.Unlock()
		if failure == nil && ctx.Err() == nil {
			failure = encoder.Encode(archiveRecord{archiveVersion, metav1.NewTime(k.Now()), run})
		}
		return nil
	})
	if err := errors.Join(failure, out.Flush(), syncFile(file)); err != nil {
		return fmt.Errorf("writing the archive: %w", err)
	}
	return ctx.Err()
}

// result is a copy of the item's run. For an orphan it holds what the state still says.
func (item *ReapItem) result() *CheckRun {
	if item.run != nil {
		run := *item.run
		run.Missing = slices.Clone(run.Missing)
		return &run
	}
	run := &CheckRun{
		TypeMeta: client.TypeMeta("CheckRun"), Ref: item.Ref, API: item.api, Check: item.Name,
		Verdict: Unknown, Summary: "an orphan: its khjob or check is gone", Errors: []string{}, Findings: []diagnosis.Finding{},
	}
	run.UID = item.Objects[0].UID
	if item.state != nil {
		run.Errors, run.Node = append(run.Errors, item.state.Spec.Errors...), item.state.Spec.Node
	}
	return run
}

type archiveIndex struct {
	results sets.Set[archived]
	uids    sets.Set[types.UID]
}

// has also covers a half-deleted run, whose archived result is better than what is left.
func (x archiveIndex) has(run *CheckRun) bool {
	return x.results.Has(archived{run.UID, run.Verdict}) || run.Verdict == Unknown && x.uids.Has(run.UID)
}

// openArchive opens a file for appending, once it is sure that the file is an archive.
func openArchive(path string) (*os.File, archiveIndex, error) {
	index := archiveIndex{results: sets.New[archived](), uids: sets.New[types.UID]()}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, index, fmt.Errorf("cannot open the archive: %w", err)
	}
	if !isRegular(file) {
		return file, index, nil
	}
	torn, err := index.read(path)
	if err == nil && torn {
		_, err = file.WriteString("\n")
	}
	if err != nil {
		return nil, index, errors.Join(err, file.Close())
	}
	return file, index, nil
}

// read reports whether the last line lacks its end, as it does after a crash in mid-write.
func (x archiveIndex) read(path string) (torn bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewReader(file)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if problem := x.add(line); problem != nil {
			return false, fmt.Errorf("%s:%d: %w", path, number, problem)
		}
		if err != nil {
			return len(line) > 0, nil
		}
	}
}

func (x archiveIndex) add(line []byte) error {
	const opening = `{"formatVersion":`
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	var head struct {
		FormatVersion int        `json:"formatVersion"`
		Metadata      client.Ref `json:"metadata"`
		Verdict       Verdict    `json:"verdict"`
	}
	err := json.Unmarshal(line, &head)
	switch {
	case head.FormatVersion > archiveVersion:
		return fmt.Errorf("the archive has format version %d and this kubectl khjob writes %d: upgrade it, or name another file", head.FormatVersion, archiveVersion)
	case err != nil && bytes.HasPrefix([]byte(opening), line[:min(len(line), len(opening))]):
		return nil // empty, or cut short by a crash before its run was deleted
	case err != nil || head.FormatVersion < 1:
		return errors.New("this is not an archive of kubectl khjob: name another file")
	}
	x.results.Insert(archived{head.Metadata.UID, head.Verdict})
	x.uids.Insert(head.Metadata.UID)
	return nil
}

// isRegular is false for a pipe such as /dev/stdout, which can be neither read back nor synced.
func isRegular(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

func syncFile(file *os.File) error {
	if !isRegular(file) {
		return nil
	}
	// A new file survives a crash only once its directory is synced, which Windows cannot do.
	if dir, err := os.Open(filepath.Dir(file.Name())); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
	return file.Sync()
}
