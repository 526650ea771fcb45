// Package deployed holds the names and marks by which the objects of a deployed server are found again.
package deployed

import (
	"fmt"
	"slices"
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

// The marks on each of a server's objects.
const (
	Label               = "kubectl-trio.io/node"
	formatAnnotation    = "kubectl-trio.io/format"
	namespaceAnnotation = "kubectl-trio.io/namespace"
	countAnnotation     = "kubectl-trio.io/count"
	format              = 1
	// maxCount is far above what one process serves, and keeps a damaged annotation from filling memory.
	maxCount = 50000
)

// Kinds are the kinds of a server's objects and of its nodes, by name.
var Kinds = map[string]client.Kind[metav1.PartialObjectMetadata]{
	"ClusterRole":        {Resource: rbacv1.SchemeGroupVersion.WithResource("clusterroles"), ClusterScoped: true},
	"ClusterRoleBinding": {Resource: rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"), ClusterScoped: true},
	"Role":               {Resource: rbacv1.SchemeGroupVersion.WithResource("roles")},
	"RoleBinding":        {Resource: rbacv1.SchemeGroupVersion.WithResource("rolebindings")},
	"ServiceAccount":     {Resource: corev1.SchemeGroupVersion.WithResource("serviceaccounts")},
	"ConfigMap":          client.As[metav1.PartialObjectMetadata](client.ConfigMaps),
	"Deployment":         client.As[metav1.PartialObjectMetadata](client.Deployments),
	"Node":               client.As[metav1.PartialObjectMetadata](client.Nodes),
}

// LocalName is the name of a server's objects in its namespace.
func LocalName(node string) string { return "vk-" + node }

// GlobalName is the name of its cluster-scoped objects.
func GlobalName(node string) string { return "kubectl-trio:vk:" + node }

// Meta marks an object as one of the named server, which runs in namespace and serves count nodes.
func Meta(name, namespace string, count int) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Labels: map[string]string{
			"app.kubernetes.io/name": "kubectl-vk", "app.kubernetes.io/managed-by": "kubectl-trio", Label: name,
		},
		Annotations: map[string]string{
			formatAnnotation: strconv.Itoa(format), namespaceAnnotation: namespace, countAnnotation: strconv.Itoa(count),
		},
	}
}

// Query selects the Deployment, pods and other objects of the named server.
func Query(namespace, name string) client.Query {
	return client.Query{Namespace: namespace, LabelSelector: labels.Set{Label: name}.String()}
}

// ServedNames lists the nodes of the server that obj belongs to.
func ServedNames(obj metav1.Object) []string {
	count, _ := strconv.Atoi(obj.GetAnnotations()[countAnnotation])
	return contract.NodeNames(obj.GetLabels()[Label], min(count, maxCount))
}

// BelongsTo reports whether obj was made for the named server, and refuses what a later release made.
func BelongsTo(obj metav1.Object, name, namespace string) (bool, error) {
	if obj.GetLabels()[Label] != name {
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

// ServedBy reports whether the pod that last registered the node belongs to the named server.
func ServedBy(node *corev1.Node, namespace, name string) bool {
	// A Deployment's pod is NAME-HASH-RANDOM, and the API server cuts what comes before RANDOM.
	const longestBase = 58
	base := LocalName(name) + "-"
	rest, ok := strings.CutPrefix(node.Annotations[contract.ServingPodAnnotation],
		namespace+"/"+base[:min(len(base), longestBase)])
	return ok && strings.Count(rest, "-") <= 1
}

// Newest is the pod that was created last, or nil.
func Newest(pods []*corev1.Pod) *corev1.Pod {
	if len(pods) == 0 {
		return nil
	}
	byAge := func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }
	return slices.MaxFunc(pods, byAge)
}
