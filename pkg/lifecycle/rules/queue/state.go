// Package queue explains the pods and other objects that Kueue holds or has stopped.
package queue

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

func kind(name string) schema.GroupKind { return schema.GroupKind{Group: kueue.Group, Kind: name} }

var workloadKind = kind("Workload")

// list decodes once what thousands of held pods may share. The slice is shared.
func list[T any](r *evidence.Reader, q evidence.Query) []*T {
	r.Ask(q)
	return evidence.Remember(r.Store, "decoded "+q.Kind.String()+" in "+q.Namespace, func() []*T {
		return evidence.DecodeAll[T](evidence.Select[evidence.Object](r.Store, q))
	})
}

func get[T any](r *evidence.Reader, kindName, namespace, name string) *T {
	decoded, _ := evidence.Decode[T](r.Object(evidence.Key{Kind: kind(kindName), Namespace: namespace, Name: name}))
	return decoded
}

// stateOf asks for how an object stands with Kueue.
func stateOf(r *evidence.Reader, obj evidence.Object) *kueue.State {
	namespace := obj.GetNamespace()
	query := evidence.Query{Kind: workloadKind, Namespace: namespace}
	workloads := list[kueue.Workload](r, query)
	byOwner := evidence.Remember(r.Store, "workloads by owner in "+namespace, func() map[types.UID][]*kueue.Workload {
		index := map[types.UID][]*kueue.Workload{}
		for _, w := range workloads {
			for _, owner := range w.OwnerReferences {
				index[owner.UID] = append(index[owner.UID], w)
			}
		}
		return index
	})
	s := &kueue.State{Object: obj, Workloads: byOwner[obj.GetUID()], WorkloadsKnown: r.Store.Listed(query),
		Events: rawEvents(r, obj)}
	s.Queues.Workloads = workloads
	// A pod that joins a group becomes an owner of its Workload only later.
	if name := kueue.QueryFor(obj).Name; name != "" && len(s.Workloads) == 0 {
		s.Workloads = slices.DeleteFunc(slices.Clone(workloads), func(w *kueue.Workload) bool { return w.Name != name })
	}
	class := obj.GetLabels()[kueue.LabelPriorityClass]
	w := kueue.Current(s.Workloads)
	switch {
	case w != nil && !w.Admitted():
		addQueues(r, &s.Queues, namespace, s.Queue())
	case w == nil && s.WorkloadsKnown && class != "" &&
		r.Absent(evidence.Key{Kind: kind("WorkloadPriorityClass"), Name: class}):
		s.MissingClass = class
	}
	return s
}

func rawEvents(r *evidence.Reader, obj evidence.Object) []*corev1.Event {
	r.EventsAbout(obj)
	return slices.DeleteFunc(r.Store.RawEvents(evidence.KeyOf(obj)), func(e *corev1.Event) bool {
		return obj.GetUID() != "" && e.InvolvedObject.UID != obj.GetUID()
	})
}

func addQueues(r *evidence.Reader, q *kueue.Queues, namespace, name string) {
	q.Local = get[kueue.LocalQueue](r, "LocalQueue", namespace, name)
	if q.Local == nil {
		return
	}
	addHolders(r, q, namespace)
	q.Cluster = get[kueue.ClusterQueue](r, "ClusterQueue", "", q.Local.Spec.ClusterQueue)
	if q.Cluster == nil {
		return
	}
	q.Flavors = list[kueue.ResourceFlavor](r, evidence.Query{Kind: kind("ResourceFlavor")})
	if q.Cluster.Cohort() == "" {
		return
	}
	peers, cohorts := evidence.Query{Kind: kind("ClusterQueue")}, evidence.Query{Kind: kind("Cohort")}
	allPeers, allCohorts := list[kueue.ClusterQueue](r, peers), list[kueue.Cohort](r, cohorts)
	if r.Store.Listed(peers) && r.Store.Listed(cohorts) {
		q.Peers, q.Cohorts = allPeers, allCohorts
	}
}

// addHolders adds some of the Workloads of other namespaces that hold the ClusterQueue's quota.
func addHolders(r *evidence.Reader, q *kueue.Queues, namespace string) {
	const most = 200
	cluster := q.Local.Spec.ClusterQueue
	search := evidence.Search{Kind: workloadKind, ID: "holders of " + cluster, Limit: most, Near: namespace}
	search.Match = func(obj evidence.Object) bool {
		raw, ok := obj.(*unstructured.Unstructured)
		if !ok {
			return false
		}
		admittedBy, _, _ := unstructured.NestedString(raw.Object, "status", "admission", "clusterQueue")
		// Kueue takes its finalizer off a Workload that has finished.
		return admittedBy == cluster && len(raw.GetFinalizers()) > 0
	}
	found := evidence.Find[evidence.Object](r, search)
	q.Workloads = evidence.Remember(r.Store, search.ID+" and all of "+namespace, func() []*kueue.Workload {
		elsewhere := slices.DeleteFunc(evidence.DecodeAll[kueue.Workload](found), func(w *kueue.Workload) bool {
			return w.Namespace == namespace
		})
		return slices.Concat(q.Workloads, elsewhere)
	})
}
