package model

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// ExplainWebhook names the usual reason why a write to a JobSet gets a 500.
func ExplainWebhook(ctx context.Context, c *client.Client, err error) error {
	if err == nil || !strings.Contains(err.Error(), "failed calling webhook") || !strings.Contains(err.Error(), "jobset.kb.io") {
		return err
	}
	who, check := "the JobSet controller", ControllerCommand
	if callsKueue(ctx, c, err.Error()) {
		who, check = "Kueue", kueue.KueuePods()
	}
	return fmt.Errorf("%s does not answer, so no JobSet can be written; check it with `%s`: %w", who, check, err)
}

var mutatingWebhooks = client.Kind[admissionv1.MutatingWebhookConfiguration]{
	Resource: admissionv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations"), ClusterScoped: true,
}

// callsKueue goes by the address in a failure, since Kueue's webhooks for JobSets have the names and
// paths of JobSet's own.
func callsKueue(ctx context.Context, c *client.Client, failure string) bool {
	if strings.Contains(failure, "kueue") {
		return true
	}
	configs, _ := client.List(ctx, c, mutatingWebhooks, client.Query{})
	for _, config := range configs {
		for _, hook := range config.Webhooks {
			ofKueue := slices.ContainsFunc(hook.Rules, func(rule admissionv1.RuleWithOperations) bool {
				return slices.Contains(rule.APIGroups, kueue.Group)
			})
			if ofKueue && strings.Contains(failure, originOf(hook.ClientConfig)) {
				return true
			}
		}
	}
	return false
}

// originOf is how the URLs of a webhook's server begin.
func originOf(config admissionv1.WebhookClientConfig) string {
	if service := config.Service; service != nil {
		return "https://" + service.Name + "." + service.Namespace + ".svc"
	}
	host, _, _ := strings.Cut(strings.TrimPrefix(ptr.Deref(config.URL, ""), "https://"), "/")
	return "https://" + host + "/"
}
