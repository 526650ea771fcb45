package ending

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// The causes of a pod that its node stopped.
var (
	CauseDeadlineExceeded = diagnosis.Declare(diagnosis.Declaration{
		ID: "deadline-exceeded", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The pod or Job outlived `activeDeadlineSeconds`",
		Fix:     "Raise it, or see `timeline` for where the time went",
	})
	CauseEvictedStorageLimit = diagnosis.Declare(diagnosis.Declaration{
		ID: "evicted-storage-limit", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "It wrote more than its ephemeral storage or `emptyDir` limit",
		Fix:     "Raise the limit, or use a volume",
	})
	CauseEvictedNodePressure = diagnosis.Declare(diagnosis.Declaration{
		ID: "evicted-node-pressure", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The node ran short and evicted it",
		Fix:     "Request what it uses",
	})
	CauseNodeShutdown = diagnosis.Declare(diagnosis.Declaration{
		ID: "node-shutdown", Area: diagnosis.Stopping, Verdict: diagnosis.Failing, Final: true,
		Meaning: "Its node shut down",
		Fix:     "Replace the pod",
	})
)

// stopReason returns why the node, or the garbage collector in its place, ended the pod.
func stopReason(p *evidence.Subject) (source diagnosis.Source, reason, message string) {
	c := podfacts.Condition(p.Pod, corev1.DisruptionTarget)
	if p.Status.Reason != "" {
		return diagnosis.SourceStatus, p.Status.Reason, p.Status.Message
	}
	stopped := c.Reason == corev1.PodReasonTerminationByKubelet || c.Reason == "DeletionByPodGC"
	if stopped && c.Status == corev1.ConditionTrue {
		return diagnosis.SourceStatus, c.Reason, c.Message
	}
	// An evicted process that exits 0 leaves the pod Succeeded, and only the event tells.
	e, evicted := p.Events.WithReason("Evicted").Newest()
	if evicted && podfacts.Ended(p.Pod) && !announcesEviction(e) {
		return diagnosis.SourceEvent, e.Reason, e.Message
	}
	return "", "", ""
}

// StoppedByNode explains evictions, deadlines and shutdowns, whose exit codes mean nothing.
func StoppedByNode(p *evidence.Subject) []diagnosis.Finding {
	source, reason, message := stopReason(p)
	node := p.Spec.NodeName
	evicted := reason == "Evicted" || reason == corev1.PodReasonTerminationByKubelet
	var f diagnosis.Finding
	switch {
	case reason == "DeletionByPodGC":
		f = diagnosis.Found(diagnosis.CauseNodeGone, "node %s was removed while the pod was on it", node).Try(getNodes)
		f = roots.In(f, evidence.NodeKey(node), "node %s was removed", node)
	case reason == "DeadlineExceeded":
		f = diagnosis.Found(CauseDeadlineExceeded, "stopped after its activeDeadlineSeconds")
		if seconds := p.Spec.ActiveDeadlineSeconds; seconds != nil {
			f = f.Adding(" of ", fmt.Sprint(*seconds))
		}
		f = f.Saying(reason).Try(p.OnPod("vk", "pod", "timeline", p.Name))
	case reason == "NodeShutdown", reason == "Shutdown", reason != "" && errtext.Mentions(message, "node shutdown"):
		f = diagnosis.Found(CauseNodeShutdown, "stopped because node %s shut down", node).
			Saying(trimSentence(strings.TrimPrefix(message, "Pod was rejected: "))).Try(p.DescribeNode())
		f = roots.In(f, evidence.NodeKey(node), "node %s shut down", node)
	case evicted && errtext.Mentions(message, "ephemeral local storage usage exceeds", "Usage of EmptyDir volume",
		"local ephemeral storage limit"):
		return diagnosis.Found(CauseEvictedStorageLimit, "evicted for using more storage than it may").
			Saying(trimSentence(message)).
			Becausef(source, "Evicted; phase %s", p.Status.Phase).Try(p.ShowField(".spec.containers[*].resources")).Alone()
	case evicted:
		first, _, _ := strings.Cut(message, ". ")
		f = diagnosis.Found(CauseEvictedNodePressure, "evicted by node %s", node).Saying(trimSentence(message)).
			Try(p.DescribeNode())
		f = roots.In(f, evidence.NodeKey(node), "node %s evicted pods: %s", node, trimSentence(first))
	default:
		return nil
	}
	return f.Because(source, text.Labelled(reason, message)).Alone()
}

var getNodes = diagnosis.Kubectl("", "get", "nodes")

// StoppedServer is the rule for a pod that was meant to run for ever. Its phase is Succeeded if it
// exits 0 when its node stops it, and only an event, which expires, says why.
func StoppedServer(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase != corev1.PodSucceeded || p.Spec.RestartPolicy != corev1.RestartPolicyAlways || !p.Gone.IsZero() {
		return nil
	}
	// A container's own restartPolicy may let it finish.
	endless := func(c evidence.Container) bool { return c.Role == evidence.RoleMain && c.RestartsOnSuccess(p.Pod) }
	if !slices.ContainsFunc(p.Containers(), endless) {
		return nil
	}
	const summary = "it exited 0, but with restartPolicy Always only its node can have ended it, and no event says why"
	return diagnosis.Found(diagnosis.CauseUnknown, summary).Try(p.DescribeNode(), p.NodeLogCommand()).Alone()
}
