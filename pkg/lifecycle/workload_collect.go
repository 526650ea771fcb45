package lifecycle

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// workloadAPI reads one kind of workload without the caller knowing its Go type.
type workloadAPI struct {
	get   func(context.Context, *client.Client, Workload) (object, error)
	track func(w *client.Watcher, query client.Query, optional bool, onChange func(obj object, deleted bool))
}

func apiOf[T any, P pointer[T]](kind client.Kind[T]) workloadAPI {
	return workloadAPI{
		get: func(ctx context.Context, c *client.Client, w Workload) (object, error) {
			obj, err := client.Get(ctx, c, kind, w.Namespace, w.Name)
			return P(obj), err
		},
		track: func(w *client.Watcher, query client.Query, optional bool, onChange func(object, bool)) {
			client.Track(w, kind, query, client.TrackOptions[T]{Optional: optional, OnChange: func(change client.Change[T]) {
				onChange(P(change.New), change.Deleted)
			}})
		},
	}
}

var workloadAPIs = map[WorkloadKind]workloadAPI{
	Deployment:  apiOf(client.Deployments),
	ReplicaSet:  apiOf(client.ReplicaSets),
	StatefulSet: apiOf(client.StatefulSets),
	DaemonSet:   apiOf(client.DaemonSets),
	Job:         apiOf(client.Jobs),
	Reservation: apiOf(reservationKind),
}

// CollectWorkload fetches a workload, its pods and what [DiagnoseWorkload] needs about them.
func CollectWorkload(ctx context.Context, c *client.Client, w Workload, opts CollectOptions) (*Snapshot, error) {
	api, ok := workloadAPIs[w.Kind]
	if !ok {
		return nil, fmt.Errorf("%q is not a kind of workload", w.Kind)
	}
	obj, err := api.get(ctx, c, w)
	if err != nil {
		return nil, err
	}
	collector := newCollector(c)
	s := collector.snapshot
	collector.keep(obj)
	collector.fetchEvents(ctx, string(w.Kind), names{nameOf(obj.GetNamespace(), obj.GetName()): {}})
	if r, ok := asReservation(obj); ok {
		if r.Status.NodeName == "" {
			collector.listNodes(ctx)
		}
		return s, ctx.Err()
	}

	query := w.podQuery(s)
	if w.Kind == Deployment {
		fetchWhere(ctx, collector, client.ReplicaSets, query, func(set *appsv1.ReplicaSet) bool {
			return set.Status.Replicas > 0 || set.Spec.Replicas == nil || *set.Spec.Replicas > 0
		})
	}
	pods, err := client.List(ctx, c, client.Pods, query)
	if err != nil {
		return nil, err
	}
	collector.collect(ctx, slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !w.owns(pod, s) }), opts)
	return s, ctx.Err()
}

// podQuery covers the whole namespace while the workload, and so its selector, is unknown.
func (w Workload) podQuery(s *Snapshot) client.Query {
	query := client.Query{Namespace: w.Namespace}
	if selector, err := metav1.LabelSelectorAsSelector(w.rollout(s).selector); err == nil {
		query.LabelSelector = selector.String()
	}
	return query
}
