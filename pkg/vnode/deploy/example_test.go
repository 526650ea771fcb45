package deploy_test

import (
	"fmt"
	"log"

	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/deploy"
)

// The objects that serve a node from the cluster can be made without one, for a GitOps repository.
func ExampleServer_Manifests() {
	server := deploy.Server{
		Name: "edge", Namespace: "nodes", Provider: "nomad", Image: "registry.example.com/kubectl-trio:v1",
		Settings: map[string]string{"address": "https://nomad.example.com:4646"},
	}
	manifests, err := server.Manifests()
	if err != nil {
		log.Fatal(err)
	}
	for _, manifest := range manifests {
		fmt.Println(manifest.GetKind(), manifest.GetName())
	}
	// Output:
	// ClusterRole kubectl-trio:vk:edge
	// ServiceAccount vk-edge
	// ClusterRoleBinding kubectl-trio:vk:edge
	// ConfigMap vk-edge
	// Deployment vk-edge
}
