package collect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// separateRequests is the most names or queries of a kind that get a request each. One list serves more.
const separateRequests = 4

// batch is what one round wants of one kind.
type batch struct {
	kind    schema.GroupKind
	named   []evidence.Key
	queries []evidence.Query
}

func (c *Collector) fetchBatch(ctx context.Context, b *batch) {
	t, err := c.Types.Kind(ctx, b.kind)
	if err != nil {
		c.note(evidence.TypeName(b.kind), err)
		return
	}
	if len(b.named) > separateRequests || len(b.queries) > separateRequests {
		c.note(t.Resource.Resource, c.fetchInOneList(ctx, t, b))
		return
	}
	var requests sync.WaitGroup
	for _, key := range b.named {
		requests.Go(func() { c.note(t.Resource.Resource, c.fetchNamed(ctx, t, key)) })
	}
	for _, query := range b.queries {
		requests.Go(func() { c.note(t.Resource.Resource, c.fetchList(ctx, t, query)) })
	}
	requests.Wait()
}

func (c *Collector) fetchNamed(ctx context.Context, t apitype.Type, key evidence.Key) error {
	// A name from a log or a message can be anything.
	if len(rest.IsValidPathSegmentName(key.Name)) > 0 || key.Namespace == "" && !t.ClusterScoped {
		return nil
	}
	obj, err := t.Get(ctx, c.client, key.Namespace, key.Name)
	if apierrors.IsNotFound(err) {
		c.update(func(s *lifecycle.Snapshot) { s.SetAbsent(key, true) })
		return nil
	}
	if err == nil {
		c.keep(obj)
	}
	return err
}

func (c *Collector) fetchList(ctx context.Context, t apitype.Type, q evidence.Query) error {
	query := client.Query{Namespace: q.Namespace, LabelSelector: q.Labels}
	if q.Node != "" {
		query.FieldSelector = fields.OneTermEqualSelector("spec.nodeName", q.Node).String()
	}
	err := t.Each(ctx, c.client, query, func(obj evidence.Object) error {
		c.keep(obj)
		return nil
	})
	if err == nil {
		c.update(func(s *lifecycle.Snapshot) { s.SetListed(q.Whole()) })
	}
	return err
}

func (c *Collector) fetchInOneList(ctx context.Context, t apitype.Type, b *batch) error {
	namespaces, named := sets.New[string](), sets.New[evidence.Key]()
	for _, key := range b.named {
		key = t.Key(key.Namespace, key.Name)
		namespaces.Insert(key.Namespace)
		named.Insert(key)
	}
	tests := map[string][]func(evidence.Object) bool{}
	for _, query := range b.queries {
		namespaces.Insert(query.Namespace)
		tests[query.Namespace] = append(tests[query.Namespace], query.Matcher())
	}
	read, err := inNamespaces(namespaces, func(namespace string) error {
		return t.Each(ctx, c.client, client.Query{Namespace: namespace}, func(obj evidence.Object) error {
			passes := func(test func(evidence.Object) bool) bool { return test(obj) }
			if named.Has(t.Key(obj.GetNamespace(), obj.GetName())) ||
				slices.ContainsFunc(tests[obj.GetNamespace()], passes) || slices.ContainsFunc(tests[""], passes) {
				c.keep(obj)
			}
			return nil
		})
	})
	c.update(func(s *lifecycle.Snapshot) {
		for _, key := range b.named {
			if s.Object(key) == nil && read.Has(t.Key(key.Namespace, key.Name).Namespace) {
				s.SetAbsent(key, true)
			}
		}
		for _, query := range b.queries {
			if read.Has(query.Namespace) {
				s.SetListed(query.Whole())
			}
		}
	})
	return err
}

