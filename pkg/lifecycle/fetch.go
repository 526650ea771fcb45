package lifecycle

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// namedRequests is the most objects of a kind that are asked for by name. One list serves more.
const namedRequests = 4

// collector fills a snapshot from a cluster. Evidence that it cannot read is noted, not fatal.
type collector struct {
	client *client.Client

	mu       sync.Mutex
	snapshot *Snapshot
	// nodesTried is set once all nodes have been asked for; nodesListed if that worked.
	nodesTried, nodesListed bool
}

func newCollector(c *client.Client) *collector {
	return &collector{client: c, snapshot: &Snapshot{Time: time.Now()}}
}

type names = sets.Set[types.NamespacedName]

func nameOf(namespace, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: name}
}

func (c *collector) update(change func(*Snapshot)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(c.snapshot)
}

func (c *collector) keep(obj object) {
	obj.SetManagedFields(nil)
	if node, ok := obj.(*corev1.Node); ok {
		node.Status.Images = nil
	}
	c.update(func(s *Snapshot) { s.put(obj) })
}

func (c *collector) note(what string, err error) {
	if err != nil && !client.IsNotInstalled(err) {
		c.update(func(s *Snapshot) { s.Missing.Note(what, err) })
	}
}

// pointer is the pointer type of an API object T.
type pointer[T any] interface {
	*T
	object
}

// fetchNamed stores the wanted objects, and records which of them do not exist.
func fetchNamed[T any, P pointer[T]](ctx context.Context, c *collector, kind client.Kind[T], wanted names) {
	unseen := wanted.Clone()
	keep := func(obj *T) error {
		if name := nameOf(P(obj).GetNamespace(), P(obj).GetName()); wanted.Has(name) {
			unseen.Delete(name)
			c.keep(P(obj))
		}
		return nil
	}
	var err error
	if len(wanted) > namedRequests {
		err = eachIn(ctx, c.client, kind, wanted, "", keep)
	} else {
		for name := range wanted {
			if obj, getErr := client.Get(ctx, c.client, kind, name.Namespace, name.Name); getErr == nil {
				_ = keep(obj)
			} else if !apierrors.IsNotFound(getErr) {
				err = getErr
			}
		}
	}
	if c.note(kind.Resource.Resource, err); err != nil {
		return
	}
	c.update(func(s *Snapshot) {
		for name := range unseen {
			set(&s.absent, objectKey{kindOf(P(new(T))), name.Namespace, name.Name}, true)
		}
	})
}

// fetchWhere stores the objects of a query that pass a test.
func fetchWhere[T any, P pointer[T]](ctx context.Context, c *collector, kind client.Kind[T], query client.Query, wanted func(*T) bool) bool {
	err := client.Each(ctx, c.client, kind, query, func(obj *T) error {
		if wanted == nil || wanted(obj) {
			c.keep(P(obj))
		}
		return nil
	})
	c.note(kind.Resource.Resource, err)
	return err == nil
}

// eachIn lists a kind in the namespaces of the given objects: in one request, unless the user may
// only read them one namespace at a time.
func eachIn[T any](ctx context.Context, c *client.Client, kind client.Kind[T], near names, fieldSelector string, visit func(*T) error) error {
	namespaces := sets.New[string]()
	for name := range near {
		namespaces.Insert(name.Namespace)
	}
	if len(namespaces) > 1 {
		if err := client.Each(ctx, c, kind, client.Query{FieldSelector: fieldSelector}, visit); !apierrors.IsForbidden(err) {
			return err
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		if err := client.Each(ctx, c, kind, client.Query{Namespace: namespace, FieldSelector: fieldSelector}, visit); err != nil {
			return err
		}
	}
	return nil
}

// fetchEvents stores the events about objects of one kind.
func (c *collector) fetchEvents(ctx context.Context, kind string, about names) {
	keep := func(e *corev1.Event) error {
		if about.Has(nameOf(e.InvolvedObject.Namespace, e.InvolvedObject.Name)) {
			c.keep(e)
		}
		return nil
	}
	homes := names{}
	for name := range about {
		if name.Namespace == "" {
			name.Namespace = corev1.NamespaceDefault // where events about cluster-scoped objects go
		}
		homes.Insert(name)
	}
	if len(about) > namedRequests {
		c.note("events", eachIn(ctx, c.client, client.Events, homes, "involvedObject.kind="+kind, keep))
		return
	}
	for name := range homes {
		selector := fields.Set{"involvedObject.kind": kind, "involvedObject.name": name.Name}.AsSelector().String()
		c.note("events", client.Each(ctx, c.client, client.Events, client.Query{Namespace: name.Namespace, FieldSelector: selector}, keep))
	}
}

func together(tasks ...func()) {
	var group sync.WaitGroup
	for _, task := range tasks {
		group.Go(task)
	}
	group.Wait()
}
