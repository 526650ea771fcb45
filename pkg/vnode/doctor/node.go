package doctor

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// What can be wrong with the node itself.
var (
	causeStaleLease = diagnosis.Declare(diagnosis.Declaration{
		ID: "stale-lease", Area: diagnosis.VirtualNodes, Verdict: diagnosis.Failing,
		Meaning: "Nothing serves the node: its lease has run out or was given up.",
		Fix:     "Serve it again, or remove it with `kubectl vk prune`.",
	})
	causeStrandedPods = diagnosis.Declare(diagnosis.Declaration{
		ID: "stranded-pods", Area: diagnosis.VirtualNodes, Verdict: diagnosis.Failing,
		Meaning: "Pods are bound to a node that nothing serves, whatever status they show.",
		Fix:     "Serve the node again, or remove it with `kubectl vk prune`.",
	})
)

func (r *nodeReport) checkHeartbeat() {
	n := r.node
	if !n.Stale(r.now) {
		return
	}
	silence := duration.HumanDuration(n.Silence(r.now))
	stale := diagnosis.Found(causeStaleLease,
		"the node has sent no heartbeat for %s: what serves it has stopped, or cannot reach the API server", silence)
	if n.Released() {
		stale = diagnosis.Found(causeStaleLease, "what served the node was stopped %s ago, and left the node in place",
			silence)
	}
	stale = stale.Becausef(diagnosis.SourceNode, "Ready is %s", cmp.Or(observed.ReadyCondition(n.Node).Status, "not reported"))
	if n.Lease != nil && !n.Released() {
		stale = stale.Becausef(diagnosis.SourceNode, "its lease lasts %s", n.LeaseDuration())
	}
	if by := n.Annotations[contract.ServedByAnnotation]; by != "" {
		stale = stale.Because(diagnosis.SourceNode, "last served by "+by)
	}
	prune := r.vk("prune", "--older-than", "0s").Changing().Noting("if it is gone for good")
	r.fail(r.adviseServing(stale).Try(prune))

	if stranded := observed.Unfinished(r.hosted); len(stranded) > 0 {
		r.fail(diagnosis.Found(causeStrandedPods,
			"nobody updates the status of %s on the node, or can finish deleting any", text.Count(len(stranded), "pod")).
			Citing(examples(stranded, func(pod *corev1.Pod) string { return "still shows " + podfacts.Status(pod) })...).
			Try(prune))
	}
}

// adviseServing adds the command that serves the node as before, but for the flags given as --NAME=VALUE.
func (r *nodeReport) adviseServing(f diagnosis.Finding, flags ...string) diagnosis.Finding {
	provider, words := r.node.Labels[contract.ProviderLabel], contract.Command(r.node.Node)
	switch {
	case provider == "" || r.node.Annotations[contract.ServingPodAnnotation] != "":
		return f.Try(r.vk("logs"))
	case r.servedByOutsideProgram():
		// A node must not choose the program that a pasted command runs.
		return f.Because(diagnosis.SourceNode, "its own program served it: "+text.Command(words...))
	case len(words) < len(runWords)+1:
		run := r.vk("run", append([]string{"--provider", provider}, flags...)...)
		return f.Try(run.Changing().Noting("add its earlier flags, which it did not record"))
	}
	name, earlier := words[len(runWords)], words[len(runWords)+1:]
	if !strings.HasPrefix(r.node.Name, name) || name == "" {
		name = r.node.Name
	}
	earlier = slices.DeleteFunc(earlier, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		replaced := slices.ContainsFunc(flags, func(given string) bool { return strings.HasPrefix(given, flag+"=") })
		return replaced || !contract.IsServingFlag(arg, provider)
	})
	args := slices.Concat([]string{"vk", "run", name, "--provider", provider}, earlier, flags)
	return f.Try(diagnosis.Kubectl("", args...).Changing())
}

var runWords = []string{"kubectl", "vk", "run"}

func (r *nodeReport) servedByOutsideProgram() bool {
	words := contract.Command(r.node.Node)
	return len(words) > 0 && words[0] != runWords[0]
}

func (r *nodeReport) checkState() {
	if ready := observed.ReadyCondition(r.node.Node); ready.Status != corev1.ConditionTrue {
		f := diagnosis.Found(diagnosis.CauseNodeNotReady,
			"the node is not ready: %s", cmp.Or(ready.Message, ready.Reason, "it gives no reason")).
			Becausef(diagnosis.SourceNode, "Ready is %s %s", cmp.Or(ready.Status, "not reported"), ready.Reason).
			Try(r.vk("logs"))
		if ready.Reason == contract.ReasonBackendDown && !r.servedByOutsideProgram() {
			check := diagnosis.Kubectl("", "vk", "providers", "check", r.node.Match.Provider)
			f = f.Try(check.Noting("with the node's settings"))
		}
		r.fail(f)
	}
	if r.node.Spec.Unschedulable {
		r.fail(diagnosis.Found(diagnosis.CauseNodeCordoned, "the node is cordoned, so it gets no new pods").
			Try(r.vk("uncordon").Changing()))
	}
}