// inNamespaces lists in one request, unless the user may only read one namespace at a time.
// It returns the namespaces that were read.
func inNamespaces(namespaces sets.Set[string], list func(namespace string) error) (read sets.Set[string], err error) {
	if len(namespaces) > 1 {
		if err := list(metav1.NamespaceAll); err == nil {
			return namespaces, nil
		} else if !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	read = sets.New[string]()
	for i, namespace := range sets.List(namespaces) {
		failure := list(namespace)
		if failure == nil {
			read.Insert(namespace)
		} else if err = failure; i+1-len(read) >= separateRequests {
			break // this user may read the kind nowhere, it seems
		}
	}
	return read, err
}

// fetchEvents stores the events about objects of one kind.
func (c *Collector) fetchEvents(ctx context.Context, kind string, about []evidence.Key) {
	names, namespaces := sets.New[types.NamespacedName](), sets.New[string]()
	for _, key := range about {
		names.Insert(types.NamespacedName{Namespace: key.Namespace, Name: key.Name})
		namespaces.Insert(eventNamespace(key))
	}
	list := func(namespace string, selector fields.Set) error {
		return c.eachEvent(ctx, namespace, kind, selector, func(e *corev1.Event) error {
			if names.Has(subjectOf(e)) {
				c.update(func(s *lifecycle.Snapshot) { s.Put(e) })
			}
			return nil
		})
	}
	if len(about) > separateRequests {
		_, err := inNamespaces(namespaces, func(namespace string) error { return list(namespace, nil) })
		c.note("events", err)
		return
	}
	for _, key := range about {
		c.note("events", list(eventNamespace(key), fields.Set{"involvedObject.name": key.Name}))
	}
}

// eachEvent visits the events about a kind that have the fields.
func (c *Collector) eachEvent(ctx context.Context, namespace, kind string, having fields.Set, visit func(*corev1.Event) error) error {
	selector := fields.Set{"involvedObject.kind": kind}
	maps.Copy(selector, having)
	query := client.Query{Namespace: namespace, FieldSelector: selector.AsSelector().String()}
	// Most events are about pods, and matching a selector costs the API server more than sending the rest.
	if kind == evidence.PodKind.Kind && len(having) == 0 {
		query.FieldSelector = ""
	}
	return client.EachItem(ctx, c.client, client.Events, query, func(item client.Item[corev1.Event]) error {
		e, err := item.DecodeLean()
		if err != nil || e.InvolvedObject.Kind != kind {
			return err
		}
		return visit(e)
	})
}

func subjectOf(e *corev1.Event) types.NamespacedName {
	return types.NamespacedName{Namespace: e.InvolvedObject.Namespace, Name: e.InvolvedObject.Name}
}

// eventNamespace is "default" for a cluster-scoped object.
func eventNamespace(key evidence.Key) string { return cmp.Or(key.Namespace, corev1.NamespaceDefault) }

var errEnough = errors.New("enough has been read")

// search answers all searches of a kind in one pass, and keeps a few matches of each.
func (c *Collector) search(ctx context.Context, kind schema.GroupKind, open []evidence.Search) {
	t, err := c.Types.Kind(ctx, kind)
	if err != nil {
		c.note(evidence.TypeName(kind), err)
		return
	}
	near := sets.New[string]()
	for _, search := range open {
		near.Insert(search.Near)
	}
	visit := func(obj evidence.Object) error {
		for i := range open {
			if open[i].Match(obj) {
				open[i].Limit--
				c.keep(obj)
			}
		}
		open = slices.DeleteFunc(open, func(search evidence.Search) bool { return search.Limit <= 0 })
		if len(open) == 0 {
			return errEnough
		}
		return nil
	}
	list := func(namespace string) error {
		if err := t.Each(ctx, c.client, client.Query{Namespace: namespace}, visit); !errors.Is(err, errEnough) {
			return err
		}
		return nil
	}
	err = list(metav1.NamespaceAll)
	if apierrors.IsForbidden(err) && !t.ClusterScoped {
		c.note(t.Resource.Resource+" of other namespaces", err)
		_, err = inNamespaces(near, list)
	}
	c.note(t.Resource.Resource, err)
}
