package jobset

import (
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// The rules in this file read what state the JobSet is in.

func unfinishedReplacement(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	rec := e.unfinished
	if rec == nil {
		return nothing()
	}
	verdict, how := diagnosis.Failing, "was interrupted, and its Jobs may have nothing watching over them until it is finished"
	if e.now.Sub(rec.renewedAt) < leaseDuration {
		verdict, how = diagnosis.Waiting, "is unfinished: it is under way, or was interrupted a moment ago"
	}
	return found(CauseReplacementUnfinished, "%s %s", rec.describe(), how).
		because(diagnosis.SourceSpec, "ConfigMap %s has held the JobSet since %s", recordName(e.js.Name), clock(rec.StartedAt)).
		try(rec.command()).as(verdict)
}

func completed(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	c := e.js.condition("Completed")
	if c == nil {
		return nothing()
	}
	return e.withHistory(found(diagnosis.CauseSucceeded, "the JobSet completed at %s%s", clock(c.LastTransitionTime.Time), e.afterRestarts())).as(diagnosis.Healthy)
}

func (e *evidence) afterRestarts() string {
	if restarts, _ := e.js.restarts(); restarts > 0 {
		return ", after " + plural(restarts, "restart")
	}
	return ""
}

func deleting(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	if e.js.DeletionTimestamp == nil {
		return nothing()
	}
	return found(CauseJobSetDeleting, "the JobSet is being deleted, and waits for: %s", strings.Join(e.js.Finalizers, ", ")).
		try(e.js.command("describe")).as(diagnosis.Waiting)
}

func queued(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	js := e.js
	if !js.Spec.Suspend || !js.managedByKueue() {
		return nothing()
	}
	f := found(CauseJobSetQueued, "Kueue has not admitted the JobSet from queue %q", js.Labels[labelQueue])
	if event := e.events.latest(js.UID, "CreatedWorkload", "Stopped", "Suspended"); event != nil {
		f = f.because(diagnosis.SourceEvent, "%s", quote(event))
	}
	return f.try(js.kubectl("describe", "workloads", "-l", "kueue.x-k8s.io/job-uid="+string(js.UID))).as(diagnosis.Waiting)
}

func outOfSight(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	switch {
	case e.js.managedElsewhere():
		return found(CauseManagedElsewhere, "%s runs this JobSet (spec.managedBy), so it has no Jobs here", e.js.Spec.ManagedBy).as(diagnosis.Unknown)
	case e.jobsUnknown:
		return found(diagnosis.CauseUnknown, "the JobSet has not finished, and its Jobs cannot be read").
			try(e.js.kubectl("auth", "can-i", "list", "jobs")).as(diagnosis.Unknown)
	}
	return nothing()
}

func suspended(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	if !e.js.Spec.Suspend {
		return nothing()
	}
	f := found(diagnosis.CauseWorkloadSuspended, "the JobSet is suspended, so it runs no pods")
	if stopping := e.converge("").stopping; stopping > 0 {
		f = found(diagnosis.CauseWorkloadSuspended, "the JobSet is suspended, with %s still stopping", plural(stopping, "pod"))
	}
	return f.try(e.js.command("resume")).as(diagnosis.Waiting)
}

func awaitingDependency(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	for i := range e.js.Spec.ReplicatedJobs {
		rjob := &e.js.Spec.ReplicatedJobs[i]
		if dep := e.blockedBy(rjob); dep != nil && len(e.current(rjob)) < int(rjob.replicas()) {
			return found(CauseWaitingForDependency, "the Jobs of %s wait for %s", rjob.Name, dep).
				because(diagnosis.SourceStatus, "%s: %s", dep.Name, e.converge(dep.Name).progress(false).Message).
				try(e.js.command("logs", "-r", dep.Name)).as(diagnosis.Waiting)
		}
	}
	return nothing()
}

func underWay(e *evidence) (diagnosis.Verdict, []diagnosis.Finding) {
	c := e.converge("")
	switch {
	case c.wanted == 0 && c.reached():
		return found(diagnosis.CauseNoPodsWanted, "the JobSet asks for no pods, so it will never finish").
			try(e.js.command("describe")).as(diagnosis.Waiting)
	case c.reached():
		return e.withHistory(found(diagnosis.CauseHealthy, "the JobSet is running with %s%s", c.progress(false).Message, e.afterRestarts())).as(diagnosis.Healthy)
	default:
		return e.withHistory(found(diagnosis.CausePodsPending, "the JobSet is on its way: %s", c.progress(false).Message)).
			try(readyCommand(e.js)).as(diagnosis.Waiting)
	}
}
