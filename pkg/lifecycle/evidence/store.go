package evidence

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Store holds objects, events and logs. The zero value is empty and ready to use. Its methods never
// ask for anything: rules go through a [Reader].
type Store struct {
	// Time is when the evidence was taken. For files it is the newest time in them.
	Time time.Time
	// Missing lists evidence that could not be read, such as "events: forbidden".
	Missing diagnosis.Gaps
	// NewestStamp is set if Time was taken from the objects in files, which were saved later.
	NewestStamp time.Time
	// Origin is set by the files that the evidence was read from.
	Origin Origin

	// pods goes by UID, because a trace can hold several pods of one name.
	pods map[client.Ref]*corev1.Pod
	// objects holds all but events, and of pods the last of each name.
	objects map[schema.GroupKind]map[types.NamespacedName]Object
	events  map[eventSubject]map[types.UID]eventsByName // then by the UID of their object
	logs    map[LogKey]storedLog
	// logFailures says why a log that was asked for is not there.
	logFailures map[LogKey]diagnosis.Reason
	// absent holds objects that the API server said do not exist.
	absent map[Key]bool
	// listed holds the queries whose every object is here.
	listed map[Query]bool
	// eventsListed holds the objects whose every event is here.
	eventsListed map[Key]bool
	// histories exist only for pods that a trace followed.
	histories map[client.Ref]*History
	// memo holds results that take a pass over many objects, until anything changes.
	memo      sync.Map
	remembers atomic.Bool
}

// eventSubject has no group, since many events do not name the apiVersion of their object.
type eventSubject struct{ kind, namespace, name string }

type eventsByName map[string]*corev1.Event

// Add stores objects of any kind, typed or unstructured, replacing earlier copies of them.
// The store keeps the objects and does not change them.
func (s *Store) Add(objects ...runtime.Object) error {
	for _, obj := range objects {
		typed, err := Typed(obj)
		if err != nil {
			return err
		}
		s.Put(typed)
	}
	return nil
}

// Put is Add for an object that has been through [Typed].
func (s *Store) Put(obj Object) {
	s.forget()
	switch obj := obj.(type) {
	case *corev1.Event:
		s.putEvent(obj)
		return
	case *eventsv1.Event:
		s.putEvent(coreEvent(obj))
		return
	case *corev1.Pod:
		set(&s.pods, client.RefOf(obj), obj)
	}
	kind := KindOf(obj)
	ofKind := s.objects[kind]
	set(&ofKind, types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}, obj)
	set(&s.objects, kind, ofKind)
}

func (s *Store) putEvent(e *corev1.Event) {
	about := eventSubject{e.InvolvedObject.Kind, e.InvolvedObject.Namespace, e.InvolvedObject.Name}
	byUID, uid := s.events[about], e.InvolvedObject.UID
	if byUID[uid] == nil {
		set(&byUID, uid, eventsByName{})
		set(&s.events, about, byUID)
	}
	name := e.Name
	if name == "" {
		name = e.Reason + e.Message
	}
	byUID[uid][name] = e
}

// Remove forgets an object, but not a namesake that has taken its place.
func (s *Store) Remove(obj Object) {
	s.forget()
	key := KeyOf(obj)
	if key.Kind == PodKind {
		delete(s.pods, client.RefOf(obj))
	}
	if stored := s.Object(key); stored != nil && stored.GetUID() == obj.GetUID() {
		delete(s.objects[key.Kind], types.NamespacedName{Namespace: key.Namespace, Name: key.Name})
	}
}

// Object returns an object, or nil. The namespace does not matter for a cluster-scoped one.
func (s *Store) Object(key Key) Object {
	ofKind := s.objects[key.Kind]
	if obj, ok := ofKind[types.NamespacedName{Namespace: key.Namespace, Name: key.Name}]; ok {
		return obj
	}
	return ofKind[types.NamespacedName{Name: key.Name}]
}

