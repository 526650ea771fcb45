package khjob

import (
	"slices"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

// findings explain a verdict from the run's own objects, with no further request.
func (run *CheckRun) findings(now time.Time) []diagnosis.Finding {
	if run.Verdict == Passed {
		return []diagnosis.Finding{}
	}
	if run.podMayExplain() {
		if faults := backend.Faults(run.outcome.Pod, now); len(faults) > 0 {
			return run.adopt(faults)
		}
	}
	finding := diagnosis.Found(run.outcome.Cause, "%s", run.Summary).Try(run.nextSteps()...)
	finding.Permanent = run.Verdict.Over()
	source := diagnosis.SourceStatus
	if run.outcome.FromLog != "" {
		source = diagnosis.SourceLog
	}
	for _, message := range run.Errors {
		finding = finding.Because(source, message)
	}
	return finding.Because(diagnosis.SourceStatus, masker(run.outcome.Pod).Mask(run.outcome.Background)).Alone()
}

// podMayExplain is false once the checker has reported, since its exit code then means nothing,
// and for a pod that was stopped from outside.
func (run *CheckRun) podMayExplain() bool {
	o := run.outcome
	if o.Pod == nil || o.Cause == backend.CausePodDeleted || backend.Leaving(o.Pod) || o.Pod.Status.Reason == "DeadlineExceeded" {
		return false
	}
	return o.Verdict == Errored || o.Verdict == Running && o.AwaitsReport
}

// adopt makes a pod's findings the run's. A checker pod is mended in its check, never in place.
func (run *CheckRun) adopt(findings []diagnosis.Finding) []diagnosis.Finding {
	adopted := make([]diagnosis.Finding, len(findings))
	for i, finding := range findings {
		adopted[i] = finding.Without(changesOrAwaitsPod)
		if len(adopted[i].Next) == 0 {
			adopted[i] = adopted[i].Try(run.show())
		}
	}
	return adopted
}

func changesOrAwaitsPod(c diagnosis.Command) bool {
	return c.Changes || slices.Equal(c.Args[:min(len(c.Args), 3)], []string{"vk", "pod", "wait"})
}

func (run *CheckRun) nextSteps() []diagnosis.Command {
	cause := run.outcome.Cause
	switch {
	case !run.Started():
		return nil
	case cause == backend.CauseInProgress:
		return []diagnosis.Command{run.command("khjob", "wait", run.Name)}
	case cause == causeRunDeleted:
		return []diagnosis.Command{diagnosis.Kubectl(run.Namespace, "khjob", "list")}
	case run.Verdict == Unknown && run.API != None && cause != backend.CauseResultLost && cause != backend.CauseResultsConflict:
		return []diagnosis.Command{diagnosis.Kubectl("", "get", "deployments", "-A", "--field-selector", "metadata.name=kuberhealthy")}
	case run.Verdict != Unknown && run.Pod != "" && backend.HasStarted(run.outcome.Pod) && cause != backend.CausePodDeleted:
		return []diagnosis.Command{run.command("khjob", "logs", run.Name)}
	}
	return []diagnosis.Command{run.show()}
}

func (run *CheckRun) command(args ...string) diagnosis.Command {
	return diagnosis.Kubectl(run.Namespace, args...).On(run.kind.Name, run.Name)
}

func (run *CheckRun) show() diagnosis.Command {
	return run.command("get", run.kind.Resource.GroupResource().String(), run.Name, "-o", "yaml")
}

// ForgetNextSteps drops the suggested commands that need the run, which is about to be removed.
func (run *CheckRun) ForgetNextSteps() {
	for i, finding := range run.Findings {
		run.Findings[i] = finding.Without(func(c diagnosis.Command) bool {
			return c.Target.Name == run.Name || run.Pod != "" && (c.Target.Name == run.Pod || slices.Contains(c.Args, run.Pod))
		})
	}
}
