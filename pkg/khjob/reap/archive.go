package reap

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

	"github.com/rogpeppe/go-internal/lockedfile"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

const archiveVersion = 1

// archiveRecord is one line of an archive: a CheckRun, with a version in front.
type archiveRecord struct {
	FormatVersion int         `json:"formatVersion"`
	ArchivedAt    metav1.Time `json:"archivedAt"`
	*khjob.CheckRun
}

// logReader is the part of a cluster that an archive needs.
type logReader interface {
	ReadLogs(ctx context.Context, run *khjob.CheckRun, pods []*corev1.Pod)
	Moment() backend.Moment
}

// archive has the items' results and log tails on disk when it returns.
func archive(ctx context.Context, cluster logReader, path string, items []*Item) error {
	file, known, err := openArchive(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	var entries []entry
	for _, item := range items {
		for _, e := range item.archived {
			if !known.has(e.run) {
				entries = append(entries, e)
			}
		}
	}
	out := bufio.NewWriter(file)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	var (
		writing sync.Mutex
		failure error
	)
	client.Bulk(ctx, entries, client.BulkOptions[entry]{}, func(e entry) error {
		// A copy takes the logs, so that the plan does not hold on to them all.
		run := *e.run
		cluster.ReadLogs(ctx, &run, e.pods)
		writing.Lock()
		defer writing.Unlock()
		if failure == nil && ctx.Err() == nil {
			failure = encoder.Encode(archiveRecord{archiveVersion, metav1.NewTime(cluster.Moment().Now), &run})
		}
		return nil
	})
	if err := errors.Join(failure, out.Flush(), syncFile(file.File)); err != nil {
		return fmt.Errorf("writing the archive: %w", err)
	}
	return ctx.Err()
}

// archiveIndex holds the archived verdicts of each run, so that a sweep which is run again does not repeat them.
type archiveIndex map[types.UID][]khjob.Verdict

// has also covers a half-deleted run, whose archived result is better than what is left.
func (x archiveIndex) has(run *khjob.CheckRun) bool {
	return slices.Contains(x[run.UID], run.Verdict) || run.Verdict == khjob.Unknown && len(x[run.UID]) > 0
}

// openArchive opens a file for appending, once it is sure that the file is an archive. It stays
// locked until it is closed, so that a second sweep finds what this one wrote.
func openArchive(path string) (*lockedfile.File, archiveIndex, error) {
	index := archiveIndex{}
	access := os.O_RDWR
	// As a reader of its own pipe, it would never learn that the real one has gone.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		access = os.O_WRONLY
	}
	file, err := lockedfile.OpenFile(path, access|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, index, fmt.Errorf("cannot open the archive: %w", err)
	}
	if !isRegular(file.File) {
		return file, index, nil
	}
	torn, err := index.read(path, document.UTF8(file))
	if err == nil && torn {
		_, err = file.WriteString("\n")
	}
	if err != nil {
		return nil, index, errors.Join(err, file.Close())
	}
	return file, index, nil
}

// read reports whether the last line lacks its end, as it does after a crash in mid-write.
func (x archiveIndex) read(path string, content io.Reader) (torn bool, err error) {
	lines := bufio.NewReader(content)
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
	line = bytes.TrimSpace(line)
	var head struct {
		FormatVersion int           `json:"formatVersion"`
		Metadata      client.Ref    `json:"metadata"`
		Verdict       khjob.Verdict `json:"verdict"`
	}
	err := json.Unmarshal(line, &head)
	switch {
	case head.FormatVersion > archiveVersion:
		return fmt.Errorf("the archive has format version %d and this kubectl khjob writes %d: upgrade it, or name another file",
			head.FormatVersion, archiveVersion)
	case err != nil && bytes.HasPrefix([]byte(opening), line[:min(len(line), len(opening))]):
		return nil // empty, or cut short by a crash before its run was deleted
	case err != nil || head.FormatVersion < 1:
		return errors.New("this is not an archive of kubectl khjob: name another file")
	}
	x[head.Metadata.UID] = append(x[head.Metadata.UID], head.Verdict)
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
