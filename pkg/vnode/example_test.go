package vnode_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
)

// The objects that serve a node from the cluster can be made without one, for a GitOps repository.
func ExampleServer_Manifests() {
	server := vnode.Server{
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

func ExampleDoctor() {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	c, err := client.New(config, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	diagnoses, err := vnode.Doctor(context.Background(), c, vnode.DoctorOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range diagnoses {
		fmt.Println(d.Metadata.Name, d.Verdict, d.Findings[0].Summary)
	}
}
