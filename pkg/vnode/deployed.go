package vnode

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// The marks that Create puts on each of its objects, by which Delete knows them.
const (
	deploymentLabel     = "kubectl-trio.io/node"
	formatAnnotation    = "kubectl-trio.io/format"
	namespaceAnnotation = "kubectl-trio.io/namespace"
	countAnnotation     = "kubectl-trio.io/count"
	format              = 1
	// maxCount is far above what one process serves, and keeps a damaged annotation from filling memory.
	maxCount = 50000
)

type anyKind = client.Kind[metav1.PartialObjectMetadata]

// serverKinds are the kinds of a server's objects, by name.
var serverKinds = map[string]anyKind{
	"ClusterRole":        {Resource: rbacv1.SchemeGroupVersion.WithResource("clusterroles"), ClusterScoped: true},
	"ClusterRoleBinding": {Resource: rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"), ClusterScoped: true},
	"Role":               {Resource: rbacv1.SchemeGroupVersion.WithResource("roles")},
	"RoleBinding":        {Resource: rbacv1.SchemeGroupVersion.WithResource("rolebindings")},
	"ServiceAccount":     {Resource: corev1.SchemeGroupVersion.WithResource("serviceaccounts")},
	"ConfigMap":          client.As[metav1.PartialObjectMetadata](client.ConfigMaps),
	"Deployment":         client.As[metav1.PartialObjectMetadata](client.Deployments),
}

// Object is one of the objects of a Server.
type Object struct {
	// Kind is the object's kind.
	Kind       string `json:"kind"`
	client.Ref `json:",inline"`
}

func (o Object) String() string { return strings.ToLower(o.Kind) + " " + o.Ref.String() }

func localName(node string) string  { return "vk-" + node }
func globalName(node string) string { return "kubectl-trio:vk:" + node }

// ServerQuery selects the Deployment, pods and other objects that Create made under a name.
func ServerQuery(namespace, name string) client.Query {
	return client.Query{Namespace: namespace, LabelSelector: labels.Set{deploymentLabel: name}.String()}
}

// ServerNames lists the names under which Create has deployed servers in the namespace.
func ServerNames(ctx context.Context, c *client.Client, namespace string) (names []string, err error) {
	query := client.Query{Namespace: namespace, LabelSelector: deploymentLabel}
	err = client.Each(ctx, c, serverKinds["Deployment"], query, func(obj *metav1.PartialObjectMetadata) error {
		names = append(names, obj.Labels[deploymentLabel])
		return nil
	})
	return names, err
}

func nodeNames(name string, count int) []string {
	if count <= 0 {
		return []string{name}
	}
	names := make([]string, min(count, maxCount))
	for i := range names {
		names[i] = name + "-" + strconv.Itoa(i)
	}
	return names
}

// servedNames lists the nodes of the server that obj belongs to.
func servedNames(obj metav1.Object) []string {
	count, _ := strconv.Atoi(obj.GetAnnotations()[countAnnotation])
	return nodeNames(obj.GetLabels()[deploymentLabel], count)
}

// belongsTo reports whether Create made obj for the named server, and refuses what a later release made.
func belongsTo(obj metav1.Object, name, namespace string) (bool, error) {
	if obj.GetLabels()[deploymentLabel] != name {
		return false, nil
	}
	marks := obj.GetAnnotations()
	if marks[formatAnnotation] != strconv.Itoa(format) {
		return false, fmt.Errorf("%s has format %q, and this kubectl-vk knows only format %d; use a newer release",
			obj.GetName(), marks[formatAnnotation], format)
	}
	if home := marks[namespaceAnnotation]; home != namespace {
		return false, fmt.Errorf("node %q was created in namespace %q, not %q; add -n %s",
			name, home, namespace, text.Shell(home))
	}
	return true, nil
}

// servedBy reports whether the pod that last registered the node belongs to the named server.
func servedBy(node *corev1.Node, namespace, name string) bool {
	// A Deployment's pod is NAME-HASH-RANDOM, and the API server cuts what comes before RANDOM.
	const longestBase = 58
	base := localName(name) + "-"
	rest, ok := strings.CutPrefix(node.Annotations[contract.ServingPodAnnotation],
		namespace+"/"+base[:min(len(base), longestBase)])
	return ok && strings.Count(rest, "-") <= 1
}
