package khjob

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// The causes that are about a run. When its pod is at fault, the pod's own cause takes their place.
const (
	causeCheckFailed       diagnosis.Cause = "check-failed"
	causeInProgress        diagnosis.Cause = "check-in-progress"
	causeNoController      diagnosis.Cause = "no-controller"
	causeNoReport          diagnosis.Cause = "checker-never-reported"
	causePodNotStarted     diagnosis.Cause = "checker-not-started"
	causePodNotExited      diagnosis.Cause = "checker-never-exited"
	causePodDeleted        diagnosis.Cause = "checker-deleted"
	causeBadTimeout        diagnosis.Cause = "bad-timeout"
	causeExecutionError    diagnosis.Cause = "execution-error"
	causeControllerStopped diagnosis.Cause = "controller-stopped"
	causeAbandoned         diagnosis.Cause = "run-abandoned"
	causeRunDeleted        diagnosis.Cause = "run-deleted"
	causeResultLost        diagnosis.Cause = "result-lost"
	causeStateShared       diagnosis.Cause = "state-shared"
	causeResultsConflict   diagnosis.Cause = "results-conflict"
)

// runFindings explains a verdict from the run's own objects, with no further request.
func runFindings(run *CheckRun, now time.Time) []diagnosis.Finding {
	if run.Verdict == Passed {
		return []diagnosis.Finding{}
	}
	if podMayExplain(run) {
		if faults := podFaults(run.outcome.pod, now); len(faults) > 0 {
			return adopt(run, faults)
		}
	}
	finding := diagnosis.Finding{Cause: run.outcome.cause, Summary: run.Summary, Next: nextSteps(run), Permanent: run.Verdict.Over()}
	for _, text := range slices.Concat(run.Errors, background(run)) {
		finding.Evidence = append(finding.Evidence, diagnosis.Evidence{Source: diagnosis.SourceStatus, Text: text})
	}
	return []diagnosis.Finding{finding}
}

// podMayExplain is false once the checker has reported: its exit code then means nothing.
func podMayExplain(run *CheckRun) bool {
	return run.outcome.pod != nil && (run.Verdict == Errored || run.Verdict == Running && run.outcome.awaitsReport)
}

// podFaults reads the pod's status alone.
func podFaults(pod *corev1.Pod, now time.Time) []diagnosis.Finding {
	return faultsOf(lifecycle.Diagnose(pod, nil, now))
}

func faultsOf(d lifecycle.PodDiagnosis) []diagnosis.Finding {
	if d.Verdict != diagnosis.Failing {
		return nil
	}
	return d.Findings
}

// cannotStart is true only for faults that waiting does not mend, unlike a lack of room.
func cannotStart(pod *corev1.Pod, now time.Time) bool {
	return !hasStarted(pod) && slices.ContainsFunc(podFaults(pod, now), func(f diagnosis.Finding) bool { return f.Permanent })
}

// adopt makes a pod's findings the run's. A checker pod is mended in its check, never in place.
func adopt(run *CheckRun, findings []diagnosis.Finding) []diagnosis.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i] = findings[i].Without(changesOrAwaitsPod)
		if len(findings[i].Next) == 0 {
			findings[i].Next = []diagnosis.Command{showRun(run)}
		}
	}
	return findings
}

func changesOrAwaitsPod(c diagnosis.Command) bool {
	return c.Changes && c.Namespace != "" || slices.Equal(c.Args[:min(len(c.Args), 3)], []string{"vk", "pod", "wait"})
}

// background is what Kuberhealthy's objects do not say for themselves.
func background(run *CheckRun) []string {
	switch cause := run.outcome.cause; {
	case cause == causeNoController && run.API == V2:
		return []string{"spec.phase is still empty; a job made while no controller leads waits until its watch reconnects, which can take an hour"}
	case cause == causeNoController:
		return []string{"status.currentUUID is still empty"}
	case cause == causeControllerStopped:
		return []string{"the khstate names no node, so its OK may be the value that it was created with"}
	case cause == causeAbandoned && run.API == V2 && resultV2(run.record) != nil && len(run.Errors) == 0:
		return []string{"the stored report says OK"}
	case cause == causeBadTimeout:
		return []string{"spec.timeout is " + text.Shell(run.record.job.Spec.Timeout) + "; it needs a unit and must exceed 5s"}
	}
	return nil
}

func nextSteps(run *CheckRun) []diagnosis.Command {
	switch run.outcome.cause {
	case causeInProgress:
		return []diagnosis.Command{diagnosis.Kubectl(run.Namespace, "khjob", "wait", run.Name)}
	case causeNoController, causeControllerStopped, causeAbandoned:
		return []diagnosis.Command{diagnosis.Kubectl("", "get", "deployments", "-A", "--field-selector", "metadata.name=kuberhealthy")}
	case causeRunDeleted:
		return []diagnosis.Command{diagnosis.Kubectl(run.Namespace, "khjob", "list")}
	case causeCheckFailed, causeNoReport, causePodNotExited:
		if run.Pod != "" {
			return []diagnosis.Command{diagnosis.Kubectl(run.Namespace, "khjob", "logs", run.Name)}
		}
	}
	return []diagnosis.Command{showRun(run)}
}

func showRun(run *CheckRun) diagnosis.Command {
	return diagnosis.Kubectl("", "get", run.API.runResource().GroupResource().String(), run.Name, "-n", run.Namespace, "-o", "yaml")
}
