package plan

import (
	"fmt"
	"strconv"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// QueueEffect is what a change means for a JobSet under Kueue.
type QueueEffect struct {
	// Name is the LocalQueue.
	Name string `json:"name,omitempty"`
	// Requeues is set if the JobSet gives up its quota and has to be admitted again.
	Requeues bool `json:"requeues"`
	// StopsPods is set if all its pods stop for that.
	StopsPods bool `json:"stopsPods"`
	// KeepsAge is set if its Workload is kept, and with it its place in the queue.
	KeepsAge bool `json:"keepsAge"`
	// Fits says when the quota holds the new size: Now, Later, Never or Unknown.
	Fits kueue.When `json:"fits"`
	// Reason says what is short, with the figures.
	Reason string `json:"reason,omitempty"`
}

// Requeues reports whether the JobSet has to leave Kueue's queue for the change.
func (p *Plan) Requeues() bool { return p.Queue != nil && p.Queue.Requeues }

// checkQueue judges a resize or a replacement under Kueue.
func checkQueue(p *Plan, js *model.JobSet, q queueing.State) {
	if !q.Managed || js.DeletionTimestamp != nil {
		return
	}
	fit := q.Fit(js, p.ReplicatedJob, p.To)
	p.Queue = &QueueEffect{Name: js.Labels[model.LabelQueue], KeepsAge: !p.Replaces(), Fits: fit.When, Reason: fit.Reason}
	// Kueue does not hold back the new pods of an elastic JobSet, so it may grow only into free quota.
	runsOn := q.Elastic() && !p.Replaces() && (p.To.Total() <= p.From.Total() || fit.When == kueue.Now)
	p.Queue.Requeues = q.Withdrawn() || q.Reserved() && !runsOn && !q.Deactivated() && !js.Finished()
	p.Queue.StopsPods = p.Queue.Requeues && !js.Spec.Suspend

	running := !js.Spec.Suspend && !js.Finished()
	switch {
	case js.Labels[kueue.LabelPrebuilt] != "":
		p.Forbid("its Workload was built by someone else, and Kueue would not fit that to the change", resubmitHint)
	case q.Forbidden && (running || p.Replaces() && !js.Finished()):
		p.Forbid("Kueue manages it, and you may not list its Workloads", "ask for that permission in this namespace")
	case running && q.Current() == nil:
		p.Discourage("it has a queue label but no Workload, so its quota cannot be kept to",
			"check that Kueue runs with "+quoted(kueue.KueuePods())+", or pass --force")
	case q.Deactivated() && (running || q.Reserved()):
		p.Forbid("Kueue is still stopping it", "try again after "+quoted(js.Command("suspend")))
	case q.Deactivated() && p.Replaces() && !js.Finished():
		p.Discourage("it is suspended, and Kueue would start its replacement", "resume it first, or pass --force to accept that")
	}
	if fit.When != kueue.Never || p.Resumed {
		return
	}
	if js.Spec.Suspend && !p.Queue.Requeues && q.Fit(js, p.ReplicatedJob, p.From).When == kueue.Never {
		p.Warn("Kueue still cannot admit it: %s", fit.Reason)
		return
	}
	p.Discourage("Kueue could never admit it at that size: "+fit.Reason, "choose a smaller size, or pass --force to leave it queued")
}

// checkWithinAdmission refuses to keep or build on growth that Kueue has not admitted, as a command
// leaves it that was killed before it could take the growth back.
func checkWithinAdmission(p *Plan, js *model.JobSet, q queueing.State) {
	admitted, beyond := q.BeyondAdmission(js, p.ReplicatedJob)
	if !beyond || p.To.Total() <= int64(admitted) || p.Replaces() || js.Finished() {
		return
	}
	pods := max(admitted/p.From.Replicas, 1)
	back := js.Command("scale", "-r", p.ReplicatedJob, "--pods", strconv.Itoa(int(pods)))
	reason := fmt.Sprintf("%s has grown to %s, of which Kueue has admitted only %s",
		p.ReplicatedJob, p.From, text.Count(admitted, "pod"))
	p.Forbid(reason, "go back within its quota first with "+quoted(back))
}

// Admission is what the server would make of a replacement.
type Admission struct {
	// Sent is the JobSet that would be created, and Admitted the server's answer to a dry run.
	Sent, Admitted *model.JobSet
}

// CheckAdmission judges a replacement that a webhook would suspend or give to another controller,
// as Kueue's does in a namespace that has gained a default queue.
func (p *Plan) CheckAdmission(a Admission) {
	if a.Admitted.ManagedElsewhere() {
		p.Forbid(fmt.Sprintf("admission would give its replacement to %s (spec.managedBy)", a.Admitted.Spec.ManagedBy), resubmitHint)
		return
	}
	taken := a.Admitted.ManagedByKueue() || a.Admitted.Spec.Suspend && !a.Sent.Spec.Suspend
	if !taken || p.Queue != nil {
		return
	}
	p.Queue = &QueueEffect{Name: a.Admitted.Labels[model.LabelQueue], Fits: kueue.Unknown}
	effect := "admission would suspend its replacement, as Kueue does to a JobSet that it manages"
	if p.Queue.Name != "" {
		effect = fmt.Sprintf("Kueue would put its replacement in queue %q", p.Queue.Name)
	}
	switch {
	case a.Sent.Spec.Suspend:
		p.Discourage("it is suspended, but "+effect+" and start it", "pass --force to accept that")
	case p.Method == model.MethodReplace:
		p.Queue.StopsPods = true
		p.Discourage(effect+", and every pod would stop until that is admitted", "pass --force to accept that")
	default:
		p.Warn("%s, so it starts only once it is admitted", effect)
	}
}
