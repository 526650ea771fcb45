package files

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// dump reads dir if it is a dump: the files that its index lists, none of them outside dir.
func (l *loader) dump(dir string) (isDump bool, err error) {
	indexPath := filepath.Join(dir, DumpIndexFile)
	data, err := document.ReadFile(indexPath)
	if err != nil || !bytes.Contains(data[:min(len(data), 512)], []byte(DumpIndexKind)) {
		return false, nil
	}
	index, err := ParseDumpIndex(indexPath, data)
	if err != nil {
		return true, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return true, err
	}
	defer func() { _ = root.Close() }()

	s := l.snapshot
	for _, name := range index.Objects {
		if err := l.dumpedObjects(root, name); err != nil {
			return true, err
		}
	}
	for _, log := range index.Logs {
		key := evidence.LogKey{Pod: log.Pod, Container: log.Container, Previous: log.Previous}
		if text, err := readLogFile(root.FS(), log.File); err != nil {
			s.FailLog(key, diagnosis.ReasonOf(err))
		} else {
			s.AddLog(key.Log(text))
		}
	}
	for _, gone := range index.Gone {
		key := gone.Pod
		s.SetHistory(key, &evidence.History{Gone: gone.Time, BeforeDeletion: s.Pod(key)})
	}
	for _, ref := range index.Absent {
		s.SetAbsent(evidence.Key{Kind: ref.GroupVersionKind().GroupKind(), Namespace: ref.Namespace, Name: ref.Name}, true)
	}
	s.Missing.Add(index.Unread...)
	s.Time = podfacts.Latest(s.Time, index.Time)
	return true, nil
}

func (l *loader) dumpedObjects(root *os.Root, name string) error {
	file, err := root.Open(name)
	if err != nil {
		return fmt.Errorf("%s: the dump is incomplete: %w", root.Name(), err)
	}
	defer func() { _ = file.Close() }()
	path := filepath.Join(root.Name(), name)
	text, err := document.ReadAll(path, file)
	if err != nil {
		return err
	}
	return l.objects(path, text)
}

// readLogFile returns the end of a log, which may hold any bytes.
func readLogFile(dir fs.FS, name string) (string, error) {
	file, err := dir.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	tail := text.Tail{Limit: evidence.MaxLogBytes}
	if filepath.Base(name) != "logs.txt" { // which holds the logs of several containers
		tail.Limit = evidence.MaxTailBytes
	}
	_, err = io.Copy(&tail, document.UTF8(file))
	return tail.String(), err
}
