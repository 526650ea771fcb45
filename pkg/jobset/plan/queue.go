package plan

import (
	"fmt"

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
	// StopsBecause says why a change that is made in place stops them, and how to avoid that.
	StopsBecause string `json:"stopsBecause,omitempty"`
	// KeepsAge is set if its Workload is kept, and with it its place in the queue.
	KeepsAge bool `json:"keepsAge"`
	// Fits says when the quota holds the new size: Now, Later, Never or Unknown.
	Fits kueue.When `json:"fits"`
	// Reason says what is short, with the figures.
	Reason string `json:"reason,omitempty"`
}

// Requeues reports whether the JobSet has to leave Kueue's queue for the change.
func (p *Plan) Requeues() bool { return p.Queue != nil && p.Queue.Requeues }

// StopsPods reports whether every pod stops for Kueue.
func (p *Plan) StopsPods() bool { return p.Queue != nil && p.Queue.StopsPods }

// checkQueue judges a resize or a replacement under Kueue.
func checkQueue(p *Plan, js *model.JobSet, q queueing.State) {
	if !q.Managed || js.DeletionTimestamp != nil {
		return
	}
	fit := q.Fit(js, p.ReplicatedJob, p.To)
	p.Queue = &QueueEffect{Name: js.Labels[kueue.LabelQueue], KeepsAge: !p.Replaces(), Fits: fit.When, Reason: fit.Reason}
	rjob := js.ReplicatedJob(p.ReplicatedJob)
	runsOn := !p.Replaces() && q.RunsOnAt(rjob, p.To)
	p.Queue.Requeues = q.Withdrawn() || q.Reserved() && !runsOn && !q.Deactivated() && !js.Finished()
	p.Queue.StopsPods = p.Queue.Requeues && !js.Spec.Suspend
	switch {
	case p.Queue.StopsPods && !p.Replaces():
		p.Queue.StopsBecause = WhyPodsStop(q, rjob)
	case runsOn && fit.When == kueue.Later && p.To.Total() > p.From.Total():
		p.Warn("the new pods stay gated until Kueue has quota for them, and the others run on")
	}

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

// WhyPodsStop says why an admitted JobSet is stopped for a resize and, if it is elastic, how to avoid that.
func WhyPodsStop(q queueing.State, rjob *model.ReplicatedJob) string {
	if w := q.Current(); w == nil || !w.Elastic() || rjob.HasElasticGate() {
		return "Kueue has to admit the new size, and takes one only while no pod runs"
	}
	return fmt.Sprintf("Kueue would not hold back the new pods, which could then run beyond the quota; "+
		"to grow in place, submit it with the scheduling gate %s in the pod template of %s", kueue.ElasticJob, rjob.Name)
}

// CheckAdmission judges a replacement that a webhook would suspend or give to another controller,
// as Kueue's does in a namespace that has gained a default queue. admitted is what a dry run made of sent.
func (p *Plan) CheckAdmission(sent, admitted *model.JobSet) {
	if admitted.ManagedElsewhere() {
		p.Forbid(fmt.Sprintf("admission would give its replacement to %s (spec.managedBy)", admitted.Spec.ManagedBy), resubmitHint)
		return
	}
	taken := admitted.ManagedByKueue() || admitted.Spec.Suspend && !sent.Spec.Suspend
	if !taken || p.Queue != nil {
		return
	}
	p.Queue = &QueueEffect{Name: admitted.Labels[kueue.LabelQueue], Fits: kueue.Unknown}
	effect := "admission would suspend its replacement, as Kueue does to a JobSet that it manages"
	if p.Queue.Name != "" {
		effect = fmt.Sprintf("Kueue would put its replacement in queue %q", p.Queue.Name)
	}
	switch {
	case sent.Spec.Suspend:
		p.Discourage("it is suspended, but "+effect+" and start it", acceptHint)
	case p.Method == model.MethodReplace:
		p.Queue.StopsPods = true
		p.Discourage(effect+", and every pod would stop until that is admitted", acceptHint)
	default:
		p.Warn("%s, so it starts only once it is admitted", effect)
	}
}
