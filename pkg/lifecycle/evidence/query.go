package evidence

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Query selects objects of one kind. An empty field selects all.
type Query struct {
	Kind      schema.GroupKind
	Namespace string
	// Labels is a label selector.
	Labels string
	// Node selects the pods that are bound to it.
	Node string
	// Owner says that only the objects of the workload of this name are needed. Others may come too.
	Owner string
}

// Whole is the query for any owner.
func (q Query) Whole() Query {
	q.Owner = ""
	return q
}

// Matcher returns the test of whether an object of the query's kind is selected.
func (q Query) Matcher() func(Object) bool {
	selector, err := labels.Parse(q.Labels)
	return func(obj Object) bool {
		if pod, ok := obj.(*corev1.Pod); ok && q.Node != "" && pod.Spec.NodeName != q.Node {
			return false
		}
		return err == nil && (q.Namespace == "" || obj.GetNamespace() == q.Namespace) &&
			selector.Matches(labels.Set(obj.GetLabels()))
	}
}

// SetListed records that the store has every object of the query.
func (s *Store) SetListed(q Query) {
	s.forget()
	set(&s.listed, q, true)
}

// Listed reports whether the store has every object of the query, so that an empty answer is a fact.
func (s *Store) Listed(q Query) bool {
	return s.listed[q] || s.listed[q.Whole()] ||
		s.listed[Query{Kind: q.Kind, Namespace: q.Namespace}] || s.listed[Query{Kind: q.Kind}]
}

// ListedQueries returns what was given to SetListed.
func (s *Store) ListedQueries() []Query {
	return slices.SortedFunc(maps.Keys(s.listed), func(a, b Query) int {
		return cmp.Or(cmp.Compare(a.Kind.String(), b.Kind.String()), cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Labels, b.Labels), cmp.Compare(a.Node, b.Node))
	})
}

// Select returns the store's objects of a query by namespace and name. Pods that are gone are left out.
func Select[T Object](s *Store, q Query) []T {
	var out []T
	matches := q.Matcher()
	for _, obj := range s.byNamespace(q.Kind)[q.Namespace] {
		if typed, ok := obj.(T); ok && matches(obj) {
			out = append(out, typed)
		}
	}
	return out
}

// byNamespace holds all of the objects under the empty namespace.
func (s *Store) byNamespace(kind schema.GroupKind) map[string][]Object {
	return Remember(s, "index of "+kind.String(), func() map[string][]Object {
		all := slices.SortedFunc(maps.Values(s.objects[kind]), func(a, b Object) int {
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
		})
		all = slices.DeleteFunc(all, func(obj Object) bool {
			pod, isPod := obj.(*corev1.Pod)
			return isPod && s.Gone(pod)
		})
		index := map[string][]Object{"": all}
		for _, obj := range all {
			if namespace := obj.GetNamespace(); namespace != "" {
				index[namespace] = append(index[namespace], obj)
			}
		}
		return index
	})
}
