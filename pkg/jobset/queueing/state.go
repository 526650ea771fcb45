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

// annotationElastic is on a Workload only if Kueue's gate is on. On the JobSet it proves nothing.
const annotationElastic = kueue.Group + "/elastic-job"

// State is what Kueue knows of a JobSet. The zero value is a JobSet that Kueue leaves alone.
type State struct {
	// Managed is set if Kueue decides when the JobSet runs, which it may do without a queue label.
	Managed bool
	// Workloads includes finished ones.
	Workloads []*kueue.Workload
	// Owner is the Workload of the JobSet's controlling owner, if Kueue queues that instead.
	Owner *kueue.Workload
	// Queues is nil until ReadQuota has found them.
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

// ReadQuota adds the queues that Fit needs. If they may not be read, every fit is unknown.
func (q *State) ReadQuota(ctx context.Context, c *client.Client, js *model.JobSet) (err error) {
	if name := js.Labels[model.LabelQueue]; name != "" {
		q.Queues, _, err = kueue.ReadQueues(ctx, c, js.Namespace, name)
	}
	if client.IsNotInstalled(err) {
		return nil
	}
	return err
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

// Elastic reports whether the JobSet runs, and Kueue lets it change its size meanwhile.
func (q State) Elastic() bool { return slices.ContainsFunc(q.Workloads, admittedSlice) }

func admittedSlice(w *kueue.Workload) bool {
	return w.Admitted() && w.Annotations[annotationElastic] == "true"
}

// BeyondAdmission reports whether a replicated job of an elastic JobSet has more pods than Kueue
// has admitted, and how many that is.
func (q State) BeyondAdmission(js *model.JobSet, replicatedJob string) (admitted int32, beyond bool) {
	// The old slice is finished a moment after the larger one is admitted.
	for _, w := range q.Workloads {
		if set := podSet(w, replicatedJob); set != nil && admittedSlice(w) {
			admitted = max(admitted, set.Count)
		}
	}
	return admitted, q.Elastic() && slices.ContainsFunc(js.PodSets(), func(set kueue.PodSet) bool {
		return set.Name == replicatedJob && set.Count > admitted
	})
}

// MayBeElastic reports whether the JobSet is elastic once it is admitted.
func (q State) MayBeElastic() bool {
	return q.Current() != nil && q.Current().Annotations[annotationElastic] == "true"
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
		if asked := podSet(q.Current(), set.Name); asked != nil {
			sets[i].Template = asked.Template
		}
	}
	return q.Queues.Fit(sets, kueue.Unfinished(q.Workloads)...)
}

func podSet(w *kueue.Workload, name string) *kueue.PodSet {
	if w == nil {
		return nil
	}
	i := slices.IndexFunc(w.Spec.PodSets, func(set kueue.PodSet) bool { return set.Name == name })
	if i < 0 {
		return nil
	}
	return &w.Spec.PodSets[i]
}

// matches reports whether Kueue has taken the JobSet's size into the Workload.
func matches(w *kueue.Workload, js *model.JobSet) bool {
	return w != nil && !slices.ContainsFunc(js.PodSets(), func(wanted kueue.PodSet) bool {
		set := podSet(w, wanted.Name)
		return set == nil || set.Count != wanted.Count
	})
}
