package files

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

// layout is what the names in a tree say about its files.
type layout struct {
	tree
	// dumps and bundles are keyed by their directories.
	dumps   map[string]*dump
	bundles map[string]*bundle
	// hasArchives is set if some are archives, which are opened only if there is nothing else to read.
	hasArchives bool
	// logs holds the files that are the logs of containers.
	logs map[string]logFile
	// read counts the files that were read for objects.
	read int
}

var archiveName = regexp.MustCompile(`(?i)\.(tar|tar\.gz|tgz|zip)$`)

func (lay *layout) survey(e entry) error {
	lay.hasArchives = lay.hasArchives || archiveName.MatchString(e.path)
	for _, b := range bundles {
		if match := b.mark.FindStringSubmatch(e.path); match != nil {
			lay.bundles[cmp.Or(match[1], ".")] = b
			break
		}
	}
	return lay.surveyDump(e)
}

// tree walks three times, since a tar archive has its files in any order and cannot go back: for the
// layout, for the objects, and for the logs of those pods that need them.
func (l *loader) tree(t tree, depth int) error {
	lay := &layout{tree: t, dumps: map[string]*dump{}, bundles: map[string]*bundle{}, logs: map[string]logFile{}}
	if err := lay.walk(lay.survey); err != nil {
		return err
	}
	for root, d := range lay.dumps {
		if outer, _ := within(lay.dumps, root); root != "." && outer != nil {
			delete(lay.dumps, root) // a dump ignores all that it does not list
		} else if err := d.begin(lay); err != nil {
			return err
		}
	}
	if err := lay.walk(func(e entry) error { return l.entry(lay, e) }); err != nil {
		return err
	}
	for _, d := range lay.dumps {
		if err := l.finishDump(lay, d); err != nil {
			return err
		}
	}
	// A pipeline's artifact is often a zip file around the real archive.
	if lay.read == 0 && len(lay.dumps) == 0 && lay.hasArchives && depth < 2 {
		return lay.walk(func(e entry) error {
			if !archiveName.MatchString(e.path) {
				return nil
			}
			return lay.readEntry(e, func(name string, r io.Reader) error { return l.read(name, r, depth) })
		})
	}
	return l.readLogs(lay)
}

// within finds the outermost of the directories that hold a file, and the file's path below it.
func within[T any](roots map[string]*T, file string) (found *T, below string) {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if value := roots[dir]; value != nil {
			found, below = value, strings.TrimPrefix(file, dir+"/")
		}
		if dir == "." {
			return found, below
		}
	}
}

var (
	objectsFile = regexp.MustCompile(`(?i)\.(ya?ml|jsonl?)$`)
	// A dump whose index is lost still has its layout.
	unindexedPod = regexp.MustCompile(`(^|/)pods/[^/]+/[^/]+/pod\.yaml$`)
)

func (l *loader) entry(lay *layout, e entry) error {
	if d, below := within(lay.dumps, e.path); d != nil {
		return l.dumpEntry(lay, d, e, below)
	}
	b, below := within(lay.bundles, e.path)
	if b != nil && !strings.HasSuffix(below, ".jsonl") && l.bundleEntry(lay, b, e, below) {
		return nil
	}
	switch base := path.Base(e.path); {
	case base == "logs.txt" && !e.link:
		lay.logs[e.path] = logFile{}
	case strings.EqualFold(path.Ext(base), ".txt"):
		return lay.readEntry(e, func(name string, r io.Reader) error { return l.description(lay, name, r) })
	case objectsFile.MatchString(base):
		if unindexedPod.MatchString(e.path) {
			l.incomplete(diagnosis.Gap{What: "the index of the dump", Why: "there is no " + format.IndexFile})
		}
		lay.read++
		var part *bundlePart
		if len(lay.bundles) > 0 {
			part = &bundlePart{} // other collectors leave files of all sorts beside a bundle
		}
		err := lay.readEntry(e, func(name string, r io.Reader) error { return l.text(name, r, e.size, part) })
		if err != nil && part != nil {
			l.incomplete(diagnosis.Gap{What: e.path, Why: diagnosis.ReasonOf(err)})
			return nil
		}
		return err
	}
	return nil
}

// description reads a text file only if it starts with the description of a pod.
func (l *loader) description(lay *layout, name string, r io.Reader) error {
	buffered := bufio.NewReader(r)
	raw, _ := buffered.Peek(buffered.Size())
	start, _ := io.ReadAll(document.RepairedUTF8(bytes.NewReader(raw)))
	if !describesPod.Match(bytes.ReplaceAll(start, []byte("\r"), newline)) {
		return nil
	}
	lay.read++
	return l.text(name, buffered, 0, nil)
}

var describesPod = regexp.MustCompile(`(?m)^\s*Name: .*\n\s*Namespace: .*\n(\s*.*\n){0,5}\s*Node: `)
