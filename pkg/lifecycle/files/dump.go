package files

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

// dump is a dump that is being read: the files that its index lists, none of them outside its directory.
type dump struct {
	root  string
	index *format.Index
	// unfinished is set if a dump into this directory failed, which may have replaced some of the files.
	unfinished bool
	// pending holds the files of objects that are yet to be read.
	pending map[string]bool
	keys    []evidence.Key
	pods    map[client.Ref]*corev1.Pod
}

// claimsIndex tells a damaged index from someone else's file of that name.
func claimsIndex(data []byte) bool {
	return bytes.Contains(data[:min(len(data), format.SniffLength)], []byte(format.IndexKind))
}

func (lay *layout) surveyDump(e entry) error {
	root, base := path.Dir(e.path), path.Base(e.path)
	if base != format.IndexFile && base != format.NextIndexFile {
		return nil
	}
	return lay.readEntry(e, func(name string, r io.Reader) error {
		const maxIndex = 256 << 20
		data, err := io.ReadAll(io.LimitReader(document.UTF8(r), maxIndex))
		if err != nil || base == format.IndexFile && !claimsIndex(data) {
			return document.FileError(name, err)
		}
		if lay.dumps[root] == nil {
			lay.dumps[root] = &dump{root: root, pending: map[string]bool{}, pods: map[client.Ref]*corev1.Pod{}}
		}
		if base == format.NextIndexFile {
			lay.dumps[root].unfinished = true
			return nil
		}
		lay.dumps[root].index, err = format.ParseIndex(data)
		return document.FileError(name, err)
	})
}

func (d *dump) begin(lay *layout) error {
	if d.unfinished {
		return fmt.Errorf("%s: the dump was never finished, so pods may be lacking; "+
			"take it again, or name one pod's directory in it", lay.nameOf(d.root))
	}
	for _, file := range d.index.Objects {
		d.pending[file] = true
	}
	for _, log := range d.index.Logs {
		key := evidence.LogKey{Pod: log.Pod, Container: log.Container, Previous: log.Previous}
		lay.logs[path.Join(d.root, path.Clean("/"+log.File))] = logFile{key, d}
	}
	return nil
}

func (l *loader) dumpEntry(lay *layout, d *dump, e entry, file string) error {
	if !d.pending[file] || e.link {
		return nil
	}
	delete(d.pending, file)
	return lay.readEntry(e, func(name string, r io.Reader) error {
		count, err := l.objects(name, document.RepairedUTF8(r), nil, func(obj evidence.Object, size int) error {
			if pod, isPod := obj.(*corev1.Pod); isPod {
				d.pods[client.RefOf(pod)] = pod
			}
			if _, isEvent := obj.(*corev1.Event); !isEvent {
				d.keys = append(d.keys, evidence.KeyOf(obj))
			}
			return l.saves.offer(obj, size)
		})
		if err == nil && count == 0 {
			return fmt.Errorf("%s: the dump is incomplete: this file is empty", name)
		}
		return err
	})
}

func (l *loader) finishDump(lay *layout, d *dump) error {
	if len(d.pending) > 0 {
		lacking := slices.Min(slices.Collect(maps.Keys(d.pending)))
		return fmt.Errorf("%s: the dump is incomplete: %s is not a file in it", lay.nameOf(d.root), lacking)
	}
	s, index := l.snapshot, d.index
	for _, gone := range index.Gone {
		h := s.StartHistory(gone.Pod)
		h.Gone, h.Telling = gone.Time, d.pods[gone.Pod]
	}
	for _, failed := range index.Failed {
		s.StartHistory(failed.Pod).SetFailures(failed.Container, failed.Runs)
	}
	for _, key := range index.Absent {
		s.SetAbsent(key.Evidence(), true)
	}
	for _, query := range index.Listed {
		s.SetListed(query.Evidence())
	}
	if index.Subjects == nil {
		for _, key := range d.keys {
			l.saves.subjects[key] = true
		}
	}
	for _, key := range index.Subjects {
		l.saves.subjects[key.Evidence()] = true
		s.Origin.Subjects = append(s.Origin.Subjects, key.Evidence())
	}
	if index.Partial != "" {
		l.incomplete(diagnosis.Gap{What: "part of the dump", Why: diagnosis.Reason(index.Partial)})
	}
	s.Missing.Add(index.Unread...)
	s.Time = podfacts.Latest(s.Time, index.Time)
	return nil
}
