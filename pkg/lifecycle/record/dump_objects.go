package record

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"

	"go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

// dirOf gives the first pod of a name the plain directory, so ask for the newest first.
func (d *dumper) dirOf(pod *corev1.Pod) string {
	ref := client.RefOf(pod)
	if d.podDirs[ref] == "" {
		dir := path.Join("pods", text.FileName(pod.Namespace), text.FileName(pod.Name))
		if d.takenDirs[dir] {
			dir += "_" + text.FileName(string(pod.UID))
		}
		d.podDirs[ref], d.takenDirs[dir] = dir, true
	}
	return d.podDirs[ref]
}

func objectFile(key evidence.Key) string {
	if key.Kind == evidence.NodeKind {
		return path.Join("nodes", text.FileName(key.Name), "node.yaml")
	}
	dir := path.Join("objects", text.FileName(evidence.TypeName(key.Kind)))
	if key.Namespace != "" {
		dir = path.Join(dir, text.FileName(key.Namespace))
	}
	return path.Join(dir, text.FileName(key.Name)+".yaml")
}

func (d *dumper) eventsAbout(key evidence.Key) (events []evidence.Object) {
	for _, e := range d.snapshot.RawEvents(key) {
		events = append(events, e)
	}
	return events
}

func (d *dumper) writeObjects() {
	s := d.snapshot
	// The events file of the newest pod of a name serves them all.
	hasEvents := map[evidence.Key]bool{}
	for _, pod := range slices.Backward(s.Pods()) {
		if key := evidence.KeyOf(pod); !hasEvents[key] {
			hasEvents[key] = true
			d.writeYAML(path.Join(d.dirOf(pod), "events.yaml"), d.eventsAbout(key)...)
		}
		ref := client.RefOf(pod)
		d.writeYAML(path.Join(d.dirOf(pod), "pod.yaml"), s.Explained(pod))
		h := s.History(ref)
		if h == nil {
			continue
		}
		if !h.Gone.IsZero() {
			d.index.Gone = append(d.index.Gone, format.GonePod{Pod: ref, Time: h.Gone})
		}
		for _, c := range evidence.ContainersOf(pod) {
			if runs := h.Failures(c.Name); runs > 0 {
				d.index.Failed = append(d.index.Failed, format.FailedContainer{Pod: ref, Container: c.Name, Runs: runs})
			}
		}
	}
	for _, obj := range s.Objects() {
		key := evidence.KeyOf(obj)
		d.writeYAML(objectFile(key), append([]evidence.Object{obj}, d.eventsAbout(key)...)...)
	}
}

// writeYAML writes objects as the documents of one file.
func (d *dumper) writeYAML(file string, objects ...evidence.Object) {
	var documents [][]byte
	for _, obj := range objects {
		fields, err := d.redactor.object(obj)
		var data []byte
		if err == nil {
			data, err = yaml.Marshal(fields) // sigs.k8s.io/yaml fails on a control character
		}
		if err != nil {
			gap := diagnosis.Gap{What: evidence.KeyOf(obj).String(), Why: diagnosis.ReasonOf(err)}
			d.snapshot.Missing.Add(gap)
			d.index.Partial = gap.String()
			continue
		}
		documents = append(documents, data)
	}
	if len(documents) > 0 {
		d.out.write(file, bytes.Join(documents, []byte("---\n")))
		d.index.Objects = append(d.index.Objects, file)
	}
}

// writeDiagnoses writes those of the pods, and those of the objects that have a cause of their own.
func (d *dumper) writeDiagnoses() []lifecycle.PodDiagnosis {
	s := d.snapshot
	ofPods := lifecycle.DiagnoseAll(d.sortedPods(), s)
	items := []any{}
	for _, pod := range ofPods {
		d.redactor.blankChanges(pod.Findings)
		items = append(items, pod)
	}
	for _, obj := range d.objects {
		workload, err := lifecycle.DiagnoseWorkload(evidence.KeyOf(obj), s, s.Time)
		if err == nil && workload.Own > 0 && workload.Verdict != diagnosis.Healthy {
			d.redactor.blankChanges(workload.Findings)
			for _, pod := range workload.Pods {
				d.redactor.blankChanges(pod.Findings)
			}
			items = append(items, workload)
		}
	}
	d.out.writeJSON("diagnoses.json", struct {
		metav1.TypeMeta `json:",inline"`
		Items           []any `json:"items"`
	}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, items})
	return ofPods
}

func (d *dumper) finishIndex() *format.Index {
	s, index := d.snapshot, &d.index
	index.TypeMeta, index.Version, index.Time = client.TypeMeta(format.IndexKind), format.DumpVersion, s.Time.UTC()
	slices.SortFunc(d.gaps, func(a, b diagnosis.Gap) int { return cmp.Compare(a.What, b.What) })
	index.Unread, index.Missing = s.Missing, slices.Concat(s.Missing, d.gaps)
	subjects := sets.New[evidence.Key]()
	for _, pod := range d.pods {
		subjects.Insert(evidence.KeyOf(pod))
	}
	for _, obj := range d.objects {
		subjects.Insert(evidence.KeyOf(obj))
	}
	for _, key := range slices.SortedFunc(maps.Keys(subjects), evidence.Key.Compare) {
		index.Subjects = append(index.Subjects, format.KeyOf(key))
	}
	for _, key := range s.AbsentKeys() {
		index.Absent = append(index.Absent, format.KeyOf(key))
	}
	for _, query := range s.ListedQueries() {
		index.Listed = append(index.Listed, format.QueryOf(query))
	}
	index.Objects, index.Logs = append([]string{}, index.Objects...), append([]format.Log{}, index.Logs...)
	slices.Sort(index.Objects)
	slices.SortFunc(index.Logs, func(a, b format.Log) int { return cmp.Compare(a.File, b.File) })
	return index
}
