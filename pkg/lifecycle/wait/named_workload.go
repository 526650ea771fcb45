package wait

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// namedWorkload waits for a rollout, or for the end of a Job.
type namedWorkload struct {
	*state
	key evidence.Key
	// listed is set once the workload's own stream has been opened, and selected once that of its pods has.
	listed, selected bool
}

func (w *namedWorkload) needs() []need {
	needs := []need{{kind: w.key.Kind, query: client.Query{Namespace: w.key.Namespace, Name: w.key.Name}}}
	query := client.Query{Namespace: w.key.Namespace}
	// One workload watches only its own pods. Several share one stream.
	if len(w.Targets) == 1 {
		rollout, exists := evidence.RolloutOf(w.snapshot.Object(w.key))
		// Until the workload exists there is no selector, and only leftovers matter.
		if !w.listed || !exists && (w.For != Deleted || w.selected) {
			w.listed = true
			return needs
		}
		query.LabelSelector, w.selected = rollout.Pods.Labels, true
	}
	needs = append(needs, need{kind: evidence.PodKind, query: query})
	if w.key.Kind == evidence.DeploymentKind {
		needs = append(needs, optional(evidence.ReplicaSetKind, query))
	}
	if w.For != Deleted {
		needs = append(needs, eventsOf(evidence.PodKind, w.key.Namespace, ""))
	}
	return needs
}

func (w *namedWorkload) judge() outcome {
	obj := w.snapshot.Object(w.key)
	pods := w.snapshot.PodsOf(w.key)
	if w.For == Succeeded {
		pods = w.pods(func(pod *corev1.Pod) bool { return slices.Contains(w.snapshot.Owners(pod), w.key) })
	}
	var o outcome
	job, isJob := obj.(*batchv1.Job)
	switch {
	case w.For == Deleted:
		o = untilGone(pods)
		// A workload that wants pods is about to have some.
		if wantsPods(obj) && o.met {
			o.met, o.State = false, w.key.String()+" still wants pods"
		}
	case obj == nil:
		o.Progress = Progress{Total: 1, State: w.key.String() + " does not exist"}
	case isJob:
		o = w.judgeJob(job, pods)
	default:
		o = w.judgeRollout(obj, pods)
	}
	o.key = w.key
	return o
}

func wantsPods(obj evidence.Object) bool {
	rollout, _ := evidence.RolloutOf(obj)
	_, isJob := obj.(*batchv1.Job)
	return rollout.Wanted > 0 && (!isJob || !rollout.Suspended && !evidence.JobComplete(obj) && evidence.JobFailure(obj) == nil)
}

func (w *namedWorkload) tally(obj evidence.Object, pods []*corev1.Pod, goal Goal) tally {
	return w.count(pods, goal, func(v podView) position { return w.ownedPosition(v, obj) })
}

// judgeJob waits for the Job's end, unless a minimum asks for so many of its pods.
func (w *namedWorkload) judgeJob(job *batchv1.Job, pods []*corev1.Pod) outcome {
	var o outcome
	complete := evidence.JobComplete(job)
	var notes []string
	var held string
	if isSuspendedJob(job) {
		var cause string
		cause, held = w.whySuspended(job)
		notes = append(notes, cause)
	}
	if w.Min > 0 {
		o = w.tally(job, pods, w.For).atLeast(w.Min, 0, notes...)
		if complete {
			o.met = o.met || int(job.Status.Succeeded) >= w.Min
			o.failure = fmt.Sprintf("%s has already completed", w.key)
		}
	} else {
		t := w.tally(job, pods, Succeeded)
		t.done = max(t.done, int(job.Status.Succeeded)) // its pods may be gone
		o = t.outcome(complete, int(ptr.Deref(job.Spec.Completions, int32(max(t.total(), 1)))), notes...)
	}
	o.failure = cmp.Or(held, o.failure)
	if c := evidence.JobFailure(job); c != nil {
		o.met, o.failure = false, fmt.Sprintf("%s has failed: %s", w.key, c.Reason)
	}
	return o
}

func (w *namedWorkload) judgeRollout(obj evidence.Object, pods []*corev1.Pod) outcome {
	rollout, _ := evidence.RolloutOf(obj)
	t := w.tally(obj, pods, Ready)
	if w.Min > 0 {
		return t.atLeast(w.Min, 0)
	}
	wanted := int(rollout.Wanted)
	deleting := obj.GetDeletionTimestamp() != nil
	met := rollout.Complete() && t.done >= wanted && !deleting
	var notes []string
	switch {
	case deleting:
		notes = append(notes, "it is being deleted")
	case rollout.Kept > 0 && met:
		notes = append(notes, fmt.Sprintf("%d kept on the old revision by its partition", rollout.Kept))
	case !rollout.Complete() && (t.done >= wanted || rollout.Outdated > 0 && (rollout.HeldBy != "" || rollout.Suspended)):
		notes = append(notes, whyIncomplete(rollout))
	}
	o := t.outcome(met, wanted, notes...)
	// A DaemonSet that matches no node may have a misspelt selector.
	o.idle = rollout.Idle() && w.key.Kind != evidence.DaemonSetKind && t.total() == 0
	return o
}

// whyIncomplete is for a rollout whose pods do not show what it waits for.
func whyIncomplete(r evidence.Rollout) string {
	switch {
	case r.Unobserved:
		return "its controller has not seen the change"
	case r.Wanted == 0:
		return "it wants no pods"
	case r.Suspended:
		return "suspended"
	case r.HeldBy != "" && r.Outdated > 0:
		return "rollout held by " + r.HeldBy
	case r.Ready < r.Wanted:
		return fmt.Sprintf("%d of %d ready", r.Ready, r.Wanted)
	case r.Available < r.Wanted:
		return fmt.Sprintf("minReadySeconds of %d not over", r.MinReadySeconds)
	}
	return "rollout not finished"
}
