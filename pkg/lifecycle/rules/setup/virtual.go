package setup

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes that the rules in this file find.
var (
	CauseEnvSourceMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "env-source-missing", Area: diagnosis.Containers, Verdict: diagnosis.Failing,
		Meaning: "A variable's Secret or ConfigMap does not exist",
		Fix:     "Create it, or mark it `optional`",
	})
	CauseEnvKeyMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "env-key-missing", Area: diagnosis.Containers, Verdict: diagnosis.Failing, Final: true,
		Meaning: "It exists but lacks the key",
		Fix:     "Add the key, or correct its name",
	})
	CauseProviderFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "provider-failed", Area: diagnosis.Providers, Verdict: diagnosis.Failing,
		Meaning: "The provider could not create the pod",
		Fix:     "`kubectl vk logs NODE`",
	})
	CauseProviderRefused = diagnosis.Declare(diagnosis.Declaration{
		ID: "provider-refused", Area: diagnosis.Providers, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The provider cannot honour a field of the pod",
		Fix:     "Drop the field, or use another node",
	})
	CauseProviderLostPod = diagnosis.Declare(diagnosis.Declaration{
		ID: "provider-lost-pod", Area: diagnosis.Providers, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The provider no longer has the pod",
		Fix:     "Replace the pod",
	})
	CauseProviderUnsupportedField = diagnosis.Declare(diagnosis.Declaration{
		ID: "provider-unsupported-field", Area: diagnosis.Providers, Verdict: diagnosis.Failing, Final: true,
		Meaning: "Inferred: a variable reads a pod or host address, which the node cannot supply",
		Fix:     "Drop the variable",
	})
)

// ProviderFailure reads the reasons that the virtual-kubelet library sets.
func ProviderFailure(p *evidence.Subject) []diagnosis.Finding {
	logs := diagnosis.Kubectl("", "vk", "logs", p.Spec.NodeName)
	switch {
	case p.Status.Reason == "ProviderFailed" && (p.Status.Phase == corev1.PodPending || p.Status.Phase == corev1.PodFailed):
		f := diagnosis.Found(CauseProviderFailed, "the provider of node %s could not run the pod: %s", p.Spec.NodeName, p.Status.Message).
			Becausef(diagnosis.SourceStatus, "ProviderFailed; phase %s", p.Status.Phase)
		if p.Status.Phase == corev1.PodFailed && p.Spec.RestartPolicy == corev1.RestartPolicyNever {
			f = f.Because(diagnosis.SourceSpec, "with restartPolicy Never it is not tried again, even if the fault has passed")
		}
		return f.Try(logs, diagnosis.Kubectl("", "vk", "doctor", p.Spec.NodeName)).Alone()
	case p.Status.Reason == "ProviderRefused":
		return diagnosis.Found(CauseProviderRefused, "node %s refused the pod: %s", p.Spec.NodeName, errtext.After(p.Status.Message, "Pod was rejected: ")).
			Becausef(diagnosis.SourceStatus, "ProviderRefused; phase %s", p.Status.Phase).Try(diagnosis.Kubectl("", "vk", "describe", p.Spec.NodeName)).Alone()
	case p.Status.Reason == "NotFound" && p.Status.Phase == corev1.PodFailed:
		return diagnosis.Found(CauseProviderLostPod, "the provider of node %s no longer has the pod", p.Spec.NodeName).
			Because(diagnosis.SourceStatus, text.Labelled(p.Status.Reason, p.Status.Message)).Try(logs).Alone()
	}
	return nil
}

// virtualSetup explains a pod that a virtual node has not handed to its provider. Such a pod has
// no container statuses, and sometimes no event either.
func virtualSetup(p *evidence.Subject) []diagnosis.Finding {
	if len(p.Status.ContainerStatuses) > 0 {
		return nil
	}
	for _, known := range []struct {
		cause   diagnosis.Cause
		reasons []string
	}{
		{CauseEnvSourceMissing, []string{"MandatorySecretNotFound", "MandatoryConfigMapNotFound"}},
		{CauseEnvKeyMissing, []string{"MandatorySecretKeyNotFound", "MandatoryConfigMapKeyNotFound"}},
		{CauseProviderFailed, []string{"FailedToReadMandatorySecret", "FailedToReadMandatoryConfigMap", "ProviderCreateFailed"}},
	} {
		if e, ok := p.Events.WithReason(known.reasons...).Newest(); ok && len(p.Events.WithReason("ProviderCreateSuccess").Since(e.Last)) == 0 {
			next := p.Kubectl("get", "secrets,configmaps")
			if known.cause == CauseProviderFailed {
				next = diagnosis.Kubectl("", "vk", "logs", p.Spec.NodeName)
			}
			return diagnosis.Found(known.cause, "node %s cannot start the pod: %s", p.Spec.NodeName, e.Message).Citing(e.Evidence()).Try(next).Alone()
		}
	}
	if !p.OnVirtualNode() || p.Now.Sub(p.BoundAt()) < evidence.PickupAllowance || len(p.Events.WithReason("ProviderCreateSuccess")) > 0 {
		return nil
	}
	unsupported := []string{"status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs"}
	for _, c := range evidence.ContainersOf(p.Pod) {
		for _, env := range c.Spec.Env {
			if from := env.ValueFrom; from != nil && from.FieldRef != nil && slices.Contains(unsupported, from.FieldRef.FieldPath) {
				return diagnosis.Found(CauseProviderUnsupportedField, "variable %s reads %s, which virtual node %s probably cannot supply",
					env.Name, from.FieldRef.FieldPath, p.Spec.NodeName).In(c.Name).
					Becausef(diagnosis.SourceStatus, "no status for %s; only the node's log reports an unsupported fieldPath", evidence.Span(p.BoundAt(), p.Now)).
					Try(diagnosis.Kubectl("", "vk", "logs", p.Spec.NodeName)).Alone()
			}
		}
	}
	return nil
}
