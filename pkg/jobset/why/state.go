package why

import (
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// The rules in this file read what state the JobSet is in.

func unfinishedReplacement(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	rec := e.Unfinished
	if rec == nil {
		return nothing()
	}
	verdict, how := diagnosis.Failing, "was interrupted, and its Jobs may have nothing watching over them until it is finished"
	if e.now.Sub(rec.RenewedAt) < model.LeaseDuration {
		verdict, how = diagnosis.Waiting, "is unfinished: it is under way, or was interrupted a moment ago"
	}
	return found(CauseReplacementUnfinished, "%s %s", rec.Describe(), how).
		because(diagnosis.SourceSpec, "ConfigMap %s has held the JobSet since %s", model.RecordName(e.JobSet.Name), clock(rec.StartedAt)).
		try(rec.Command()).as(verdict)
}

func completed(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	c := e.JobSet.Condition("Completed")
	if c == nil {
		return nothing()
	}
	return e.withHistory(found(diagnosis.CauseSucceeded, "the JobSet completed at %s%s", clock(c.LastTransitionTime.Time), e.afterRestarts())).as(diagnosis.Healthy)
}

func (e *evidence) afterRestarts() string {
	if restarts, _ := e.JobSet.Restarts(); restarts > 0 {
		return ", after " + text.Count(restarts, "restart")
	}
	return ""
}

func deleting(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	if e.JobSet.DeletionTimestamp == nil {
		return nothing()
	}
	return found(CauseJobSetDeleting, "the JobSet is being deleted, and waits for: %s", strings.Join(e.JobSet.Finalizers, ", ")).
		try(e.JobSet.Command("describe")).as(diagnosis.Waiting)
}

func queued(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	js := e.JobSet
	if !js.Spec.Suspend || !js.ManagedByKueue() {
		return nothing()
	}
	f := found(CauseJobSetQueued, "Kueue has not admitted the JobSet from queue %q", js.Labels[model.LabelQueue])
	if event := e.events.latest(js.UID, "CreatedWorkload", "Stopped", "Suspended"); event != nil {
		f = f.because(diagnosis.SourceEvent, "%s", quote(event))
	}
	return f.try(js.Kubectl("describe", "workloads", "-l", "kueue.x-k8s.io/job-uid="+string(js.UID))).as(diagnosis.Waiting)
}

func outOfSight(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	switch {
	case e.JobSet.ManagedElsewhere():
		return found(CauseManagedElsewhere, "%s runs this JobSet (spec.managedBy), so it has no Jobs here", e.JobSet.Spec.ManagedBy).as(diagnosis.Unknown)
	case e.JobsUnknown:
		return found(diagnosis.CauseUnknown, "the JobSet has not finished, and its Jobs cannot be read").
			try(e.JobSet.Kubectl("auth", "can-i", "list", "jobs")).as(diagnosis.Unknown)
	}
	return nothing()
}

func suspended(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	if !e.JobSet.Spec.Suspend {
		return nothing()
	}
	f := found(diagnosis.CauseWorkloadSuspended, "the JobSet is suspended, so it runs no pods")
	if stopping := e.Converge("").Stopping; stopping > 0 {
		f = found(diagnosis.CauseWorkloadSuspended, "the JobSet is suspended, with %s still stopping", text.Count(stopping, "pod"))
	}
	return f.try(e.JobSet.Command("resume")).as(diagnosis.Waiting)
}

func awaitingDependency(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	for i := range e.JobSet.Spec.ReplicatedJobs {
		rjob := &e.JobSet.Spec.ReplicatedJobs[i]
		if dep := e.BlockedBy(rjob); dep != nil && len(e.Current(rjob)) < int(rjob.JobCount()) {
			return found(CauseWaitingForDependency, "the Jobs of %s wait for %s", rjob.Name, dep).
				because(diagnosis.SourceStatus, "%s: %s", dep.Name, e.Converge(dep.Name).Progress(false).Message).
				try(e.JobSet.Command("logs", "-r", dep.Name)).as(diagnosis.Waiting)
		}
	}
	return nothing()
}

func underWay(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	c := e.Converge("")
	switch {
	case c.Wanted == 0 && c.Reached():
		return found(diagnosis.CauseNoPodsWanted, "the JobSet asks for no pods, so it will never finish").
			try(e.JobSet.Command("describe")).as(diagnosis.Waiting)
	case c.Reached():
		return e.withHistory(found(diagnosis.CauseHealthy, "the JobSet is running with %s%s", c.Progress(false).Message, e.afterRestarts())).as(diagnosis.Healthy)
	default:
		return e.withHistory(found(diagnosis.CausePodsPending, "the JobSet is on its way: %s", c.Progress(false).Message)).
			try(model.ReadyCommand(e.JobSet)).as(diagnosis.Waiting)
	}
}
