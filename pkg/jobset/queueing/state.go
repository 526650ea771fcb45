// Package queueing changes a JobSet's place in Kueue: it reads its Workloads and quota, takes it
// out of the queue and puts it back.
package queueing

import (
	"context"
	"math"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// State is what Kueue knows of a JobSet. The zero value is a JobSet that Kueue leaves alone.
type State struct {
	// Managed is set if Kueue decides when the JobSet runs, which it may do without a queue label.
	Managed bool
	// Workloads includes finished ones.
	Workloads []*kueue.Workload
	// Owner is the Workload of the JobSet's controlling owner, if Kueue queues that instead.
	Owner *kueue.Workload
	// Queues is nil unless ReadWithQuota has found them.
	Queues *kueue.Queues
	// Forbidden is set if Workloads may not be listed.
	Forbidden bool

	served bool
}

// Read finds the Workloads of a JobSet and of its owner.
func Read(ctx context.Context, c *client.Client, js *model.JobSet) (State, error) {
	workloads, err := kueue.List(ctx, c, kueue.Workloads, kueue.QueryFor(js))
	q := State{Managed: js.ManagedByKueue() || len(workloads) > 0, Workloads: workloads}
	q.Forbidden, q.served = apierrors.IsForbidden(err), err == nil
	if q.Forbidden || client.IsNotInstalled(err) {
		return q, nil
	}
	if owner := metav1.GetControllerOf(js); owner != nil && err == nil {
		workloads, err = kueue.WorkloadsOf(ctx, c, &metav1.ObjectMeta{Namespace: js.Namespace, UID: owner.UID})
		q.Owner = kueue.Current(workloads)
	}
	return q, err
}

// ReadWithQuota also reads the queues that Fit needs. If they may not be read, every fit is unknown.
func ReadWithQuota(ctx context.Context, c *client.Client, js *model.JobSet) (State, error) {
	q, err := Read(ctx, c, js)
	if err != nil || js.Labels[kueue.LabelQueue] == "" {
		return q, err
	}
	q.Queues, _, err = kueue.ReadQueues(ctx, c, js.Namespace, js.Labels[kueue.LabelQueue])
	if client.IsNotInstalled(err) {
		return q, nil
	}
	return q, err
}

// Current is the newest unfinished Workload, or nil.
func (q State) Current() *kueue.Workload { return kueue.Current(q.Workloads) }

// Reserved reports whether the JobSet holds quota.
func (q State) Reserved() bool {
	return slices.ContainsFunc(q.Workloads, (*kueue.Workload).QuotaReserved)
}

// Withdrawn reports whether a resize has taken the JobSet out of the queue and not put it back.
func (q State) Withdrawn() bool { return slices.ContainsFunc(kueue.Unfinished(q.Workloads), withdrawn) }

func withdrawn(w *kueue.Workload) bool {
	return !w.Active() && w.Annotations[kueue.AnnotationResizing] != ""
}

// Deactivated reports whether someone has stopped the JobSet until further notice.
func (q State) Deactivated() bool {
	w := q.Current()
	return w != nil && !w.Active() && !withdrawn(w)
}

// GatesGrowth reports whether Kueue holds back the new pods of a replicated job until it has
// admitted them. No other growth of a running JobSet is sure to stay within its quota.
func (q State) GatesGrowth(rjob *model.ReplicatedJob) bool {
	return q.Current() != nil && q.Current().Elastic() && rjob.HasElasticGate()
}

// RunsOnAt reports whether an admitted JobSet keeps its pods and stays within its quota when a
// replicated job gets a new size.
func (q State) RunsOnAt(rjob *model.ReplicatedJob, size model.Size) bool {
	return slices.ContainsFunc(q.Workloads, func(w *kueue.Workload) bool {
		admitted := w.PodSet(rjob.Name)
		if admitted == nil || !w.Admitted() || !w.Elastic() {
			return false
		}
		// The Workload trails a shrink, and is smaller than a JobSet that was grown by hand.
		return q.GatesGrowth(rjob) || size.Total() <= min(rjob.Size().Total(), int64(admitted.Count))
	})
}

// Fit says whether the quota holds the JobSet with one replicated job at a new size.
func (q State) Fit(js *model.JobSet, replicatedJob string, size model.Size) kueue.Fit {
	if q.Queues == nil {
		return kueue.Fit{When: kueue.Unknown}
	}
	sets := js.PodSets()
	for i, set := range sets {
		if set.Name == replicatedJob {
			sets[i].Count = int32(min(size.Total(), math.MaxInt32))
		}
		// An admitted JobSet's own template selects the flavor that it has now.
		if asked := q.Current().PodSet(set.Name); asked != nil {
			sets[i].Template = asked.Template
		}
	}
	return q.Queues.Fit(sets, kueue.Unfinished(q.Workloads)...)
}

// matches reports whether Kueue has taken the JobSet's queue and size into the Workload.
func matches(w *kueue.Workload, js *model.JobSet) bool {
	if w == nil || w.Spec.QueueName != js.Labels[kueue.LabelQueue] {
		return false
	}
	return !slices.ContainsFunc(js.PodSets(), func(wanted kueue.PodSet) bool {
		set := w.PodSet(wanted.Name)
		return set == nil || set.Count != wanted.Count
	})
}
