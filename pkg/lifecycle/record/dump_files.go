package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/redact"
)

// dumpWriter writes files below one directory, from any goroutine, and remembers the first failure.
type dumpWriter struct {
	root    *os.Root
	showEnv bool
	podDirs map[client.Ref]string

	lock  sync.Mutex
	index files.DumpIndex
	logs  int
	err   error
}

func openDump(dir string, showEnv bool) (*dumpWriter, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot create the dump directory: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the dump directory: %w", err)
	}
	data, err := root.ReadFile(files.DumpIndexFile)
	if err == nil {
		_, err = files.ParseDumpIndex(path.Join(dir, files.DumpIndexFile), data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = root.Close()
		return nil, fmt.Errorf("will not overwrite what is there: %w; choose another directory", err)
	}
	return &dumpWriter{root: root, showEnv: showEnv, podDirs: map[client.Ref]string{}}, nil
}

func (w *dumpWriter) write(file string, data []byte, err error, record func()) {
	if err == nil {
		err = w.root.MkdirAll(path.Dir(file), 0o755)
	}
	if err == nil {
		err = w.root.WriteFile(file, data, 0o644)
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.err = cmp.Or(w.err, err); err == nil {
		record()
	}
}

func (w *dumpWriter) writeText(file, content string) {
	w.write(file, []byte(content), nil, func() { w.logs++ })
}

func (w *dumpWriter) writeContainerLog(key evidence.LogKey, file, content string) {
	w.write(file, []byte(content), nil, func() {
		w.logs++
		w.index.Logs = append(w.index.Logs, files.DumpedLog{File: file, Pod: key.Pod, Container: key.Container, Previous: key.Previous})
	})
}

// writeYAML writes objects as the documents of one file.
func (w *dumpWriter) writeYAML(file string, objects ...runtime.Object) {
	var documents []string
	var failure error
	for _, obj := range objects {
		fields, err := redact.Object(obj, w.showEnv)
		data, marshalErr := yaml.Marshal(fields)
		documents, failure = append(documents, string(data)), cmp.Or(failure, err, marshalErr)
	}
	if len(objects) > 0 {
		w.write(file, []byte(strings.Join(documents, "---\n")), failure, func() { w.index.Objects = append(w.index.Objects, file) })
	}
}

func (d *dumper) writeObjects(pods []*corev1.Pod) {
	s := d.Snapshot
	events := func(obj evidence.Object) []runtime.Object {
		sorted := s.RawEvents(evidence.KeyOf(obj))
		out := make([]runtime.Object, len(sorted))
		for i, e := range sorted {
			out[i] = e
		}
		return out
	}
	taken := sets.New[evidence.Key]()
	// The newest pod of a name gets the plain directory, and its events file serves them all.
	for _, pod := range slices.Backward(pods) {
		dir := path.Join("pods", text.FileName(pod.Namespace), text.FileName(pod.Name))
		if name := evidence.KeyOf(pod); taken.Has(name) {
			dir += "_" + text.FileName(string(pod.UID))
		} else {
			taken.Insert(name)
			d.writeYAML(path.Join(dir, "events.yaml"), events(pod)...)
		}
		d.podDirs[client.RefOf(pod)] = dir
		p := s.Reader(s.Time).Subject(pod)
		if d.writeYAML(path.Join(dir, "pod.yaml"), p.Pod); s.Gone(pod) {
			d.index.Gone = append(d.index.Gone, files.GonePod{Pod: client.RefOf(pod), Time: s.History(client.RefOf(pod)).Gone})
		}
	}
	for _, obj := range s.Objects() {
		if key := evidence.KeyOf(obj); key.Kind != evidence.SecretKind {
			d.writeYAML(objectFile(key), append([]runtime.Object{obj}, events(obj)...)...)
		}
	}
}

func objectFile(name evidence.Key) string {
	if name.Kind == evidence.NodeKind {
		return path.Join("nodes", text.FileName(name.Name), "node.yaml")
	}
	dir := path.Join("objects", text.FileName(evidence.TypeName(name.Kind)))
	if name.Namespace != "" {
		dir = path.Join(dir, text.FileName(name.Namespace))
	}
	return path.Join(dir, text.FileName(name.Name)+".yaml")
}

func (w *dumpWriter) finish(s *lifecycle.Snapshot, diagnoses []lifecycle.PodDiagnosis, missing diagnosis.Gaps) error {
	writeJSON := func(file string, value any) {
		data, err := json.MarshalIndent(value, "", "  ")
		w.write(file, append(data, '\n'), err, func() {})
	}
	writeJSON("diagnoses.json", struct {
		metav1.TypeMeta `json:",inline"`
		Items           []lifecycle.PodDiagnosis `json:"items"`
	}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, diagnoses})

	index := w.index
	index.TypeMeta, index.Version, index.Time = client.TypeMeta(files.DumpIndexKind), files.DumpVersion, s.Time.UTC()
	index.Redacted, index.Unread, index.Missing = !w.showEnv, s.Missing, missing
	index.Objects, index.Logs = append([]string{}, index.Objects...), append([]files.DumpedLog{}, index.Logs...)
	for _, key := range s.AbsentKeys() {
		index.Absent = append(index.Absent, corev1.ObjectReference{
			APIVersion: key.Kind.WithVersion("v1").GroupVersion().String(), Kind: key.Kind.Kind, Namespace: key.Namespace, Name: key.Name,
		})
	}
	slices.Sort(index.Objects)
	slices.SortFunc(index.Logs, func(a, b files.DumpedLog) int { return cmp.Compare(a.File, b.File) })
	slices.SortFunc(index.Absent, func(a, b corev1.ObjectReference) int { return cmp.Compare(a.String(), b.String()) })
	// A dump that is killed must not leave half an index, which would block the next one.
	if writeJSON(files.DumpIndexFile+".new", index); w.err != nil {
		return w.err
	}
	return w.root.Rename(files.DumpIndexFile+".new", files.DumpIndexFile)
}
