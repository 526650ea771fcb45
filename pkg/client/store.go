package client

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// Change is one step in the life of an object. Old is nil when the object
// appears. When it is deleted, or no longer matches, New is its last known state.
type Change[T any] struct {
	Old, New *T
	Deleted  bool
	// Listed marks a change found by listing: states before it may have been missed.
	Listed bool
}

// TrackOptions tune one Store.
type TrackOptions[T any] struct {
	// OnChange sees every change in order, the first list included. An object
	// recreated under its name is a deletion followed by an appearance.
	OnChange func(Change[T])
	// Optional marks supporting evidence. If it cannot be read, Until carries
	// on and Store.Err says why.
	Optional bool
}

// Store holds the current objects of one query. Read it on the goroutine that
// calls Until, and do not modify its objects.
type Store[T any] struct {
	state   streamState
	kind    Kind[T]
	opts    TrackOptions[T]
	objects map[types.NamespacedName]*T
	err     error
}

// Track lists and then watches a query, resuming after a dropped connection
// and listing again after a 410. It may be called from a condition.
func Track[T any](w *Watcher, kind Kind[T], query Query, opts TrackOptions[T]) *Store[T] {
	store := &Store[T]{kind: kind, opts: opts, objects: map[types.NamespacedName]*T{}}
	w.stores = append(w.stores, &store.state)
	w.streams.Go((&stream[T]{watcher: w, store: store, query: query}).run)
	return store
}

// Items returns the objects, ordered by namespace and name.
func (s *Store[T]) Items() []*T {
	keys := slices.SortedFunc(maps.Keys(s.objects), func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	items := make([]*T, len(keys))
	for i, key := range keys {
		items[i] = s.objects[key]
	}
	return items
}

// Get returns the object, or nil. If ref has a UID, a namesake does not count.
func (s *Store[T]) Get(ref Ref) *T {
	obj := s.objects[types.NamespacedName{Namespace: s.kind.namespace(ref.Namespace), Name: ref.Name}]
	if obj == nil || (ref.UID != "" && metaOf(obj).GetUID() != ref.UID) {
		return nil
	}
	return obj
}

// Err is why an optional Store is empty or out of date.
func (s *Store[T]) Err() error { return s.err }

func keyOf[T any](obj *T) types.NamespacedName {
	return types.NamespacedName{Namespace: metaOf(obj).GetNamespace(), Name: metaOf(obj).GetName()}
}

func (s *Store[T]) put(obj *T, listed bool) {
	old := s.objects[keyOf(obj)]
	if old != nil && metaOf(old).GetUID() != metaOf(obj).GetUID() {
		s.remove(old, listed)
		old = nil
	}
	if old != nil && metaOf(old).GetResourceVersion() == metaOf(obj).GetResourceVersion() {
		return
	}
	s.objects[keyOf(obj)] = obj
	s.notify(Change[T]{Old: old, New: obj, Listed: listed})
}

func (s *Store[T]) remove(last *T, listed bool) {
	old := s.objects[keyOf(last)]
	delete(s.objects, keyOf(last))
	s.notify(Change[T]{Old: old, New: last, Deleted: true, Listed: listed})
}

func (s *Store[T]) replace(items []*T) {
	vanished := maps.Clone(s.objects)
	for _, obj := range items {
		delete(vanished, keyOf(obj))
		s.put(obj, true)
	}
	for _, obj := range vanished {
		s.remove(obj, true)
	}
}

func (s *Store[T]) notify(change Change[T]) {
	if s.opts.OnChange != nil {
		s.opts.OnChange(change)
	}
}

// setHealth records the state of the stream. A final error ends the wait,
// unless the Store is optional.
func (s *Store[T]) setHealth(err error, final bool) error {
	s.state.synced = true
	if s.opts.Optional {
		s.err = err
		return nil
	}
	s.state.outage = err
	if final {
		return err
	}
	return nil
}
