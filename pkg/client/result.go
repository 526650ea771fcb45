package client

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// APIVersion is the apiVersion of every result that the plugins print.
const APIVersion = "kubectl-trio.io/v1"

// TypeMeta is the apiVersion and kind of a result.
func TypeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: APIVersion, Kind: kind}
}

// Ref identifies one object for its whole life. It is the metadata of a result.
type Ref struct {
	// Name is the name of the object.
	Name string `json:"name"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
	// UID tells the object from an earlier or later one of the same name.
	UID types.UID `json:"uid,omitempty"`
}

// RefOf identifies obj.
func RefOf(obj metav1.Object) Ref {
	return Ref{Name: obj.GetName(), Namespace: obj.GetNamespace(), UID: obj.GetUID()}
}

// String is "namespace/name", or the name of a cluster-scoped object.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}
