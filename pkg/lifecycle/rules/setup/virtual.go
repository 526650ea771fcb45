package setup

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes of a pod on a virtual node.
var (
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
	node, status := p.Spec.NodeName, &p.Status
	var f diagnosis.Finding
	switch {
	case status.Reason == "ProviderFailed" && (status.Phase == corev1.PodPending || status.Phase == corev1.PodFailed):
		f = diagnosis.Found(CauseProviderFailed, "the provider of node %s could not run the pod", node).
			Saying(status.Message).
			Becausef(diagnosis.SourceStatus, "ProviderFailed; phase %s", status.Phase).
			Try(p.VKCommand("logs"), p.VKCommand("doctor"))
		if status.Phase == corev1.PodFailed && p.Spec.RestartPolicy == corev1.RestartPolicyNever {
			f = f.Because(diagnosis.SourceSpec,
				"with restartPolicy Never it is not tried again, even if the fault has passed")
		}
	case status.Reason == "ProviderRefused":
		f = diagnosis.Found(CauseProviderRefused, "node %s refused the pod", node).
			Saying(errtext.After(status.Message, "Pod was rejected: ")).
			Becausef(diagnosis.SourceStatus, "ProviderRefused; phase %s", status.Phase).Try(p.VKCommand("describe"))
	case status.Reason == "NotFound" && status.Phase == corev1.PodFailed:
		f = diagnosis.Found(CauseProviderLostPod, "the provider of node %s no longer has the pod", node).
			Because(diagnosis.SourceStatus, text.Labelled(status.Reason, status.Message)).Try(p.VKCommand("logs"))
	default:
		return nil
	}
	return f.Alone()
}

// providerEvents are those by which the virtual-kubelet library reports a pod that it cannot hand over.
var providerEvents = []struct {
	cause   diagnosis.Cause
	reasons []string
}{
	{CauseEnvSourceMissing, []string{"MandatorySecretNotFound", "MandatoryConfigMapNotFound"}},
	{CauseEnvKeyMissing, []string{"MandatorySecretKeyNotFound", "MandatoryConfigMapKeyNotFound"}},
	{CauseProviderFailed, []string{"FailedToReadMandatorySecret", "FailedToReadMandatoryConfigMap",
		"ProviderCreateFailed"}},
}

// virtualSetup explains a pod that a virtual node has not handed to its provider. Such a pod has
// no container statuses, and sometimes no event either.
func virtualSetup(p *evidence.Subject) []diagnosis.Finding {
	if len(p.Status.ContainerStatuses) > 0 {
		return nil
	}
	created := p.Events.WithReason("ProviderCreateSuccess")
	for _, known := range providerEvents {
		e, ok := p.Events.WithReason(known.reasons...).Newest()
		if !ok || len(created.Since(e.Last)) > 0 {
			continue
		}
		f := diagnosis.Found(known.cause, "node %s cannot start the pod", p.Spec.NodeName).Saying(e.Message).
			Citing(e.Evidence())
		if source, ok := sourceMissingIn(p, e.Message); ok {
			return lacking(p, f, source).Alone()
		}
		if known.cause == CauseProviderFailed {
			return f.Try(p.VKCommand("logs")).Alone()
		}
		return f.Try(p.Kubectl("get", "secrets,configmaps")).Alone()
	}
	reported := len(created) > 0 || p.Status.Reason != ""
	if reported || !p.OnVirtualNode() || p.Now.Sub(p.BoundAt()) < evidence.PickupAllowance {
		return nil
	}
	return unsupportedField(p)
}

func unsupportedField(p *evidence.Subject) []diagnosis.Finding {
	unsupported := []string{"status.podIP", "status.podIPs", "status.hostIP", "status.hostIPs"}
	for _, c := range p.Containers() {
		for _, env := range c.Spec.Env {
			from := env.ValueFrom
			if from == nil || from.FieldRef == nil || !slices.Contains(unsupported, from.FieldRef.FieldPath) {
				continue
			}
			return diagnosis.Found(CauseProviderUnsupportedField,
				"variable %s reads %s, which virtual node %s probably cannot supply",
				env.Name, from.FieldRef.FieldPath, p.Spec.NodeName).In(c.Name).
				Becausef(diagnosis.SourceStatus, "no status for %s; only the node's log reports an unsupported fieldPath",
					evidence.Span(p.BoundAt(), p.Now)).Try(p.VKCommand("logs")).Alone()
		}
	}
	return nil
}
