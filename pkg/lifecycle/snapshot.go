package lifecycle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Snapshot holds pods and the evidence about them. The zero value is empty and ready to use.
// It may be read from many goroutines once nothing is added any more.
type Snapshot struct {
	// Time is when the evidence was taken. For files it is the newest time in them.
	Time time.Time
	// Missing lists evidence that could not be read, such as "events: forbidden".
	Missing diagnosis.Gaps

	pods    map[podKey]*corev1.Pod
	objects map[string]map[types.NamespacedName]object // by kind; neither pods nor events
	events  map[objectKey]map[string]*corev1.Event     // by subject, then by the event's name
	logs    map[logKey]Log
	// logErrors says why a log that was asked for is not there.
	logErrors map[logKey]diagnosis.Reason
	// lentLogs names the pod that a log was really read from.
	lentLogs map[logKey]string
	// absent holds objects that the API server said do not exist.
	absent map[objectKey]bool
	// histories exist only for pods that a trace followed.
	histories map[podKey]*history
	// newestStamp is set if Time was taken from the objects in files, which were saved later.
	newestStamp time.Time
	// These hold results that depend on all nodes or on all pods, until one of them changes.
	aboutNodes, aboutPods sync.Map
}

type object interface {
	metav1.Object
	runtime.Object
}

type objectKey struct{ kind, namespace, name string }

// podKey includes the UID because a trace can hold several pods of one name.
type podKey struct {
	namespace, name string
	uid             types.UID
}

func keyOf(pod *corev1.Pod) podKey { return podKey{pod.Namespace, pod.Name, pod.UID} }

// Log is the output of one run of a container, with or without the kubelet's timestamps.
type Log struct {
	Namespace, Pod, Container string
	// PodUID tells pods of one name apart. It may be empty.
	PodUID types.UID
	// Previous marks the run before the current one, as in "kubectl logs --previous".
	Previous bool
	Text     string
}

type logKey struct {
	pod       podKey
	container string
	previous  bool
}

func (l Log) key() logKey {
	return logKey{podKey{l.Namespace, l.Pod, l.PodUID}, l.Container, l.Previous}
}

// Add stores objects of any kind, typed or unstructured, replacing earlier copies of them.
// The snapshot keeps the objects and does not change them.
func (s *Snapshot) Add(objects ...runtime.Object) error {
	for _, obj := range objects {
		typed, err := toTyped(obj)
		if err != nil {
			return err
		}
		s.put(typed)
	}
	return nil
}

// AddLog stores a container's log.
func (s *Snapshot) AddLog(log Log) { set(&s.logs, log.key(), log) }

// Pods returns the pods by namespace, name and age.
func (s *Snapshot) Pods() []*corev1.Pod {
	return slices.SortedFunc(maps.Values(s.pods), comparePods)
}

func comparePods(a, b *corev1.Pod) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
}

func (s *Snapshot) put(obj object) {
	switch obj := obj.(type) {
	case *corev1.Pod:
		s.aboutPods.Clear()
		set(&s.pods, keyOf(obj), obj)
	case *corev1.Event:
		s.putEvent(obj)
	case *eventsv1.Event:
		s.putEvent(coreEvent(obj))
	default:
		kind := kindOf(obj)
		if kind == "Node" {
			s.aboutNodes.Clear()
		}
		ofKind := s.objects[kind]
		set(&ofKind, types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}, obj)
		set(&s.objects, kind, ofKind)
	}
}

func (s *Snapshot) putEvent(e *corev1.Event) {
	about := objectKey{e.InvolvedObject.Kind, e.InvolvedObject.Namespace, e.InvolvedObject.Name}
	named := s.events[about]
	set(&named, cmp.Or(e.Name, e.Reason+e.Message), e)
	set(&s.events, about, named)
}

// lookup returns the object of a kind, or nil.
func lookup[T object](s *Snapshot, kind, namespace, name string) T {
	obj, _ := s.objects[kind][types.NamespacedName{Namespace: namespace, Name: name}].(T)
	return obj
}

// all returns the objects of a kind by namespace and name.
func all[T object](s *Snapshot, kind string) []T {
	var out []T
	for _, obj := range s.objects[kind] {
		if typed, ok := obj.(T); ok {
			out = append(out, typed)
		}
	}
	slices.SortFunc(out, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return out
}

// toTyped turns an unstructured object of a built-in kind into its Go type.
func toTyped(obj runtime.Object) (object, error) {
	if u, ok := obj.(*unstructured.Unstructured); ok && scheme.Scheme.Recognizes(u.GroupVersionKind()) {
		typed, err := scheme.Scheme.New(u.GroupVersionKind())
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, typed)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", u.GetKind(), u.GetName(), err)
		}
		obj = typed
	}
	if withMeta, ok := obj.(object); ok && !meta.IsListType(obj) {
		return withMeta, nil
	}
	return nil, fmt.Errorf("%T is not a single Kubernetes object", obj)
}

// kindOf also knows the kind of a typed object, whose TypeMeta client-go leaves empty.
func kindOf(obj runtime.Object) string {
	if kind := obj.GetObjectKind().GroupVersionKind().Kind; kind != "" {
		return kind
	}
	if kinds, _, err := scheme.Scheme.ObjectKinds(obj); err == nil {
		return kinds[0].Kind
	}
	return ""
}

func set[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
