package timeline

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/containers"
)

func (b *builder) runs() {
	for _, c := range evidence.ContainersOf(b.pod) {
		runs := c.KnownRuns(b.history)
		if c.Role == evidence.RoleInit || len(runs) == 0 {
			continue
		}
		if forgotten := int(c.RestartCount) + 1 - len(runs); forgotten > 0 {
			detail := text.Count(forgotten, "earlier run") + " not recorded"
			b.add(measure(StageRestart, c.Name, instant{}, stamp(runs[0].StartedAt.Time)).noting(detail))
		}
		for i, run := range runs {
			start, end := stamp(run.StartedAt.Time), stamp(run.FinishedAt.Time)
			switch {
			case end.IsZero() && b.history.Gone.IsZero():
				b.add(b.soFar(StageRun, c.Name, start))
				continue
			case end.IsZero():
				b.add(measure(StageRun, c.Name, start, end).noting("the pod was removed first"))
				continue
			}
			exit := evidence.DescribeExit(&corev1.ContainerStateTerminated{Reason: run.Reason, ExitCode: run.ExitCode})
			b.add(measure(StageRun, c.Name, start, end).noting(exit))
			retried := run.ExitCode != 0 && b.pod.Spec.RestartPolicy != corev1.RestartPolicyNever
			if i+1 < len(runs) {
				b.add(measure(StageRestart, c.Name, end, stamp(runs[i+1].StartedAt.Time)))
			} else if !b.over && (retried || c.RestartsOnSuccess(b.pod)) {
				b.add(b.soFar(StageRestart, c.Name, end).noting(waitingReason(c)))
			}
		}
	}
}

func (b *builder) resize() {
	start := b.seen(evidence.ResizeRequested)
	if start.IsZero() {
		start = firstInstant(b.events.WithReason("ResizeStarted", "ResizeDeferred", "ResizeInfeasible"))
	}
	end := firstInstant(b.events.WithReason("ResizeCompleted"))
	if !end.IsZero() {
		b.add(measure(StageResize, "", start, end).noting("completed"))
		start = instant{}
	}
	if cause, _, _ := containers.ResizeState(b.pod); cause != "" {
		if start.IsZero() {
			start = stamp(evidence.FirstSet(podfacts.Condition(b.pod, corev1.PodResizePending).LastTransitionTime.Time,
				podfacts.Condition(b.pod, corev1.PodResizeInProgress).LastTransitionTime.Time))
		}
		b.add(b.unfinished(StageResize, "", start).noting(string(cause)))
	} else if !start.IsZero() {
		b.add(measure(StageResize, "", start, instant{}).noting("its end is not recorded"))
	}
}

func (b *builder) termination() {
	start := b.seen(evidence.DeletionRequested)
	if start.IsZero() {
		start = stamp(podfacts.DeletionRequestedAt(b.pod))
	}
	if gone := b.history.Gone; !gone.IsZero() {
		b.add(measure(StageTermination, "", start, instant{gone, true}))
	} else if !start.IsZero() {
		b.add(b.soFar(StageTermination, "", start))
	}
}
