package plan

import (
	"fmt"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// Finish is the plan of a replacement that was interrupted. left holds the old JobSet's Jobs.
func Finish(rec *model.Record, left *model.Snapshot) *Plan {
	p := New(rec.Method)
	p.ReplicatedJob, p.From, p.To, p.Resumed = rec.ReplicatedJob, rec.From, rec.To, true
	p.divideJobs(left)
	if rec.Queued {
		p.Queue = &QueueEffect{Name: rec.Old.Labels[kueue.LabelQueue], Requeues: rec.Requeues, Fits: kueue.Unknown}
	}
	return p
}

// checkReplaceable judges deleting a JobSet and creating it again.
func checkReplaceable(p *Plan, s *model.Snapshot) {
	js := s.JobSet
	for i := range js.OwnerReferences {
		owner := &js.OwnerReferences[i]
		wayOut := "make the change there with " + quoted(scaleOwner(js, owner, p))
		if p.ReplicatedJob == "" {
			wayOut = "delete that with " + quoted(js.OnOwner(owner, "delete")) + " and create it again"
		}
		p.Forbid(ownerName(owner)+" owns it and may recreate or revert it", wayOut)
	}
	for _, tool := range gitOpsTools(js) {
		p.Discourage(tool+" manages it and would recreate or revert it", "make the change in Git, or pause its sync and pass --force")
	}
	if js.ManagedElsewhere() {
		p.Forbid(fmt.Sprintf("%s runs it (spec.managedBy), so its Jobs cannot be handed over", js.Spec.ManagedBy), resubmitHint)
	}
	if len(js.Finalizers) > 0 && js.DeletionTimestamp == nil {
		const reason = "the finalizer %s would treat a replacement as its end, and may hold it up"
		p.Forbid(fmt.Sprintf(reason, strings.Join(js.Finalizers, ", ")), "have the controller that set it release the JobSet first")
	}
	for _, claim := range js.UnretainedClaims() {
		const reason = "claim %s is set to be deleted with the JobSet, and a new JobSet can take it over only with whenDeleted: Retain"
		p.Discourage(fmt.Sprintf(reason, claim),
			"pass --force to switch to Retain; the claim keeps its data and its owner, so it still goes when the JobSet is deleted")
	}
	if p.Method == model.MethodRecreate && !js.Finished() {
		p.Warn("every pod stops, and every Job starts from the beginning, finished ones too")
	}
}

const (
	acceptHint   = "pass --force to accept that"
	resubmitHint = "delete it and submit it again as you want it"
)
