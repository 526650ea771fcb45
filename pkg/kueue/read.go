package kueue

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Kueue's kinds at v1beta2. [List] and [Served] also know v1beta1.
var (
	Workloads       = client.Kind[Workload]{Resource: resourceOf("workloads")}
	localQueues     = client.Kind[LocalQueue]{Resource: resourceOf("localqueues")}
	ClusterQueues   = client.Kind[ClusterQueue]{Resource: resourceOf("clusterqueues"), ClusterScoped: true}
	cohorts         = client.Kind[Cohort]{Resource: resourceOf("cohorts"), ClusterScoped: true}
	resourceFlavors = client.Kind[ResourceFlavor]{Resource: resourceOf("resourceflavors"), ClusterScoped: true}
	priorityClasses = client.Kind[metav1.PartialObjectMetadata]{Resource: resourceOf("workloadpriorityclasses"),
		ClusterScoped: true}
)

func resourceOf(name string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: Group, Version: "v1beta2", Resource: name}
}

// Served calls request with the version of kind that the cluster serves. Kueue before v0.15 has
// only v1beta1.
func Served[T any](kind client.Kind[T], request func(client.Kind[T]) error) error {
	err := request(kind)
	if client.IsNotInstalled(err) {
		err = request(Older(kind))
	}
	return err
}

// Older is a kind at v1beta1.
func Older[T any](kind client.Kind[T]) client.Kind[T] {
	kind.Resource.Version = "v1beta1"
	return kind
}

// List is client.List for one of Kueue's kinds.
func List[T any](ctx context.Context, c *client.Client, kind client.Kind[T], query client.Query) (items []*T, err error) {
	err = Served(kind, func(kind client.Kind[T]) error {
		items, err = client.List(ctx, c, kind, query)
		return err
	})
	return items, err
}

// find reads one object of Kueue's. It returns nil if there is none.
func find[T any](ctx context.Context, c *client.Client, kind client.Kind[T], namespace, name string) (obj *T, err error) {
	err = Served(kind, func(kind client.Kind[T]) error {
		obj, err = client.Get(ctx, c, kind, namespace, name)
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return obj, err
}

// QueryFor selects the Workloads of an object.
func QueryFor(obj metav1.Object) client.Query {
	if name := cmp.Or(obj.GetLabels()[LabelPrebuilt], obj.GetLabels()[LabelPodGroup]); name != "" {
		return client.Query{Namespace: obj.GetNamespace(), Name: name}
	}
	return client.Query{Namespace: obj.GetNamespace(), LabelSelector: LabelJobUID + "=" + string(obj.GetUID())}
}

// WorkloadsOf reads the unfinished Workloads of an object, the newest last. A cluster without
// Kueue has none.
func WorkloadsOf(ctx context.Context, c *client.Client, obj metav1.Object) ([]*Workload, error) {
	workloads, err := List(ctx, c, Workloads, QueryFor(obj))
	if client.IsNotInstalled(err) {
		return nil, nil
	}
	return Unfinished(workloads), err
}

// ReadQueues reads a LocalQueue, what lies behind it, and the Workloads of its namespace. A
// missing permission leaves a gap, named after the resource. Without Kueue, the error is a
// [client.NotInstalledError].
func ReadQueues(ctx context.Context, c *client.Client, namespace, name string) (*Queues, diagnosis.Gaps, error) {
	var (
		q    Queues
		gaps diagnosis.Gaps
		err  error
	)
	q.Local, err = find(ctx, c, localQueues, namespace, name)
	if err != nil || q.Local == nil {
		err = gaps.Tolerate(localQueues.Resource.Resource, err)
		return &q, gaps, err
	}
	var errs []error
	note := func(resource schema.GroupVersionResource, err error) {
		errs = append(errs, gaps.Tolerate(resource.Resource, err))
	}
	q.Cluster, err = find(ctx, c, ClusterQueues, "", q.Local.Spec.ClusterQueue)
	note(ClusterQueues.Resource, err)
	q.Workloads, err = List(ctx, c, Workloads, client.Query{Namespace: namespace})
	note(Workloads.Resource, err)
	if q.Cluster != nil {
		q.Flavors, err = List(ctx, c, resourceFlavors, client.Query{})
		note(resourceFlavors.Resource, err)
	}
	if q.Cluster != nil && q.Cluster.Cohort() != "" {
		q.Cohorts, err = List(ctx, c, cohorts, client.Query{})
		// Cohorts came with v0.13. One may have quota of its own, so the peers alone would give too little.
		if err == nil || client.IsNotInstalled(err) {
			q.Peers, err = List(ctx, c, ClusterQueues, client.Query{})
			note(ClusterQueues.Resource, err)
		} else {
			note(cohorts.Resource, err)
		}
	}
	return &q, gaps, errors.Join(errs...)
}

// ReadHolders adds the Workloads of all namespaces, since any may hold the quota.
func (q *Queues) ReadHolders(ctx context.Context, c *client.Client) error {
	var all []*Workload
	err := Served(Workloads, func(kind client.Kind[Workload]) error {
		return client.Each(ctx, c, kind, client.Query{}, func(w *Workload) error {
			// A busy cluster has tens of thousands, and their templates are most of their size.
			w.ManagedFields, w.Spec.PodSets = nil, nil
			all = append(all, w)
			return nil
		})
	})
	if err != nil {
		return err
	}
	read := map[string]bool{}
	for _, w := range q.Workloads {
		read[w.Namespace] = true
	}
	q.Workloads = append(q.Workloads, slices.DeleteFunc(all, func(w *Workload) bool { return read[w.Namespace] })...)
	return nil
}
