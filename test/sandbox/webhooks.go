package sandbox

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// webhook points at the fields that mutating and validating webhooks share.
type webhook struct {
	rules               []admissionv1.RuleWithOperations
	client              *admissionv1.WebhookClientConfig
	namespaces, objects **metav1.LabelSelector
}

// installWebhooks creates a configuration with the webhooks that adapt keeps. The prefix is
// needed because every project's raw manifest gives its configurations the same two names.
func (s *Sandbox) installWebhooks(ctx context.Context, manifest client.Manifest, prefix string, adapt func(webhook) bool) error {
	admission := s.Client.Kube.AdmissionregistrationV1()
	meta := metav1.ObjectMeta{Name: prefix + manifest.Object.GetName()}
	if manifest.Object.GetKind() == "MutatingWebhookConfiguration" {
		var shipped admissionv1.MutatingWebhookConfiguration
		if err := manifest.Decode(&shipped); err != nil {
			return err
		}
		config := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: meta}
		for _, hook := range shipped.Webhooks {
			if adapt(webhook{hook.Rules, &hook.ClientConfig, &hook.NamespaceSelector, &hook.ObjectSelector}) {
				config.Webhooks = append(config.Webhooks, hook)
			}
		}
		_, err := admission.MutatingWebhookConfigurations().Create(ctx, config, metav1.CreateOptions{})
		return err
	}
	var shipped admissionv1.ValidatingWebhookConfiguration
	if err := manifest.Decode(&shipped); err != nil {
		return err
	}
	config := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: meta}
	for _, hook := range shipped.Webhooks {
		if adapt(webhook{hook.Rules, &hook.ClientConfig, &hook.NamespaceSelector, &hook.ObjectSelector}) {
			config.Webhooks = append(config.Webhooks, hook)
		}
	}
	_, err := admission.ValidatingWebhookConfigurations().Create(ctx, config, metav1.CreateOptions{})
	return err
}

func (s *Sandbox) onLoopback(inCluster admissionv1.WebhookClientConfig, port int) admissionv1.WebhookClientConfig {
	return admissionv1.WebhookClientConfig{URL: new(loopbackURL(port) + *inCluster.Service.Path), CABundle: s.Config.CAData}
}
