package lifecycle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/vendors"
)

func (p *subject) onVirtualNode() bool { return providerOf(p.node) != "" }

// providerOf is empty for a node that is not virtual.
func providerOf(node *corev1.Node) string {
	if node == nil {
		return ""
	}
	match, _ := vendors.Recognize(node)
	return match.Provider
}

// providerFailure reads the reasons that the virtual-kubelet library sets.
func providerFailure(p *subject) []Finding {
	logs := kubectl("", "vk", "logs", p.Spec.NodeName)
	switch {
	case p.Status.Reason == "ProviderFailed" && (p.Status.Phase == corev1.PodPending || p.Status.Phase == corev1.PodFailed):
		f := newFinding(CauseProviderFailed, "the provider of node %s could not run the pod: %s", p.Spec.NodeName, p.Status.Message).
			becausef(SourceStatus, "ProviderFailed; phase %s", p.Status.Phase)
		if p.Status.Phase == corev1.PodFailed && p.Spec.RestartPolicy == corev1.RestartPolicyNever {
			f = f.because(SourceSpec, "with restartPolicy Never it is not tried again, even if the fault has passed")
		}
		return one(f.try(logs, kubectl("", "vk", "doctor", p.Spec.NodeName)))
	case p.Status.Reason == "ProviderRefused":
		return one(newFinding(CauseProviderRefused, "node %s refused the pod: %s", p.Spec.NodeName, after(p.Status.Message, "Pod was rejected: ")).
			becausef(SourceStatus, "ProviderRefused; phase %s", p.Status.Phase).try(kubectl("", "vk", "describe", p.Spec.NodeName)))
	case p.Status.Reason == "NotFound" && p.Status.Phase == corev1.PodFailed:
		return one(newFinding(CauseProviderLostPod, "the provider of node %s no longer has the pod", p.Spec.NodeName).
			because(SourceStatus, labelled(p.Status.Reason, p.Status.Message)).try(logs))
	}
	return nil
}

// virtualSetup explains a pod that a virtual node has not handed to its provider. Such a pod has
// no container statuses, and sometimes no event either.
func virtualSetup(p *subject) []Finding {
	if len(p.Status.ContainerStatuses) > 0 {
		return nil
	}
	for _, known := range []struct {
		cause   Cause
		reasons []string
	}{
		{CauseEnvSourceMissing, []string{"MandatorySecretNotFound", "MandatoryConfigMapNotFound"}},
		{CauseEnvKeyMissing, []string{"MandatorySecretKeyNotFound", "MandatoryConfigMapKeyNotFound"}},
		{CauseProviderFailed, []string{"FailedToReadMandatorySecret", "FailedToReadMandatoryConfigMap", "ProviderCreateFailed"}},
	} {
		if e, ok := p.events.reason(known.reasons...).newest(); ok && len(p.events.reason("ProviderCreateSuccess").since(e.last)) == 0 {
			next := p.kubectl("get", "secrets,configmaps")
			if known.cause == CauseProviderFailed {
				next = kubectl("", "vk", "logs", p.Spec.NodeName)
			}
			return one(newFinding(known.cause, "node %s cannot start the pod: %s", p.Spec.NodeName, e.message).citing(e).try(next))
		}
	}
	if !p.onVirtualNode() || p.now.Sub(p.boundAt()) < pickupAllowance || len(p.events.reason("ProviderCreateSuccess")) > 0 {
		return nil
	}
	unsupported := []string{"status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs"}
	for _, c := range containersOf(p.Pod) {
		for _, env := range c.spec.Env {
			if from := env.ValueFrom; from != nil && from.FieldRef != nil && slices.Contains(unsupported, from.FieldRef.FieldPath) {
				return one(newFinding(CauseProviderUnsupportedField, "variable %s reads %s, which virtual node %s probably cannot supply",
					env.Name, from.FieldRef.FieldPath, p.Spec.NodeName).in(c.Name).
					becausef(SourceStatus, "no status for %s; only the node's log reports an unsupported fieldPath", span(p.boundAt(), p.now)).
					try(kubectl("", "vk", "logs", p.Spec.NodeName)))
			}
		}
	}
	return nil
}
