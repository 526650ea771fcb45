package evidence

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Reader is how rules read a store. It notes in Wants all that they look for.
type Reader struct {
	Store *Store
	Now   time.Time
	Rules Rules
	// Wants may be nil.
	Wants *Wants

	// path holds the objects that are being explained, outermost first.
	path []Key
}

// Object asks for an object, and returns nil unless the store has it.
func (r *Reader) Object(key Key) Object {
	obj := r.Store.Object(key)
	if obj == nil && r.Wants != nil && key.Name != "" {
		set(&r.Wants.Objects, key, true)
	}
	return obj
}

// Get is [Reader.Object] with the object's Go type. For a custom resource that is
// *unstructured.Unstructured: see [Decode]. Of a Secret only the name and labels are ever fetched.
func Get[T Object](r *Reader, kind schema.GroupKind, namespace, name string) T {
	obj, _ := r.Object(Key{kind, namespace, name}).(T)
	return obj
}

// Absent asks for an object, and reports whether it is known not to exist.
func (r *Reader) Absent(key Key) bool {
	r.Object(key)
	return r.Store.Absent(key)
}

// Ask asks for the objects of a query without reading them.
func (r *Reader) Ask(q Query) {
	if r.Wants != nil && !r.Store.Listed(q) {
		set(&r.Wants.Lists, q, true)
	}
}

// List asks for the objects of a query, and returns those that the store has, by namespace and name.
// [Store.Listed] tells whether they are all that exist.
func List[T Object](r *Reader, q Query) []T {
	r.Ask(q)
	return Select[T](r.Store, q)
}

// Find asks for a search, and returns the first matches in the store. The slice is shared.
func Find[T Object](r *Reader, search Search) []T {
	if r.Wants != nil && !r.Store.Listed(Query{Kind: search.Kind}) {
		set(&r.Wants.Searches, search.ID, search)
	}
	return Remember(r.Store, "search "+search.ID, func() (found []T) {
		for _, obj := range r.Store.byNamespace(search.Kind)[""] {
			if typed, ok := obj.(T); ok && len(found) < search.Limit && search.Match(obj) {
				found = append(found, typed)
			}
		}
		return found
	})
}

// Nodes asks for all nodes, and returns them by name. The slice is shared.
func (r *Reader) Nodes() []*corev1.Node {
	all := Query{Kind: NodeKind}
	r.Ask(all)
	return Remember(r.Store, "nodes", func() []*corev1.Node { return Select[*corev1.Node](r.Store, all) })
}

// EventsAbout asks for an object's events, and returns those that the store has.
func (r *Reader) EventsAbout(obj Object) Events {
	r.askEvents(obj)
	return r.Store.EventsAbout(obj)
}

func (r *Reader) askEvents(obj Object) {
	if key := KeyOf(obj); r.Wants != nil && !r.Store.eventsListed[key] {
		set(&r.Wants.Events, key, true)
	}
}
