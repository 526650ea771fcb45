package khjob

import (
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// The causes that are about a run. When its pod is at fault, the pod's own cause takes their place.
const (
	causeCheckFailed       lifecycle.Cause = "check-failed"
	causeInProgress        lifecycle.Cause = "check-in-progress"
	causeNoController      lifecycle.Cause = "no-controller"
	causeNoReport          lifecycle.Cause = "checker-never-reported"
	causePodNotStarted     lifecycle.Cause = "checker-not-started"
	causePodNotExited      lifecycle.Cause = "checker-never-exited"
	causePodDeleted        lifecycle.Cause = "checker-deleted"
	causePodRefused                        = lifecycle.CausePodCreateRejected
	causeBadTimeout        lifecycle.Cause = "bad-timeout"
	causeExecutionError    lifecycle.Cause = "execution-error"
	causeControllerStopped lifecycle.Cause = "controller-stopped"
	causeAbandoned         lifecycle.Cause = "run-abandoned"
	causeRunDeleted        lifecycle.Cause = "run-deleted"
	causeResultLost        lifecycle.Cause = "result-lost"
	causeStateShared       lifecycle.Cause = "state-shared"
	causeResultsConflict   lifecycle.Cause = "results-conflict"
)

// runFindings explains a verdict from the run's own objects, with no further request.
func runFindings(run *CheckRun, now time.Time) []lifecycle.Finding {
	if run.Verdict == Passed {
		return []lifecycle.Finding{}
	}
	if podMayExplain(run) {
		if faults := podFaults(run.outcome.pod, now); len(faults) > 0 {
			return adopt(run, faults)
		}
	}
	finding := lifecycle.Finding{Cause: run.outcome.cause, Summary: run.Summary, Next: nextSteps(run), Permanent: run.Verdict.Over()}
	for _, text := range slices.Concat(run.Errors, background(run)) {
		finding.Evidence = append(finding.Evidence, lifecycle.Evidence{Source: lifecycle.SourceStatus, Text: text})
	}
	return []lifecycle.Finding{finding}
}

// podMayExplain is false once the checker has reported: its exit code then means nothing.
func podMayExplain(run *CheckRun) bool {
	return run.outcome.pod != nil && (run.Verdict == Errored || run.Verdict == Running && run.outcome.awaitsReport)
}

// podFaults reads the pod's status alone.
func podFaults(pod *corev1.Pod, now time.Time) []lifecycle.Finding {
	return faultsOf(lifecycle.Diagnose(pod, nil, now))
}

func faultsOf(diagnosis lifecycle.PodDiagnosis) []lifecycle.Finding {
	if diagnosis.Verdict != lifecycle.Failing {
		return nil
	}
	return diagnosis.Findings
}

// cannotStart is true only for faults that waiting does not mend, unlike a lack of room.
func cannotStart(pod *corev1.Pod, now time.Time) bool {
	return !hasStarted(pod) && slices.ContainsFunc(podFaults(pod, now), func(f lifecycle.Finding) bool { return f.Permanent })
}

// adopt makes a pod's findings the run's. A checker pod is mended in its check, never in place.
func adopt(run *CheckRun, findings []lifecycle.Finding) []lifecycle.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Next = slices.DeleteFunc(slices.Clone(findings[i].Next), podChange.MatchString)
		if len(findings[i].Next) == 0 {
			findings[i].Next = []string{showRun(run)}
		}
	}
	return findings
}

var podChange = regexp.MustCompile(`^kubectl (set|edit|patch|vk pod wait) `)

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

func nextSteps(run *CheckRun) []string {
	switch run.outcome.cause {
	case causeInProgress:
		return []string{text.Command("kubectl", "khjob", "wait", run.Name, "-n", run.Namespace)}
	case causeNoController, causeControllerStopped, causeAbandoned:
		return []string{"kubectl get deployments -A --field-selector metadata.name=kuberhealthy"}
	case causeRunDeleted:
		return []string{text.Command("kubectl", "khjob", "list", "-n", run.Namespace)}
	case causeCheckFailed, causeNoReport, causePodNotExited:
		if run.Pod != "" {
			return []string{text.Command("kubectl", "khjob", "logs", run.Name, "-n", run.Namespace)}
		}
	}
	return []string{showRun(run)}
}

func showRun(run *CheckRun) string {
	return text.Command("kubectl", "get", run.API.runResource().GroupResource().String(), run.Name, "-n", run.Namespace, "-o", "yaml")
}
