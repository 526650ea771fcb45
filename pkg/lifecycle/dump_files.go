package lifecycle

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/redact"
)

const (
	dumpVersion   = 1
	dumpIndexFile = "dump.json"
	dumpIndexKind = "PodDumpIndex"
)

// dumpIndex lists a dump's files, so that a reader ignores whatever else is in the directory.
type dumpIndex struct {
	metav1.TypeMeta `json:",inline"`
	Version         int       `json:"version"`
	Time            time.Time `json:"time"`
	Redacted        bool      `json:"redacted"`
	// Objects are the files that hold Kubernetes objects.
	Objects []string    `json:"objects"`
	Logs    []dumpedLog `json:"logs"`
	// Gone are the pods that no longer existed.
	Gone []gonePod `json:"gone,omitempty"`
	// Absent are the nodes and other objects that were looked for and did not exist.
	Absent []corev1.ObjectReference `json:"absent,omitempty"`
	// Unread is the part of Missing that concerns objects and not logs.
	Unread  diagnosis.Gaps `json:"unread,omitempty"`
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

type dumpedLog struct {
	File      string     `json:"file"`
	Pod       client.Ref `json:"pod"`
	Container string     `json:"container"`
	Previous  bool       `json:"previous,omitempty"`
}

type gonePod struct {
	Pod  client.Ref `json:"pod"`
	Time time.Time  `json:"time"`
}

func (k podKey) ref() client.Ref { return client.Ref{Namespace: k.namespace, Name: k.name, UID: k.uid} }

func keyOfRef(ref client.Ref) podKey { return podKey{ref.Namespace, ref.Name, ref.UID} }

func parseDumpIndex(name string, data []byte) (*dumpIndex, error) {
	var head struct {
		Kind    string `json:"kind"`
		Version int    `json:"version"`
	}
	if json.Unmarshal(data, &head) != nil || head.Kind != dumpIndexKind {
		return nil, fmt.Errorf("%s is not the index of a pod dump", name)
	}
	if head.Version != dumpVersion {
		return nil, fmt.Errorf("%s: the dump has format version %d, and this program reads version %d; upgrade the plugin", name, head.Version, dumpVersion)
	}
	var index dumpIndex
	if err := json.Unmarshal(data, &index); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &index, nil
}

// dumpWriter writes files below one directory, from any goroutine, and remembers the first failure.
type dumpWriter struct {
	root    *os.Root
	showEnv bool
	podDirs map[podKey]string

	lock  sync.Mutex
	index dumpIndex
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
	data, err := root.ReadFile(dumpIndexFile)
	if err == nil {
		_, err = parseDumpIndex(path.Join(dir, dumpIndexFile), data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = root.Close()
		return nil, fmt.Errorf("will not overwrite what is there: %w; choose another directory", err)
	}
	return &dumpWriter{root: root, showEnv: showEnv, podDirs: map[podKey]string{}}, nil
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

func (w *dumpWriter) writeContainerLog(key logKey, file, content string) {
	w.write(file, []byte(content), nil, func() {
		w.logs++
		w.index.Logs = append(w.index.Logs, dumpedLog{file, key.pod.ref(), key.container, key.previous})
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
	s := d.snapshot
	events := func(kind, namespace, name string) []runtime.Object {
		sorted := slices.SortedFunc(maps.Values(s.events[objectKey{kind, namespace, name}]), func(a, b *corev1.Event) int {
			return cmp.Or(newEvent(a).last.Compare(newEvent(b).last), cmp.Compare(a.Name, b.Name))
		})
		out := make([]runtime.Object, len(sorted))
		for i, e := range sorted {
			out[i] = e
		}
		return out
	}
	taken := names{}
	// The newest pod of a name gets the plain directory, and its events file serves them all.
	for _, pod := range slices.Backward(pods) {
		dir := path.Join("pods", text.FileName(pod.Namespace), text.FileName(pod.Name))
		if name := nameOf(pod.Namespace, pod.Name); taken.Has(name) {
			dir += "_" + text.FileName(string(pod.UID))
		} else {
			taken.Insert(name)
			d.writeYAML(path.Join(dir, "events.yaml"), events("Pod", pod.Namespace, pod.Name)...)
		}
		d.podDirs[keyOf(pod)] = dir
		p := newSubject(pod, s, s.Time)
		if d.writeYAML(path.Join(dir, "pod.yaml"), p.Pod); s.Gone(pod) {
			d.index.Gone = append(d.index.Gone, gonePod{client.RefOf(pod), s.histories[keyOf(pod)].gone})
		}
	}
	for kind, objects := range s.objects {
		for name, obj := range objects {
			if kind != "Secret" {
				d.writeYAML(objectFile(kind, name), append([]runtime.Object{obj}, events(kind, name.Namespace, name.Name)...)...)
			}
		}
	}
}

func objectFile(kind string, name types.NamespacedName) string {
	if kind == "Node" {
		return path.Join("nodes", text.FileName(name.Name), "node.yaml")
	}
	dir := path.Join("objects", text.FileName(strings.ToLower(kind)))
	if name.Namespace != "" {
		dir = path.Join(dir, text.FileName(name.Namespace))
	}
	return path.Join(dir, text.FileName(name.Name)+".yaml")
}

func (w *dumpWriter) finish(s *Snapshot, diagnoses []PodDiagnosis, missing diagnosis.Gaps) error {
	writeJSON := func(file string, value any) {
		data, err := json.MarshalIndent(value, "", "  ")
		w.write(file, append(data, '\n'), err, func() {})
	}
	writeJSON("diagnoses.json", struct {
		metav1.TypeMeta `json:",inline"`
		Items           []PodDiagnosis `json:"items"`
	}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, diagnoses})

	index := w.index
	index.TypeMeta, index.Version, index.Time = client.TypeMeta(dumpIndexKind), dumpVersion, s.Time.UTC()
	index.Redacted, index.Unread, index.Missing = !w.showEnv, s.Missing, missing
	index.Objects, index.Logs = append([]string{}, index.Objects...), append([]dumpedLog{}, index.Logs...)
	for key := range s.absent {
		index.Absent = append(index.Absent, corev1.ObjectReference{Kind: key.kind, Namespace: key.namespace, Name: key.name})
	}
	slices.Sort(index.Objects)
	slices.SortFunc(index.Logs, func(a, b dumpedLog) int { return cmp.Compare(a.File, b.File) })
	slices.SortFunc(index.Absent, func(a, b corev1.ObjectReference) int { return cmp.Compare(a.String(), b.String()) })
	// A dump that is killed must not leave half an index, which would block the next one.
	if writeJSON(dumpIndexFile+".new", index); w.err != nil {
		return w.err
	}
	return w.root.Rename(dumpIndexFile+".new", dumpIndexFile)
}
