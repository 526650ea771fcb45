package pod

import (
	"fmt"
	"runtime/debug"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
)

func (s *source) readFiles(t target) (*selection, error) {
	// All that is read stays in memory, so Go's default of as much again for garbage is dear.
	debug.SetGCPercent(75)
	const softLimit = 3 << 30 // so that a file at the limit fits a machine with 4 GB
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), softLimit))
	snapshot, err := files.Load(files.Options{Paths: s.files, Stdin: s.app.In, Warn: func(m string) { s.app.Warnf("%s", m) }})
	if err != nil {
		return nil, err
	}
	if !s.at.IsZero() {
		snapshot.Time = s.at.Time
	}
	if len(t.refs) == 0 {
		return s.selectSaved(snapshot, t.query)
	}
	saved := indexSaved(snapshot)
	refs := t.refs
	if t.typeFirst && len(saved.matches(refs[0])) == 0 && saved.hasType(t.names[0]) {
		refs = t.withTypeFirst()
	}
	selected := &selection{snapshot: snapshot}
	var absent []string
	var owners []evidence.Key
	taken := sets.New[evidence.Key]()
	for _, ref := range refs {
		switch found := saved.matches(ref); {
		case len(found) == 0 && ref.kind == evidence.PodKind:
			absent = append(absent, fmt.Sprintf("pod %q", ref.name))
		case len(found) == 0:
			absent = append(absent, ref.spelled())
		case len(found) > 1 && found[0].Kind != found[1].Kind:
			return nil, fmt.Errorf("%s may be %s or %s; give the type with its group", ref, found[0], found[1])
		case len(found) > 1:
			return nil, fmt.Errorf("%s is in both %s and %s namespace; choose one with -n",
				ref, found[0].Namespace, found[1].Namespace)
		case !taken.Has(found[0]):
			taken.Insert(found[0])
			owners = append(owners, found[0])
			// A trace may hold a workload's pods but not the workload, and then they speak for it.
			if obj := saved.objects[found[0]]; obj != nil {
				selected.add(obj)
			} else {
				selected.absent = append(selected.absent, found[0])
			}
		}
	}
	selected.addOwnedPods(owners...)
	return selected, selected.noteAbsent(absent, s.where())
}

// selectSaved returns the pods and workloads of a query, and the other objects that a dump was taken of.
// Input with none of these stands for the objects that it has.
func (s *source) selectSaved(snapshot *lifecycle.Snapshot, query client.Query) (*selection, error) {
	selected := &selection{snapshot: snapshot}
	inQuery := evidence.Query{Namespace: query.Namespace, Labels: query.LabelSelector}.Matcher()
	pods, objects := snapshot.Pods(), snapshot.Objects()
	for _, pod := range pods {
		if inQuery(pod) && snapshot.Origin.Covers(evidence.KeyOf(pod)) {
			selected.pods = append(selected.pods, pod)
		}
	}
	owners := sets.New[evidence.Key]()
	for _, pod := range selected.pods {
		owners.Insert(snapshot.Owners(pod)...)
	}
	inScope, subjects := evidence.InScope(query), sets.New(snapshot.Origin.Subjects...)
	for _, obj := range objects {
		key := evidence.KeyOf(obj)
		isWorkload := slices.Contains(evidence.WorkloadKinds, key.Kind)
		// A custom resource that was saved with its pods may have failed while they are well.
		customOwner := !evidence.BuiltIn(key.Kind) && owners.Has(key) && query.LabelSelector == ""
		if (inScope(obj) || customOwner) && snapshot.Origin.Covers(key) || !isWorkload && subjects.Has(key) && inQuery(obj) {
			selected.objects = append(selected.objects, obj)
		}
	}
	if len(pods)+len(selected.objects) > 0 || slices.ContainsFunc(objects, evidence.InScope(client.Query{})) {
		return selected, nil
	}
	for _, obj := range objects {
		if s.anyObject && inQuery(obj) && speaksForItself(obj, snapshot) {
			selected.add(obj)
		}
	}
	if len(selected.named) > 0 {
		return selected, nil
	}
	hint := `save them with "kubectl get pods,events -o yaml"`
	if len(objects) > 0 {
		hint = fmt.Sprintf("name an object, such as %s, or %s", evidence.KeyOf(objects[0]), hint)
	}
	return nil, fmt.Errorf("%s: holds no pods; %s", s.fileNames(), hint)
}

// speaksForItself leaves out a healthy node or ConfigMap, which must not pass for the pods that were not saved.
func speaksForItself(obj evidence.Object, snapshot *lifecycle.Snapshot) bool {
	if custom, ok := obj.(*unstructured.Unstructured); ok && custom.Object["status"] != nil {
		return true
	}
	verdict := lifecycle.DiagnoseObject(obj, snapshot).Outcome()
	return verdict == diagnosis.Failing || verdict == diagnosis.Waiting
}

// savedIndex finds objects in files by name, with no cluster to tell what a type is called.
type savedIndex struct {
	// objects has nil for an owner that is known only from its pods, and the newest pod of each name.
	objects map[evidence.Key]evidence.Object
	byName  map[string][]evidence.Key
}

func indexSaved(snapshot *lifecycle.Snapshot) savedIndex {
	index := savedIndex{map[evidence.Key]evidence.Object{}, map[string][]evidence.Key{}}
	for _, pod := range snapshot.Pods() {
		for _, owner := range snapshot.Owners(pod) {
			index.objects[owner] = nil
		}
	}
	for _, pod := range snapshot.Pods() {
		earlier, _ := index.objects[evidence.KeyOf(pod)].(*corev1.Pod)
		if earlier == nil || !snapshot.Gone(pod) || snapshot.Gone(earlier) {
			index.objects[evidence.KeyOf(pod)] = pod
		}
	}
	for _, obj := range snapshot.Objects() {
		index.objects[evidence.KeyOf(obj)] = obj
	}
	for key := range index.objects {
		index.byName[key.Name] = append(index.byName[key.Name], key)
	}
	return index
}

// matches prefers a common type to another group's type of the same name, as kubectl does.
func (x savedIndex) matches(ref reference) []evidence.Key {
	var common, others []evidence.Key
	t, isCommon := ref.common()
	for _, key := range x.byName[ref.name] {
		switch {
		case ref.namespace != "" && key.Namespace != "" && key.Namespace != ref.namespace:
		case key.Kind == ref.kind || isCommon && key.Kind == t.Kind:
			common = append(common, key)
		case standsFor(ref.word, key.Kind):
			others = append(others, key)
		}
	}
	if len(common) == 0 {
		common = others
	}
	slices.SortFunc(common, evidence.Key.Compare)
	return common
}

func standsFor(word string, kind schema.GroupKind) bool {
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return apitype.Names(word, plural, kind.Kind)
}

func (x savedIndex) hasType(word string) bool {
	for key := range x.objects {
		if standsFor(word, key.Kind) {
			return true
		}
	}
	_, isCommon := apitype.CommonWord(word)
	return isCommon
}
