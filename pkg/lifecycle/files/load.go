// Package files fills a snapshot from the evidence that people have on disk: saved objects, pasted
// terminal output, dumps, traces, support bundles, and archives of those.
package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

// Options say what [Load] reads.
type Options struct {
	// Paths are files, directories, archives and "-".
	Paths []string
	// Stdin is what "-" reads.
	Stdin io.Reader
	// Warn hears of fields and kinds that were not understood. They are no error, because a cluster may be
	// older or newer than this program.
	Warn func(message string)
	// Versions keeps every state that a trace recorded of an object, for [evidence.Origin.Versions].
	Versions bool
}

// Load reads a snapshot. Of several saves of one object it keeps the newest, whatever their order.
func Load(opts Options) (*lifecycle.Snapshot, error) {
	l := &loader{
		Options: opts, snapshot: &lifecycle.Snapshot{}, saves: newSaves(),
		warned: map[string]bool{}, logTimes: map[evidence.LogKey]time.Time{},
	}
	for _, path := range opts.Paths {
		if err := l.path(path); err != nil {
			return nil, err
		}
	}
	l.finish()
	return l.snapshot, nil
}

type loader struct {
	Options
	snapshot *lifecycle.Snapshot
	warned   map[string]bool
	// saves holds the objects until all have been read.
	saves *saves
	// pasted holds what terminal output had beside objects.
	pasted []*paste
	// logBytes counts the logs that were kept from files.
	logBytes int
	// logTimes says when the dump was taken that each log is from.
	logTimes map[evidence.LogKey]time.Time
	// undated is set once objects have been read that came with no time of their own.
	undated bool
}

func (l *loader) path(path string) error {
	if path == "-" {
		if l.Stdin == nil {
			return errors.New("there is no standard input to read")
		}
		return l.read("standard input", l.Stdin, 0)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return l.tree(directory(path), 0)
	}
	if filepath.Base(path) == format.IndexFile {
		if data, err := document.ReadFile(path); err == nil && claimsIndex(data) {
			return l.tree(directory(filepath.Dir(path)), 0)
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return document.FileError(path, err)
	}
	defer func() { _ = file.Close() }()
	return l.read(path, file, 0)
}

// read goes by content, since names mislead and standard input has none. Depth counts the archives around r.
func (l *loader) read(name string, r io.Reader, depth int) error {
	raw := bufio.NewReaderSize(r, 64<<10)
	switch pack := packingOf(raw); pack {
	case plain:
		return l.text(name, raw, sizeOf(r), nil)
	case gzipped:
		text, err := gunzip(raw)
		if err != nil {
			return document.FileError(name, err)
		}
		return l.text(name, text, 0, nil)
	default:
		archive, err := openArchive(name, pack, r, raw)
		if err != nil {
			return document.FileError(name, err)
		}
		return l.tree(archive, depth+1)
	}
}

// sizeOf is 0 for all but a regular file.
func sizeOf(r io.Reader) int64 {
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// text reads a trace, or objects with whatever a terminal put around them. Part is nil outside a bundle.
func (l *loader) text(name string, r io.Reader, size int64, part *bundlePart) error {
	text := bufio.NewReaderSize(document.RepairedUTF8(r), 64<<10)
	start, _ := text.Peek(format.SniffLength)
	switch {
	case format.StartsTrace(start):
		return l.trace(name, text)
	case size > document.MaxFileSize:
		return document.FileError(name, document.ErrFileTooLarge)
	case bytes.IndexByte(start, 0) >= 0:
		return fmt.Errorf("%s: neither text in UTF-8, or UTF-16 with a byte-order mark, nor a .tar.gz or .zip archive", name)
	}
	l.undated = true
	p := newPaste(text)
	objects, err := l.objects(name, p, part, l.saves.offerLoose)
	if err != nil {
		return err
	}
	if err := p.finish(); err != nil {
		return document.FileError(name, err)
	}
	for _, other := range p.described.Others {
		l.warn(name, fmt.Sprintf("the description of %q: only those of pods are read; save it with -o yaml", other))
		l.incomplete(diagnosis.Gap{What: "the description of " + other, Why: "it is not that of a pod"})
	}
	if p.unread > 0 {
		l.incomplete(diagnosis.Gap{
			What: fmt.Sprintf("the object at line %d of %s", p.unread, name), Why: "other text stands before its lines",
		})
	}
	onlyProse := objects == 0 && p.firstProse > 0 && !p.holdsEvidence() && p.described.Others == nil
	if onlyProse && part == nil {
		return fmt.Errorf(`%s: line %d: not a Kubernetes object; save "kubectl get -o yaml" or "kubectl describe pod"`,
			name, p.firstProse)
	}
	if p.holdsEvidence() {
		l.pasted = append(l.pasted, p)
	}
	return nil
}

// warn names each thing that is ignored once.
func (l *loader) warn(source, ignored string) {
	const most = 20
	if l.Warn != nil && !l.warned[ignored] && len(l.warned) < most {
		l.warned[ignored] = true
		l.Warn(source + ": ignoring " + ignored)
	}
}

// incomplete records that objects are lacking, so that "nothing is wrong" would be no verdict.
func (l *loader) incomplete(gap diagnosis.Gap) {
	l.snapshot.Missing.Add(gap)
	l.snapshot.Origin.Partial = gap.String()
}

func (l *loader) finish() {
	s := l.snapshot
	newest := l.saves.newestStamp()
	for _, p := range l.pasted {
		newest = podfacts.Latest(newest, p.described.Earliest())
	}
	if (s.Time.IsZero() || l.undated) && newest.After(s.Time) {
		s.Time, s.NewestStamp = newest, newest
	}
	l.saves.store(&s.Store)
	for _, p := range l.pasted {
		if s.Time.IsZero() && p.described.HasPods() {
			s.Time = time.Now().Truncate(time.Second) // the description of a pod that never started has only ages
		}
		p.store(&s.Store)
	}
	// One file may have been saved before an object was made, and another after.
	for _, key := range s.AbsentKeys() {
		if s.Object(key) != nil && key.Kind != evidence.NodeKind {
			s.SetAbsent(key, false)
		}
	}
	s.Origin.Bystanders = l.saves.bystanders()
	s.AttachRunLogs()
}
