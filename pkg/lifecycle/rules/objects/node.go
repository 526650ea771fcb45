package objects

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/ending"
)

// The causes of a Node that is ready.
var (
	CauseNodePressure = diagnosis.Declare(diagnosis.Declaration{
		ID: "node-pressure", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "The node is short of memory, disk or process ids: it refuses pods and may evict them",
		Fix:     "Free that resource, or set limits on the pods that use it",
	})
	CauseNodeProblem = diagnosis.Declare(diagnosis.Declaration{
		ID: "node-problem", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "The node is ready, but another of its conditions reports a fault, such as a missing network",
		Fix:     "Read the condition's message; repair or replace the node",
	})
)

var (
	pressures = []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure}
	// problems are bad when true. All but the first are those of node-problem-detector.
	problems = []corev1.NodeConditionType{
		corev1.NodeNetworkUnavailable, "KernelDeadlock", "ReadonlyFilesystem", "CorruptDockerOverlay2",
		"ContainerRuntimeUnhealthy", "KubeletUnhealthy", "FilesystemCorruptionProblem",
	}
)

// ExplainNode is the rule for a Node. It is well if it is ready and takes pods.
var ExplainNode = ruleFor(func(r *evidence.Reader, node *corev1.Node) evidence.Report {
	next := describe(node)
	if evidence.ProviderOf(node) != "" {
		next = diagnosis.Kubectl("", "vk", "doctor", node.Name)
	}
	found := nodeFaults(r, node)
	if node.Spec.Unschedulable {
		found = append(found, diagnosis.Found(diagnosis.CauseNodeCordoned, "it is cordoned, and takes no new pods").
			As(diagnosis.Waiting).
			Try(diagnosis.Kubectl("", "uncordon", node.Name).Changing()))
	}
	if found == nil {
		since := evidence.NodeReadiness(node).LastTransitionTime.Time
		return only("", diagnosis.Found(diagnosis.CauseHealthy, "Ready for %s", evidence.Span(since, r.Now)))
	}
	found[0] = found[0].Try(next)
	return evidence.Report{Findings: found}
})

func nodeFaults(r *evidence.Reader, node *corev1.Node) []diagnosis.Finding {
	if evidence.NodeReadiness(node).Status == "" {
		return diagnosis.Found(diagnosis.CauseStarting, "it has yet to report its status").Alone()
	}
	if evidence.NodeDown(node) {
		// Its other conditions are then unknown or out of date.
		return r.WithStateOf(node, ending.NodeNotReady(node)).Alone()
	}
	var found []diagnosis.Finding
	for _, c := range node.Status.Conditions {
		cause := CauseNodePressure
		if slices.Contains(problems, c.Type) {
			cause = CauseNodeProblem
		} else if !slices.Contains(pressures, c.Type) {
			continue
		}
		if c.Status == corev1.ConditionTrue {
			age := evidence.Span(c.LastTransitionTime.Time, r.Now)
			found = append(found, diagnosis.Found(cause, "%s",
				text.Labelled("it has had "+string(c.Type)+" for "+age, errtext.Gist(c.Message))).
				Because(diagnosis.SourceNode, text.Labelled(string(c.Type)+"=True", c.Reason)))
		}
	}
	return found
}
