package kuberhealthy

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// The Kuberhealthy resources of both generations.
var (
	Jobs         = schema.GroupVersionResource{Group: "comcast.github.io", Version: "v1", Resource: "khjobs"}
	Checks       = Jobs.GroupVersion().WithResource("khchecks")
	States       = Jobs.GroupVersion().WithResource("khstates")
	HealthChecks = schema.GroupVersionResource{Group: "kuberhealthy.github.io", Version: "v2", Resource: "healthchecks"}

	definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
)

// InstallCRDs installs one generation's CRDs and waits until they are served. With an empty
// upstreamDir they are the sandbox's own; otherwise they are read from upstreamDir/v2 or /v3.
func InstallCRDs(ctx context.Context, config *rest.Config, generation Generation, upstreamDir string) error {
	crds, resources := ownCRDs(generation), []schema.GroupVersionResource{HealthChecks}
	if generation == V2 {
		resources = []schema.GroupVersionResource{Jobs, Checks, States}
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	if upstreamDir != "" {
		if crds, err = readCRDs(filepath.Join(upstreamDir, string(generation))); err != nil {
			return err
		}
	}
	for _, crd := range crds {
		options := metav1.ApplyOptions{FieldManager: "sandbox", Force: true}
		if _, err := client.Resource(definitions).Apply(ctx, crd.GetName(), crd, options); err != nil {
			return fmt.Errorf("installing CRD %s: %w", crd.GetName(), err)
		}
	}
	return waitUntilServed(ctx, config, client, resources)
}

func readCRDs(dir string) ([]*unstructured.Unstructured, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("reading Kuberhealthy's CRDs: %w", err)
	}
	var crds []*unstructured.Unstructured
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".yaml") {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		crd := &unstructured.Unstructured{}
		if err := yaml.Unmarshal(data, &crd.Object); err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
		delete(crd.Object, "status")
		crds = append(crds, crd)
	}
	if len(crds) == 0 {
		return nil, fmt.Errorf("%s holds no .yaml file with Kuberhealthy's CRDs", dir)
	}
	return crds, nil
}

func waitUntilServed(ctx context.Context, config *rest.Config, client dynamic.Interface, resources []schema.GroupVersionResource) error {
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	for _, resource := range resources {
		err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
			_, listErr := client.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
			_, discoveryErr := discoverer.ServerResourcesForGroupVersion(resource.GroupVersion().String())
			return listErr == nil && discoveryErr == nil, nil
		})
		if err != nil {
			return fmt.Errorf("waiting for %s to be served: %w", resource.Resource, err)
		}
	}
	return nil
}
