package doctor

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/containers"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/ending"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/setup"
)

// What can be wrong with the pods on a node.
var (
	causeProviderCannotRun = diagnosis.Declare(diagnosis.Declaration{
		ID: "provider-cannot-run", Area: diagnosis.VirtualNodes, Verdict: diagnosis.Failing,
		Meaning: "A pod uses a field that the provider lacks. It is a warning while the pod is unscheduled.",
		Fix:     "Remove the field, or use another node.",
	})
	causePodsNotRunning = diagnosis.Declare(diagnosis.Declaration{
		ID: "pods-not-running", Area: diagnosis.VirtualNodes, Verdict: diagnosis.Healthy,
		Meaning: "A warning: pods on the node fail for reasons of their own.",
		Fix:     "Run `kubectl vk pod why` on them.",
	})
)

// nodeCauses are the troubles of a pod that are its node's doing.
var nodeCauses = []diagnosis.Cause{
	setup.CauseProviderFailed, setup.CauseProviderLostPod, setup.CauseProviderUnsupportedField,
	containers.CauseBackendRefused, containers.CauseBackendFault,
	ending.CauseNotStartedByNode, ending.CauseTerminatingStuckOnNode,
}

// checkHosted explains the pods that are bound to the node and do not run.
func (r *nodeReport) checkHosted() {
	byCause := map[diagnosis.Cause][]*corev1.Pod{}
	for _, pod := range r.hosted {
		if cause := r.troubleOf(pod); cause != "" {
			byCause[cause] = append(byCause[cause], pod)
		}
	}
	if pods := byCause[causeProviderCannotRun]; len(pods) > 0 {
		r.fail(r.cannotRun(pods))
	}
	for _, cause := range nodeCauses {
		if pods := byCause[cause]; len(pods) > 0 {
			r.fail(diagnosis.Found(cause, "%s", r.firstFinding(pods[0]).Summary).
				Citing(examples(pods, podfacts.Status)...).Try(why(pods[0]), r.vk("logs")))
		}
	}
	if pods := byCause[causePodsNotRunning]; len(pods) > 0 {
		r.warn(diagnosis.Found(causePodsNotRunning,
			"the node holds %s failing for reasons that are not the node's", text.Count(len(pods), "pod")).
			Citing(examples(pods, func(pod *corev1.Pod) string { return string(r.firstFinding(pod).Cause) })...).
			Try(why(pods[0])))
	}
}

func (r *nodeReport) firstFinding(pod *corev1.Pod) diagnosis.Finding {
	return r.diagnoses[pod.UID].Findings[0]
}

// troubleOf is the cause under which the node's report lists the pod, if any.
func (r *nodeReport) troubleOf(pod *corev1.Pod) diagnosis.Cause {
	// A stray DaemonSet's pod has been accounted for.
	if r.diagnoses[pod.UID].Verdict != diagnosis.Failing || r.strays(pod) {
		return ""
	}
	cause := r.firstFinding(pod).Cause
	refusable := pod.Status.Phase == corev1.PodPending && len(r.node.RefusedFields(&pod.Spec)) > 0
	switch {
	case refusable || cause == setup.CauseProviderRefused:
		return causeProviderCannotRun
	case slices.Contains(nodeCauses, cause):
		return cause
	case podfacts.Ended(pod) || cause == diagnosis.CauseNodeNotReady:
		return ""
	default:
		return causePodsNotRunning
	}
}

func (r *nodeReport) cannotRun(pods []*corev1.Pod) diagnosis.Finding {
	fields := func(pod *corev1.Pod) string {
		return cmp.Or(strings.Join(r.node.RefusedFields(&pod.Spec), ", "), pod.Status.Message)
	}
	return diagnosis.Found(causeProviderCannotRun, "provider %s cannot run %s as written: remove the fields, or use another node",
		r.node.Match.Provider, text.Count(len(pods), "pod")).
		Citing(examples(pods, fields)...).
		Try(why(pods[0]), r.vk("describe").Noting("lists what it cannot run"))
}

func why(pod *corev1.Pod) diagnosis.Command {
	return diagnosis.Kubectl(pod.Namespace, "vk", "pod", "why", pod.Name).On("Pod", pod.Name)
}
