package vnode

import (
	"strings"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// Object is a node, or one of the objects of the Deployment that serves it.
type Object struct {
	// Kind is the object's kind.
	Kind       string `json:"kind"`
	client.Ref `json:",inline"`
}

func (o Object) String() string { return strings.ToLower(o.Kind) + " " + o.Ref.String() }