// Lookup is [Store.Object] with the object's Go type.
func Lookup[T Object](s *Store, kind schema.GroupKind, namespace, name string) T {
	obj, _ := s.Object(Key{kind, namespace, name}).(T)
	return obj
}

// Pod returns the pod with that name and UID, or nil.
func (s *Store) Pod(ref client.Ref) *corev1.Pod { return s.pods[ref] }

// Pods returns the pods by namespace, name and age.
func (s *Store) Pods() []*corev1.Pod { return slices.SortedFunc(maps.Values(s.pods), ComparePods) }

// Objects returns all but the pods and events, by namespace, kind and name.
func (s *Store) Objects() []Object {
	byKey := map[Key]Object{}
	for kind, ofKind := range s.objects {
		if kind == PodKind {
			continue
		}
		for name, obj := range ofKind {
			byKey[Key{kind, name.Namespace, name.Name}] = obj
		}
	}
	out := make([]Object, 0, len(byKey))
	for _, key := range slices.SortedFunc(maps.Keys(byKey), Key.Compare) {
		out = append(out, byKey[key])
	}
	return out
}

// AllEvents yields every event, in no order.
func (s *Store) AllEvents() iter.Seq[*corev1.Event] {
	return func(yield func(*corev1.Event) bool) {
		for _, byUID := range s.events {
			for _, named := range byUID {
				for _, e := range named {
					if !yield(e) {
						return
					}
				}
			}
		}
	}
}

// RawEvents returns the events about the objects of that name, oldest first.
func (s *Store) RawEvents(key Key) []*corev1.Event {
	out := s.unsortedEvents(key, nil)
	slices.SortFunc(out, func(a, b *corev1.Event) int {
		return cmp.Or(podfacts.LastSeen(a).Compare(podfacts.LastSeen(b)), cmp.Compare(a.Name, b.Name))
	})
	return out
}

// unsortedEvents returns those about one of the UIDs, or with nil about any.
func (s *Store) unsortedEvents(key Key, uids []types.UID) (out []*corev1.Event) {
	for uid, events := range s.events[eventSubject{key.Kind.Kind, key.Namespace, key.Name}] {
		if uids != nil && !slices.Contains(uids, uid) {
			continue
		}
		out = slices.Grow(out, len(events))
		for _, e := range events {
			if about := &e.InvolvedObject; about.APIVersion == "" || about.GroupVersionKind().Group == key.Kind.Group {
				out = append(out, e)
			}
		}
	}
	return out
}

// SetEventsListed records that the store has all events about the objects, so that no rule asks for them.
func (s *Store) SetEventsListed(about ...Key) {
	if s.eventsListed == nil {
		s.eventsListed = make(map[Key]bool, len(about))
	}
	for _, key := range about {
		s.eventsListed[key] = true
	}
}

// SetAbsent records whether an object is known not to exist.
func (s *Store) SetAbsent(key Key, absent bool) {
	s.forget()
	if absent {
		set(&s.absent, key, true)
	} else {
		delete(s.absent, key)
	}
}

// Absent reports whether an object is known not to exist, as opposed to not having been read.
func (s *Store) Absent(key Key) bool {
	return s.absent[key] || s.Object(key) == nil && s.Listed(Query{Kind: key.Kind, Namespace: key.Namespace})
}

// AbsentKeys returns what was given to SetAbsent.
func (s *Store) AbsentKeys() []Key { return slices.SortedFunc(maps.Keys(s.absent), Key.Compare) }

// Remember computes a value once for as long as the store does not change. Explaining a pod can take
// a pass over every node, and thousands of pods that wait for the same thing must share it. Pods are
// explained side by side, so nobody may change the value.
func Remember[T any](s *Store, key string, compute func() T) T {
	value, known := s.memo.Load(key)
	if !known {
		s.remembers.Store(true)
		value, _ = s.memo.LoadOrStore(key, sync.OnceValue(compute))
	}
	return value.(func() T)()
}

// forget spares a run of changes the allocation that clearing takes.
func (s *Store) forget() {
	if s.remembers.Swap(false) {
		s.memo.Clear()
	}
}

func set[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
