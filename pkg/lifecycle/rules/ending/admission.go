package ending

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/scheduling"
)

// The causes of a pod that its node refused.
var (
	CauseAdmissionOutOfResource = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-out-of-resource", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The node had no room",
		Fix:     "Do not set `nodeName`; lower the requests",
	})
	CauseAdmissionNodeAffinity = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-node-affinity", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The node's labels do not match",
		Fix:     "Correct the labels, and replace the pod",
	})
	CauseAdmissionSysctl = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-sysctl", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "A sysctl is not allowed",
		Fix:     "Drop it, or add it to the kubelet's `allowedUnsafeSysctls`",
	})
	CauseAdmissionDevice = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-device", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "A device plugin had no healthy device",
		Fix:     "Bring the plugin up, and replace the pod",
	})
	CauseAdmissionNodePressure = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-node-pressure", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The node was short of disk, memory or process ids",
		Fix:     "Relieve the node, and replace the pod",
	})
	CauseAdmissionOther = diagnosis.Declare(diagnosis.Declaration{
		ID: "admission-other", Area: diagnosis.Admission, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The kubelet gave another reason",
		Fix:     "Read its message in the summary",
	})
)

// Rejection explains a pod that the kubelet refused. A restarted kubelet admits its pods again,
// so this can also end a pod that ran.
func Rejection(p *evidence.Subject) []diagnosis.Finding {
	cause := rejectionCause(p)
	if cause == "" {
		return nil
	}
	node := p.Spec.NodeName
	message := strings.TrimPrefix(p.Status.Message, "Pod was rejected: ")
	f := diagnosis.Found(cause, "node %s refused the pod (%s)", node, p.Status.Reason).Saying(trimSentence(message)).
		Becausef(diagnosis.SourceStatus, "phase Failed, reason %s", p.Status.Reason)
	next := p.DescribeNode()
	switch cause {
	case CauseAdmissionNodeAffinity:
		next = diagnosis.Kubectl("", "get", "node", node, "--show-labels")
		if p.Node != nil && !podfit.Selects(&p.Spec, p.Node) {
			f = f.Adding("; ", scheduling.ExplainAffinity(p.Pod, []*corev1.Node{p.Node}))
		}
	case CauseAdmissionSysctl:
		next = p.ShowField(".spec.securityContext.sysctls")
	case CauseAdmissionDevice, CauseAdmissionNodePressure:
		f = roots.InNode(p, f)
	}
	for _, c := range p.Containers() {
		if run := c.State.Terminated; run != nil && run.StartedAt.Unix() > 0 {
			f = f.Becausef(diagnosis.SourceStatus, "%s had been running: a kubelet that restarts admits its pods again", c)
			break
		}
	}
	return f.Try(next).Alone()
}

// rejectionCause is empty for a pod that was not refused.
func rejectionCause(p *evidence.Subject) diagnosis.Cause {
	reason, message := p.Status.Reason, p.Status.Message
	if p.Status.Phase != corev1.PodFailed || reason == "NodeShutdown" {
		return ""
	}
	aboutDevice := errtext.Mentions(message, "device", "Allocate failed", "plugin") &&
		!errtext.Mentions(message, "cpus", "memorymanager")
	switch {
	case strings.HasPrefix(reason, "OutOf"):
		return CauseAdmissionOutOfResource
	case reason == "NodeAffinity":
		return CauseAdmissionNodeAffinity
	case reason == "SysctlForbidden":
		return CauseAdmissionSysctl
	case reason == "UnexpectedAdmissionError" && aboutDevice:
		return CauseAdmissionDevice
	case reason == "Evicted" && errtext.Mentions(message, "node had condition") &&
		!podfacts.Holds(p.Pod, corev1.DisruptionTarget):
		return CauseAdmissionNodePressure
	case strings.HasPrefix(message, "Pod was rejected: "), strings.HasSuffix(reason, "AdmissionError"),
		reason == "TopologyAffinityError", reason == "SMTAlignmentError", reason == "NodePorts":
		return CauseAdmissionOther
	}
	return ""
}

func trimSentence(sentence string) string { return strings.TrimRight(sentence, ". ") }
