package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/programs"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// KueueLabel, with the value "true", puts a namespace under Kueue. Its controllers and webhooks
// leave all others alone, so that starting or stopping it disturbs no other test.
const KueueLabel = "kubectl-trio.io/kueue"

// KueueOptions are the settings of Kueue that tests vary.
type KueueOptions struct {
	// ManageAll sets manageJobsWithoutQueueName.
	ManageAll bool
	// NoElasticJobs turns the gate ElasticJobsViaWorkloadSlices off.
	NoElasticJobs bool
	// PodsReadyTimeout turns waitForPodsReady on. An evicted Workload then stays out for an hour.
	PodsReadyTimeout time.Duration
}

type kueue struct {
	program string
	port    int
	process *process.Process
}

// StopKueue kills Kueue, and with it the webhooks.
func (s *Sandbox) StopKueue() { s.kueue.process.Kill() }

// RestartKueue starts Kueue afresh, installing it on the first call, and returns when it works.
func (s *Sandbox) RestartKueue(ctx context.Context, opts KueueOptions) (err error) {
	s.StopKueue()
	if s.kueue.program == "" {
		if err := s.installKueue(ctx); err != nil {
			return fmt.Errorf("installing Kueue: %w", err)
		}
	}
	config := filepath.Join(s.Dir, "kueue.yaml")
	if err := os.WriteFile(config, s.kueueConfig(opts), 0o600); err != nil {
		return err
	}
	if s.kueue.process, err = s.Run("kueue", s.kueue.program, nil, "--config", config); err != nil {
		return err
	}
	return s.awaitKueue(ctx)
}

func (s *Sandbox) kueueConfig(opts KueueOptions) []byte {
	config := fmt.Appendf(nil, `apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
namespace: kube-system
leaderElection: {leaderElect: false}
internalCertManagement: {enable: false}
webhook: {host: 127.0.0.1, port: %d, certDir: %q}
health: {healthProbeBindAddress: "0"}
metrics: {bindAddress: "0"}
integrations: {frameworks: [batch/job, jobset.x-k8s.io/jobset, pod]}
manageJobsWithoutQueueName: %t
managedJobsNamespaceSelector:
  matchLabels: {%s: "true"}
featureGates: {MultiKueue: false, TopologyAwareScheduling: false, ElasticJobsViaWorkloadSlices: %t}
`, s.kueue.port, s.pki, opts.ManageAll, KueueLabel, !opts.NoElasticJobs)
	if opts.PodsReadyTimeout > 0 {
		config = fmt.Appendf(config, "waitForPodsReady: {timeout: %s, requeuingStrategy: {backoffBaseSeconds: 3600}}\n",
			opts.PodsReadyTimeout)
	}
	return config
}

func kueueResource(name string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "kueue.x-k8s.io", Version: "v1beta2", Resource: name}
}

func (s *Sandbox) installKueue(ctx context.Context) error {
	program, err := programs.Kueue.Path(ctx)
	if err != nil {
		return err
	}
	if s.kueue.port, err = process.FreePort(); err != nil {
		return err
	}
	manifests, err := client.ReadManifests(client.ManifestOptions{Paths: []string{filepath.Dir(program)}, Recursive: true})
	if err != nil {
		return err
	}
	installed := 0
	for _, manifest := range manifests {
		if manifest.Object.GetKind() == "CustomResourceDefinition" {
			installed++
			err = s.installKueueCRD(ctx, manifest.Object)
		} else {
			err = s.installWebhooks(ctx, manifest, "kueue-", s.kueueWebhook)
		}
		if err != nil {
			return err
		}
	}
	s.kueue.program = program
	return s.awaitDiscovery(ctx, installed)
}

// installKueueCRD keeps only the stored version, since no webhook converts to the others.
func (s *Sandbox) installKueueCRD(ctx context.Context, crd *unstructured.Unstructured) error {
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	versions = slices.DeleteFunc(versions, func(version any) bool { return version.(map[string]any)["storage"] != true })
	if err := unstructured.SetNestedSlice(crd.Object, versions, "spec", "versions"); err != nil {
		return err
	}
	return s.installCRD(ctx, crd)
}

// awaitDiscovery returns when discovery lists so many of Kueue's resources. It lags behind their
// being served, and Kueue exits on a kind that it does not find there.
func (s *Sandbox) awaitDiscovery(ctx context.Context, count int) error {
	return s.apiServer.WaitReady(ctx, func(context.Context) error {
		_, lists, err := s.Client.Kube.Discovery().ServerGroupsAndResources()
		listed := 0
		for _, list := range lists {
			for _, resource := range list.APIResources {
				if strings.HasPrefix(list.GroupVersion, "kueue.x-k8s.io/") && !strings.Contains(resource.Name, "/") {
					listed++
				}
			}
		}
		if listed < count {
			return errors.Join(fmt.Errorf("discovery lists %d of Kueue's %d resources", listed, count), err)
		}
		return nil
	})
}

// kueueWebhook keeps the webhooks that the program serves.
func (s *Sandbox) kueueWebhook(hook webhook) bool {
	*hook.client = s.onLoopback(*hook.client, s.kueue.port)
	*hook.namespaces = &metav1.LabelSelector{MatchLabels: map[string]string{KueueLabel: "true"}}
	rule := hook.rules[0]
	return rule.APIGroups[0] == "kueue.x-k8s.io" || slices.Contains([]string{"jobs", "jobsets", "pods"}, rule.Resources[0])
}

// awaitKueue returns when a ClusterQueue has passed the webhooks and been given a status.
func (s *Sandbox) awaitKueue(ctx context.Context) error {
	queues := s.Client.Dynamic.Resource(kueueResource("clusterqueues"))
	probe := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{}}}
	probe.SetGroupVersionKind(kueueResource("").GroupVersion().WithKind("ClusterQueue"))
	probe.SetName(client.GenerateName("probe-"))
	err := s.kueue.process.WaitReady(ctx, func(ctx context.Context) error {
		stored, err := queues.Apply(ctx, probe.GetName(), probe, metav1.ApplyOptions{FieldManager: "sandbox"})
		if err == nil && stored.Object["status"] == nil {
			err = errors.New("no controller has acted yet")
		}
		return err
	})
	if err != nil {
		return err
	}
	return queues.Delete(ctx, probe.GetName(), metav1.DeleteOptions{})
}
