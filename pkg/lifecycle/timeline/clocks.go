package timeline

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// acrossClocks are the stages that begin by the control plane's clock and end by the node's.
var acrossClocks = []StageName{StageSandbox, StageToRunning, StageToReady}

// nodeSkew is the least by which the clock of the pod's node must be off, negative if it is behind.
// It is 0 if whole-second stamps and the delay of a report can explain what there is to see.
func (b *builder) nodeSkew() time.Duration {
	const stamping, reporting = time.Second, 5 * time.Second
	pod := b.pod
	if podfacts.IsMirror(pod) || evidence.Described(b.pod) || pod.Spec.NodeName == "" {
		return 0 // a mirror is made after its pod
	}
	var first time.Time
	see := func(t time.Time) {
		if t.Unix() > 0 && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	if pod.Status.StartTime != nil {
		see(pod.Status.StartTime.Time)
	}
	for _, c := range evidence.ContainersOf(pod) {
		for _, run := range c.KnownRuns(b.history) {
			see(run.StartedAt.Time)
		}
	}
	// A node cannot start a pod before it has been given it. For a pod that was created with its
	// node's name, the node itself stamps the condition.
	bound := podfacts.Latest(pod.CreationTimestamp.Time, podfacts.Condition(pod, corev1.PodScheduled).LastTransitionTime.Time)
	if len(b.events.WithReason("Scheduled")) == 0 && b.seen(evidence.Scheduled).IsZero() {
		bound = pod.CreationTimestamp.Time
	}
	if early := first.Sub(bound); !first.IsZero() && early < -stamping {
		return early
	}
	// A trace has its own reading of two moments, of which the API server stamped one and the node the other.
	created, ready := b.seen(evidence.Created), b.seen(evidence.Ready)
	if created.IsZero() || ready.IsZero() || b.history.FirstReady.IsZero() {
		return 0
	}
	if off := b.history.FirstReady.Sub(pod.CreationTimestamp.Time) - ready.Sub(created.Time); off.Abs() > reporting {
		return off.Truncate(time.Second)
	}
	return 0
}

func describeSkew(skew time.Duration) string {
	side := "ahead of"
	if skew < 0 {
		side = "behind"
	}
	return fmt.Sprintf("%s %s the API server's", text.Duration(skew.Abs()), side)
}

func skewGap(node string, skew time.Duration) diagnosis.Gap {
	return diagnosis.Gap{What: "true times from node " + node, Why: diagnosis.Reason("its clock is " + describeSkew(skew))}
}
