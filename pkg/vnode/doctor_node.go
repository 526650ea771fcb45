package vnode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/containers"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/ending"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/setup"
)

func (e *exam) checkHeartbeat() {
	n := e.node
	if !n.stale(e.now) {
		return
	}
	silence := duration.HumanDuration(n.silence(e.now))
	prune := e.vk("prune", "--older-than", "0s").Noting("if it is gone for good")
	stale := diagnosis.Finding{
		Cause:    CauseStaleLease,
		Summary:  fmt.Sprintf("the node has sent no heartbeat for %s: what serves it has stopped, or cannot reach the API server", silence),
		Evidence: nodeEvidence("Ready is %s", cmp.Or(string(readyCondition(n.Node).Status), "not reported")),
		Next:     []diagnosis.Command{e.vk("logs"), prune},
	}
	if n.released() {
		stale.Summary = fmt.Sprintf("what served the node was stopped %s ago, and left the node in place", silence)
	} else if n.lease != nil {
		stale.Evidence = append(stale.Evidence, nodeEvidence("its lease lasts %s", n.leaseDuration())...)
	}
	if by := n.Annotations[contract.ServedByAnnotation]; by != "" {
		stale.Evidence = append(stale.Evidence, nodeEvidence("last served by %s", by)...)
	}
	if own := n.Labels[contract.ProviderLabel]; own != "" && n.Annotations[contract.ServingPodAnnotation] == "" {
		stale.Next[0] = e.vk("run", "--provider", own).Noting("with its earlier settings")
	}
	e.findings = append(e.findings, stale)

	if stranded := slices.DeleteFunc(slices.Clone(e.hosted), podfacts.Ended); len(stranded) > 0 {
		e.findings = append(e.findings, diagnosis.Finding{
			Cause:    CauseStrandedPods,
			Summary:  fmt.Sprintf("nobody updates the status of %s on the node, or can finish deleting any", text.Count(len(stranded), "pod")),
			Evidence: examples(stranded, func(pod *corev1.Pod) string { return "still shows " + podStatus(pod) }),
			Next:     []diagnosis.Command{prune},
		})
	}
}

func (e *exam) checkState() {
	if ready := readyCondition(e.node.Node); ready.Status != corev1.ConditionTrue {
		finding := diagnosis.Finding{
			Cause:    diagnosis.CauseNodeNotReady,
			Summary:  "the node is not ready: " + cmp.Or(ready.Message, ready.Reason, "it gives no reason"),
			Evidence: nodeEvidence("Ready is %s", strings.TrimSpace(cmp.Or(string(ready.Status), "not reported")+" "+ready.Reason)),
			Next:     []diagnosis.Command{e.vk("logs")},
		}
		if ready.Reason == contract.ReasonBackendDown {
			finding.Next = append(finding.Next, diagnosis.Kubectl("", "vk", "providers", "check", e.node.match.Provider).Noting("with the node's settings"))
		}
		e.findings = append(e.findings, finding)
	}
	if e.node.Spec.Unschedulable {
		e.findings = append(e.findings, diagnosis.Finding{
			Cause: CauseNodeCordoned, Summary: "the node is cordoned, so it gets no new pods", Next: []diagnosis.Command{e.vk("uncordon")},
		})
	}
}

// nodeCauses are the troubles of a pod that are its node's doing.
var nodeCauses = []diagnosis.Cause{
	setup.CauseProviderFailed, setup.CauseProviderLostPod, setup.CauseProviderUnsupportedField,
	containers.CauseBackendRefused, containers.CauseBackendFault, ending.CauseNotStartedByNode, ending.CauseTerminatingStuckOnNode,
}

// checkHosted explains the pods that are bound to the node and do not run.
func (e *exam) checkHosted() {
	byCause := map[diagnosis.Cause][]*corev1.Pod{}
	first := func(pod *corev1.Pod) diagnosis.Finding { return e.diagnoses[pod.UID].Findings[0] }
	for _, pod := range e.hosted {
		d, troubled := e.diagnoses[pod.UID]
		switch {
		// A stray DaemonSet's pod has been accounted for.
		case !troubled || d.Verdict != diagnosis.Failing || e.strays(pod):
		case first(pod).Cause == setup.CauseProviderRefused || (pod.Status.Phase == corev1.PodPending && len(e.node.refusedFields(&pod.Spec)) > 0):
			byCause[CauseProviderCannotRun] = append(byCause[CauseProviderCannotRun], pod)
		case slices.Contains(nodeCauses, first(pod).Cause):
			byCause[first(pod).Cause] = append(byCause[first(pod).Cause], pod)
		case !podfacts.Ended(pod) && first(pod).Cause != diagnosis.CauseNodeNotReady:
			byCause[CausePodsNotRunning] = append(byCause[CausePodsNotRunning], pod)
		}
	}
	if pods := byCause[CauseProviderCannotRun]; len(pods) > 0 {
		e.findings = append(e.findings, e.cannotRun(pods))
	}
	for _, cause := range nodeCauses {
		if pods := byCause[cause]; len(pods) > 0 {
			e.findings = append(e.findings, diagnosis.Finding{
				Cause: cause, Summary: first(pods[0]).Summary, Evidence: examples(pods, podStatus), Next: []diagnosis.Command{why(pods[0]), e.vk("logs")},
			})
		}
	}
	if pods := byCause[CausePodsNotRunning]; len(pods) > 0 {
		e.warnings = append(e.warnings, diagnosis.Finding{
			Cause:    CausePodsNotRunning,
			Summary:  "the node holds " + text.Count(len(pods), "pod") + " failing for reasons that are not the node's",
			Evidence: examples(pods, func(pod *corev1.Pod) string { return string(first(pod).Cause) }),
			Next:     []diagnosis.Command{why(pods[0])},
		})
	}
}

func (e *exam) cannotRun(pods []*corev1.Pod) diagnosis.Finding {
	return diagnosis.Finding{
		Cause:   CauseProviderCannotRun,
		Summary: fmt.Sprintf("provider %s cannot run %s as written: remove the fields, or use another node", e.node.match.Provider, text.Count(len(pods), "pod")),
		Evidence: examples(pods, func(pod *corev1.Pod) string {
			return cmp.Or(strings.Join(e.node.refusedFields(&pod.Spec), ", "), pod.Status.Message)
		}),
		Next: []diagnosis.Command{why(pods[0]), e.vk("describe").Noting("lists what it cannot run")},
	}
}

func why(pod *corev1.Pod) diagnosis.Command {
	return diagnosis.Kubectl("", "vk", "pod", "why", "-n", pod.Namespace, pod.Name)
}
