package ending

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// StoppedServer is the rule for a pod that was meant to run for ever, and that nothing replaces.
// Its phase is Succeeded if it exits 0 when its node stops it, and only an event says so.
func StoppedServer(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodSucceeded || p.Spec.RestartPolicy != corev1.RestartPolicyAlways ||
		evidence.Controller(p.Pod).Name != "" || !p.Gone.IsZero() {
		return nil
	}
	const summary = "it exited 0, but with restartPolicy Always only its node can have ended it, and no event says why"
	return diagnosis.Found(diagnosis.CauseUnknown, summary).Try(p.DescribeNode(), p.NodeLogCommand()).Alone()
}
