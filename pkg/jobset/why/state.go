package why

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// The causes that are states of the JobSet.
var (
	CauseReplacementUnfinished = diagnosis.Declare(diagnosis.Declaration{
		ID: "replacement-unfinished", Area: diagnosis.JobSets, Verdict: diagnosis.Failing,
		Meaning: "A `scale` or `restart` that replaces the JobSet was interrupted. While it may still be under " +
			"way, the verdict is Waiting.",
		Fix: "Run the suggested command, from any machine.",
	})
	CauseJobSetDeleting = diagnosis.Declare(diagnosis.Declaration{
		ID: "jobset-deleting", Area: diagnosis.JobSets, Verdict: diagnosis.Waiting,
		Meaning: "The JobSet is being deleted.",
		Fix:     "Wait, or look at the finalizers that the summary names.",
	})
	CauseManagedElsewhere = diagnosis.Declare(diagnosis.Declaration{
		ID: "managed-elsewhere", Area: diagnosis.JobSets, Verdict: diagnosis.Unknown,
		Meaning: "Another controller runs the JobSet, as with MultiKueue, so its Jobs are not in this cluster.",
		Fix:     "Ask in the cluster that runs it.",
	})
	CauseWaitingForDependency = diagnosis.Declare(diagnosis.Declaration{
		ID: "waiting-for-dependency", Area: diagnosis.JobSets, Verdict: diagnosis.Waiting,
		Meaning: "dependsOn or the InOrder startup policy holds some Jobs back.",
		Fix:     "Wait, or read the logs of the replicated job that they wait for.",
	})
)

func unfinishedReplacement(f *facts) []diagnosis.Finding {
	rec := f.Unfinished
	if rec == nil {
		return nil
	}
	verdict, how := diagnosis.Failing, "was interrupted, and its Jobs may have nothing watching over them until it is finished"
	if f.now.Sub(rec.RenewedAt) < model.LeaseDuration {
		verdict, how = diagnosis.Waiting, "is unfinished: it is under way, or was interrupted a moment ago"
	}
	return diagnosis.Found(CauseReplacementUnfinished, "%s %s", rec.Describe(), how).
		Becausef(diagnosis.SourceSpec, "its record, %s, dates from %s", model.RecordName(f.JobSet.Name),
			text.Stamp(rec.StartedAt)).
		Try(rec.Command()).As(verdict).Alone()
}

func completed(f *facts) []diagnosis.Finding {
	c := f.JobSet.Condition("Completed")
	if c == nil {
		return nil
	}
	at := text.Stamp(c.LastTransitionTime.Time)
	return f.withHistory(diagnosis.Found(diagnosis.CauseSucceeded, "the JobSet completed at %s%s", at, f.afterRestarts())).
		Alone()
}

func (f *facts) afterRestarts() string {
	if restarts := f.JobSet.Restarts(); restarts > 0 {
		return ", after " + text.Count(restarts, "restart")
	}
	return ""
}

func deleting(f *facts) []diagnosis.Finding {
	if f.JobSet.DeletionTimestamp == nil {
		return nil
	}
	if stuck := f.stuckPods("the deletion", anyPod); len(stuck) > 0 {
		return stuck
	}
	return diagnosis.Found(CauseJobSetDeleting, "the JobSet is being deleted, and waits for: %s",
		strings.Join(f.JobSet.Finalizers, ", ")).
		Try(f.JobSet.Command("describe")).Alone()
}

func jobsNotVisible(f *facts) []diagnosis.Finding {
	switch {
	case f.JobSet.ManagedElsewhere():
		return diagnosis.Found(CauseManagedElsewhere, "%s runs this JobSet (spec.managedBy), so it has no Jobs here",
			f.JobSet.Spec.ManagedBy).Alone()
	case f.JobsUnknown:
		return diagnosis.Found(diagnosis.CauseUnknown, "the JobSet has not finished, and its Jobs cannot be read").
			Try(f.JobSet.Kubectl("auth", "can-i", "list", "jobs")).Alone()
	}
	return nil
}

func suspended(f *facts) []diagnosis.Finding {
	js := f.JobSet
	if !js.Spec.Suspend {
		return nil
	}
	if stuck := f.stuckPods("the suspension", anyPod); len(stuck) > 0 {
		return stuck
	}
	pods := "so it runs no pods"
	if stopping := f.Converge("").Stopping; stopping > 0 {
		pods = "with " + text.Count(stopping, "pod") + " still stopping"
	}
	finding := diagnosis.Found(diagnosis.CauseWorkloadSuspended, "the JobSet is suspended, %s", pods)
	if owner := metav1.GetControllerOfNoCopy(js); owner != nil {
		finding.Summary += "; its owner, " + owner.Kind + " " + owner.Name + ", decides that, and may be waiting in a queue"
		return finding.Try(js.OnOwner(owner, "describe")).Alone()
	}
	return finding.Try(js.Command("resume").Changing()).Alone()
}

func awaitingDependency(f *facts) []diagnosis.Finding {
	for _, rjob := range f.JobSet.ReplicatedJobs() {
		if dep := f.BlockedBy(rjob); dep != nil && len(f.Current(rjob)) < int(rjob.JobCount()) {
			return diagnosis.Found(CauseWaitingForDependency, "the Jobs of %s wait for %s", rjob.Name, dep).
				Becausef(diagnosis.SourceStatus, "%s: %s", dep.Name, f.Converge(dep.Name).Progress().Message).
				Try(f.JobSet.Command("logs", "-r", dep.Name)).Alone()
		}
	}
	return nil
}

func underWay(f *facts) []diagnosis.Finding {
	c := f.Converge("")
	progress := c.Progress().Message
	switch {
	case c.Wanted == 0 && c.Reached():
		return diagnosis.Found(diagnosis.CauseNoPodsWanted, "the JobSet asks for no pods, so it will never finish").
			Try(f.JobSet.Command("describe")).Alone()
	case c.Reached():
		running := diagnosis.Found(diagnosis.CauseHealthy, "the JobSet is running with %s%s", progress, f.afterRestarts())
		return f.withHistory(running).Alone()
	}
	if stuck := f.stuckPods("the JobSet", anyPod); len(stuck) > 0 {
		return stuck
	}
	return f.withHistory(diagnosis.Found(diagnosis.CausePodsPending, "the JobSet is on its way: %s", progress)).
		Try(f.JobSet.ReadyCommand()).Alone()
}
