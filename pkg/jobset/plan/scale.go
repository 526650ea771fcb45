package plan

import (
	"fmt"
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// Request is a new size. Exactly one of Pods and Replicas is set.
type Request struct {
	// ReplicatedJob may be empty if there is only one.
	ReplicatedJob string
	// Pods is the new number of pods in each Job, and Replicas the new number of Jobs.
	Pods, Replicas *int32
	// CurrentPods and CurrentReplicas are preconditions.
	CurrentPods, CurrentReplicas *int32
	Strategy                     model.Strategy
	// Force overrides the refusals that say so.
	Force bool
}

// Cluster is what a plan depends on besides the JobSet and its Jobs.
type Cluster struct {
	// Editable is whether the server takes the new size as an edit.
	Editable bool
	Queue    queueing.State
}

// Scale decides a scale. With a refusal it may also return the plan that was refused.
func Scale(s *model.Snapshot, opts Request, cluster Cluster) (*Plan, error) {
	rjob, err := model.ChooseReplicatedJob(s.JobSet, opts.ReplicatedJob)
	if err != nil {
		return nil, err
	}
	if err := checkPreconditions(s.JobSet, rjob, opts); err != nil {
		return nil, err
	}
	p := New(chooseMethod(s, rjob, opts, cluster.Editable))
	p.ReplicatedJob, p.From, p.To = rjob.Name, rjob.Size(), opts.target(rjob.Size())
	if p.To.Replicas > max(model.MaxReplicas, p.From.Replicas) || p.To.Total() > math.MaxInt32 {
		return nil, model.Refuse(s.JobSet.Name, fmt.Sprintf("%s is too large", p.To),
			fmt.Sprintf("the limits are %d Jobs and %d pods", model.MaxReplicas, math.MaxInt32))
	}
	p.divideJobs(s)
	switch {
	case p.Method != model.MethodNone:
		checkResize(p, s, rjob, opts, cluster.Queue)
	case cluster.Queue.Withdrawn():
		p.Method, p.Resumed = model.MethodInPlace, true
		checkQueue(p, s.JobSet, cluster.Queue)
	case opts.Pods != nil && !s.JobSet.Finished():
		checkResizedByHand(p, s, rjob)
	}
	return p, p.Enforce(s.JobSet.Name, opts.Force)
}

func checkResize(p *Plan, s *model.Snapshot, rjob *model.ReplicatedJob, opts Request, q queueing.State) {
	checkNotEnded(p, s.JobSet)
	checkNamesFreed(p, s)
	if opts.Pods != nil {
		checkPods(p, s, rjob)
	} else {
		checkReplicas(p, s, rjob)
	}
	if p.Replaces() {
		checkReplaceable(p, s)
	} else {
		checkEditable(p, s.JobSet, q)
	}
	checkQueue(p, s.JobSet, q)
	checkStoppedPods(p, s, rjob)
	if p.Method != model.MethodRecreate && p.From.Replicas != p.To.Replicas {
		checkIndexes(p, s)
	}
	warnOfWrittenSizes(p, s.JobSet)
}

func checkPreconditions(js *model.JobSet, rjob *model.ReplicatedJob, opts Request) error {
	if want := opts.CurrentPods; want != nil && *want != rjob.PodCount() {
		reason := fmt.Sprintf("%s has %s per Job, not %d", rjob.Name, text.Count(rjob.PodCount(), "pod"), *want)
		return model.Refuse(js.Name, reason, "correct --current-pods or leave it out")
	}
	if want := opts.CurrentReplicas; want != nil && *want != rjob.JobCount() {
		reason := fmt.Sprintf("%s has %s, not %d", rjob.Name, text.Count(rjob.JobCount(), "Job"), *want)
		return model.Refuse(js.Name, reason, "correct --current-replicas or leave it out")
	}
	return nil
}

func (o Request) target(from model.Size) model.Size {
	return model.Size{Replicas: ptr.Deref(o.Replicas, from.Replicas), Pods: ptr.Deref(o.Pods, from.Pods)}
}

func chooseMethod(s *model.Snapshot, rjob *model.ReplicatedJob, opts Request, editable bool) model.Method {
	to := opts.target(rjob.Size())
	if to == rjob.Size() {
		// An edit that was interrupted, or made by hand, leaves the surplus Jobs running.
		surplus := slices.ContainsFunc(s.Jobs, func(job *batchv1.Job) bool {
			return job.Labels[model.LabelReplicatedJob] == rjob.Name && !s.JobSet.Wants(job) && job.DeletionTimestamp == nil
		})
		if opts.Replicas != nil && surplus {
			return model.MethodInPlace
		}
		return model.MethodNone
	}
	switch {
	case opts.Strategy == model.Recreate:
		return model.MethodRecreate
	case opts.Pods != nil, editable && safeToEditReplicas(s, rjob, to):
		return model.MethodInPlace
	default:
		return model.MethodReplace
	}
}

// safeToEditReplicas rules out two edits that the controller mishandles. It counts the successes
// of surplus Jobs until they are deleted, and it never resizes its per-Job restart counters.
func safeToEditReplicas(s *model.Snapshot, rjob *model.ReplicatedJob, to model.Size) bool {
	if s.JobSet.Restarts() != s.JobSet.Status.Restarts {
		return false
	}
	return !slices.ContainsFunc(s.Current(rjob), func(job *batchv1.Job) bool {
		return model.JobIndex(job) >= to.Replicas && model.JobSucceeded(job)
	})
}

func checkNotEnded(p *Plan, js *model.JobSet) {
	switch {
	case js.DeletionTimestamp != nil:
		p.Forbid("it is being deleted", "submit it again at the new size once it is gone")
	case js.Finished():
		p.Forbid("it has already finished", "run it again with "+quoted(js.Command("restart"))+", then scale it")
	}
}

// checkNamesFreed finds Jobs of an earlier shrink that still hold a name which the plan needs. The
// controller is not told when they go, and backs off for up to 17 minutes before it tries again.
func checkNamesFreed(p *Plan, s *model.Snapshot) {
	var held []string
	for _, job := range s.Strays {
		if job.DeletionTimestamp != nil && slices.Contains(p.Start, job.Name) {
			held = append(held, job.Name)
		}
	}
	if len(held) > 0 {
		p.Forbid("it needs the name of a Job that is still being deleted: "+text.Few(held), "try again once that is gone")
	}
}

// checkEditable looks at who else has a say in a JobSet that is edited in place.
func checkEditable(p *Plan, js *model.JobSet, q queueing.State) {
	if owner := metav1.GetControllerOf(js); owner != nil {
		wayOut := "make the change there with " + quoted(scaleOwner(js, owner, p))
		if q.Owner != nil && p.To.Total() > p.From.Total() {
			p.Forbid(ownerName(owner)+" controls it, and the new pods would run outside the quota that Kueue gave that", wayOut)
		} else {
			p.Discourage(ownerName(owner)+" controls it and would put the old size back", wayOut+", or pass --force")
		}
	}
	warnOfGitOps(p, js, "put the old size back")
	if js.ManagedElsewhere() {
		p.Warn("%s runs this JobSet, so there are no Jobs here to confirm the change", js.Spec.ManagedBy)
	}
}
