package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

var (
	crds    = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	jobSets = schema.GroupVersionResource{Group: "jobset.x-k8s.io", Version: "v1alpha2", Resource: "jobsets"}
)

// installJobSet installs the CRD and webhooks that come with the controller's module.
func (s *Sandbox) installJobSet(ctx context.Context) error {
	manifests, err := client.ReadManifests(client.ManifestOptions{Paths: []string{filepath.Dir(s.binaries["jobset"])}})
	if err != nil {
		return err
	}
	for _, manifest := range manifests {
		if manifest.Object.GetKind() == "CustomResourceDefinition" {
			err = s.installCRD(ctx, manifest.Object)
		} else {
			err = s.installWebhooks(ctx, manifest, "jobset-", s.jobSetWebhook)
		}
		if err != nil {
			return err
		}
	}
	return s.apiServer.WaitReady(ctx, func(ctx context.Context) error {
		_, err := s.Client.Dynamic.Resource(jobSets).List(ctx, metav1.ListOptions{})
		return err
	})
}

// installCRD installs the CRD as it is where it can. Kubernetes 1.30 rejects one of
// its CEL rules, unless the reserved word "namespace" is escaped in it.
func (s *Sandbox) installCRD(ctx context.Context, crd *unstructured.Unstructured) error {
	_, err := s.Client.Dynamic.Resource(crds).Create(ctx, crd, metav1.CreateOptions{})
	if !apierrors.IsInvalid(err) {
		return err
	}
	text, err := crd.MarshalJSON()
	if err != nil {
		return err
	}
	if err := crd.UnmarshalJSON(bytes.ReplaceAll(text, []byte("t.metadata.namespace)"), []byte("t.metadata.__namespace__)"))); err != nil {
		return err
	}
	_, err = s.Client.Dynamic.Resource(crds).Create(ctx, crd, metav1.CreateOptions{})
	return err
}

// jobSetWebhook narrows a pod webhook as JobSet's release does; the module's
// raw manifest covers every pod.
func (s *Sandbox) jobSetWebhook(hook webhook) bool {
	*hook.client = s.onLoopback(*hook.client, s.ports.webhook)
	if slices.Contains(hook.rules[0].Resources, "pods") {
		*hook.objects = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "jobset.sigs.k8s.io/jobset-name", Operator: metav1.LabelSelectorOpExists},
		}}
	}
	return true
}

const jobSetConfig = `apiVersion: config.jobset.x-k8s.io/v1alpha1
kind: Configuration
leaderElection: {leaderElect: false}
internalCertManagement: {enable: false}
webhook: {host: 127.0.0.1, port: %d, certDir: %q}
health: {healthProbeBindAddress: "127.0.0.1:%d"}
metrics: {bindAddress: "0"}
featureGates: {ElasticJobSet: %t, RestartJob: true, InPlaceRestart: true}
`

// StopJobSet kills the JobSet controller, and with it the webhooks.
func (s *Sandbox) StopJobSet() { s.jobSet.Kill() }

// RestartJobSet starts the JobSet controller afresh, and returns when its webhooks answer.
func (s *Sandbox) RestartJobSet(ctx context.Context, elastic bool) (err error) {
	s.StopJobSet()
	config := filepath.Join(s.Dir, "jobset.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, jobSetConfig, s.ports.webhook, s.pki, s.ports.jobSetHealth, elastic), 0o600); err != nil {
		return err
	}
	if s.jobSet, err = s.Run("jobset", s.binaries["jobset"], nil, "--config", config, "--zap-log-level=error"); err != nil {
		return err
	}
	probe := &unstructured.Unstructured{}
	probe.SetGroupVersionKind(jobSets.GroupVersion().WithKind("JobSet"))
	probe.SetName("probe")
	return s.jobSet.WaitReady(ctx, func(ctx context.Context) error {
		admitted, err := s.Client.Dynamic.Resource(jobSets).Namespace(metav1.NamespaceSystem).
			Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return err
		}
		if _, defaulted, _ := unstructured.NestedMap(admitted.Object, "spec", "successPolicy"); !defaulted {
			return errors.New("the webhook is not being called yet")
		}
		return nil
	})
}
