package ending

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// StoppedServer is the rule for a pod that was meant to run for ever. Its phase is Succeeded if it
// exits 0 when its node stops it, and only an event, which expires, says why.
func StoppedServer(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodSucceeded || p.Spec.RestartPolicy != corev1.RestartPolicyAlways || !p.Gone.IsZero() {
		return nil
	}
	// A container's own restartPolicy may let it finish.
	endless := func(c evidence.Container) bool { return c.Role == evidence.RoleMain && c.RestartsOnSuccess(p.Pod) }
	if !slices.ContainsFunc(evidence.ContainersOf(p.Pod), endless) {
		return nil
	}
	const summary = "it exited 0, but with restartPolicy Always only its node can have ended it, and no event says why"
	return diagnosis.Found(diagnosis.CauseUnknown, summary).Try(p.DescribeNode(), p.NodeLogCommand()).Alone()
}
