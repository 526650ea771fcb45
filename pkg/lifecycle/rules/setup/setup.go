// Package setup explains what comes before a pod's first container: volumes, devices, the sandbox
// and a virtual node's provider.
package setup

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// The causes of a pod whose volumes are ready, and that has no sandbox.
var (
	CauseSandboxNetworkFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "sandbox-network-failed", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
		Meaning: "The network plugin failed",
		Fix:     "Check its pod on the node, and its free addresses",
	})
	CauseSandboxCreateFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "sandbox-create-failed", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
		Meaning: "The runtime cannot create the sandbox",
		Fix:     "Check the runtime class and the runtime's log",
	})
	CauseDevicePrepareFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "device-prepare-failed", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
		Meaning: "The node cannot prepare the devices of the pod's resource claims",
		Fix:     "Check that the driver's plugin runs on the node, and read its log",
	})
)

// Explain is the rule for a pod that has no sandbox. The steps before it fail only in events, and
// an event counts only if the pod has not got further since.
func Explain(p *evidence.Subject) []diagnosis.Finding {
	if podfacts.Ended(p.Pod) || podfacts.Ready(p.Pod) || hasSandbox(p) {
		return nil
	}
	progress := p.Events.WithReason("Pulling", "Pulled", "Created", "Started").LastTime()
	current := p.Events.After(progress)
	// The kubelet mounts volumes before it prepares devices and makes the sandbox.
	mounted := current.WithReason("FailedCreatePodSandBox", "FailedPrepareDynamicResources").LastTime()
	if found := volumeFailures(p, current.After(mounted)); found != nil {
		return found
	}
	if e, ok := current.Where(stopsSandbox).Newest(); ok {
		if first, ok := beforeRetry(current, e); ok {
			return sandboxFailure(p, first).Adding("; then ", sandboxWrapper.ReplaceAllString(e.Message, "")).
				Citing(first.Evidence(), e.Evidence()).Alone()
		}
		return sandboxFailure(p, e).Citing(e.Evidence()).Alone()
	}
	if f, ok := changingOwnership(p, current); ok {
		return f.Alone()
	}
	if progress.IsZero() {
		if found := unattachedVolumes(p); found != nil {
			return found
		}
	}
	return virtualSetup(p)
}

func hasSandbox(p *evidence.Subject) bool {
	all := p.Containers()
	// A container that runs, or that complains of its image or configuration, has one.
	if slices.ContainsFunc(all, func(c evidence.Container) bool {
		complains := c.State.Waiting != nil && !c.Queued() && c.State.Waiting.Reason != "CrashLoopBackOff"
		return c.State.Running != nil || complains
	}) {
		return true
	}
	// After a node's reboot the containers show their old exits while the sandbox cannot be made.
	status := podfacts.Condition(p.Pod, corev1.PodReadyToStartContainers).Status
	return status == corev1.ConditionTrue ||
		status == "" && slices.ContainsFunc(all, func(c evidence.Container) bool { return !c.Queued() })
}

func stopsSandbox(e evidence.Event) bool {
	switch e.Reason {
	case "FailedCreatePodSandBox", "NetworkNotReady", "FailedCreatePodContainer", "FailedPodSandBoxStatus",
		"FailedPrepareDynamicResources":
		return true
	}
	return e.Reason == "Failed" && strings.Contains(e.Message, "pod data directories")
}

// beforeRetry finds the failed attempt whose sandbox still holds the name that the last one asked for.
func beforeRetry(events evidence.Events, last evidence.Event) (evidence.Event, bool) {
	nameTaken := func(e evidence.Event) bool { return errtext.Mentions(e.Message, "is reserved") }
	if !nameTaken(last) {
		return evidence.Event{}, false
	}
	return events.WithReason(last.Reason).Except(nameTaken).Newest()
}

var (
	// sandboxWrapper is what the kubelet and the runtime put before the error.
	sandboxWrapper = regexp.MustCompile(`^(?:(?i:failed (?:to )?create pod sandbox|` +
		`failed to prepare dynamic resources|network is not ready): |` +
		`rpc error: code = \w+ desc = |failed to (?:setup|create pod) network (?:for )?sandbox \S+: |` +
		`error adding pod \S+ to CNI network "[^"]*": )+`)
	networkPhrases = []string{"setup network", "set up network", "pod network", "network plugin", "networkPlugin", "CNI "}
	// nodeFaults mark a failed sandbox as the node's fault. Others can be the pod's, such as a bad sysctl.
	nodeFaults = []string{"sandbox image", "no space left", "cannot allocate memory", "no runtime for",
		"deadline exceeded"}
)

func sandboxFailure(p *evidence.Subject, e evidence.Event) diagnosis.Finding {
	node, detail := p.Spec.NodeName, sandboxWrapper.ReplaceAllString(e.Message, "")
	switch {
	case e.Reason == "FailedPrepareDynamicResources":
		return diagnosis.Found(CauseDevicePrepareFailed, "node %s cannot prepare the pod's devices", node).Saying(detail).
			Try(p.Kubectl("get", "resourceclaims"), evidence.PodsOnNode(node))
	case e.Reason == "NetworkNotReady" || errtext.Mentions(e.Message, networkPhrases...):
		f := diagnosis.Found(CauseSandboxNetworkFailed, "node %s cannot set up the pod's network", node).Saying(detail).
			Try(diagnosis.Kubectl("kube-system", "get", "pods", "--field-selector", "spec.nodeName="+node))
		if p.Annotations["k8s.v1.cni.cncf.io/networks"] != "" {
			return f // it may be a network that only this pod asks for
		}
		return roots.InNode(p, f)
	}
	f := diagnosis.Found(CauseSandboxCreateFailed, "node %s cannot create the pod's sandbox", node).Saying(detail)
	if errtext.Mentions(detail, nodeFaults...) {
		f = roots.InNode(p, f)
	}
	if class := ptr.Deref(p.Spec.RuntimeClassName, ""); class != "" {
		return f.Try(diagnosis.Kubectl("", "get", "runtimeclass", class, "-o", "yaml"))
	}
	return f.Try(p.NodeLogCommand())
}
