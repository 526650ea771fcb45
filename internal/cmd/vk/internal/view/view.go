// Package view holds the output that the commands which manage nodes share with those which serve them.
package view

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// NodeName is a node as -o name prints it, and as kubectl and these commands accept it.
func NodeName(ref client.Ref) string { return "node/" + ref.Name }

// PrintManifests prints YAML documents by default, and one object or a List with -o.
func PrintManifests(output *cli.Output, objects []*unstructured.Unstructured) error {
	manifests := cli.View[*unstructured.Unstructured]{Text: cli.WriteYAML}
	if len(objects) == 1 {
		return manifests.PrintOne(output, objects[0])
	}
	return manifests.PrintList(output, objects)
}
