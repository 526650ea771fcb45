package contract

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	kubeletapis "k8s.io/kubelet/pkg/apis"
)

// NodesGroup is the group of every kubelet. The Node authorizer and NodeRestriction confine each to its own node.
const NodesGroup = "system:nodes"

// NodeUser is the user of a node's kubelet.
func NodeUser(node string) string { return "system:node:" + node }

// Rules returns the permissions that serving the named nodes takes with --as-node and --keep-node.
// Each node acts as its kubelet. What the nodes share, the account does itself.
func Rules(nodes []string) []rbacv1.PolicyRule {
	users := make([]string, len(nodes))
	for i, node := range nodes {
		users[i] = NodeUser(node)
	}
	return []rbacv1.PolicyRule{
		rule("", "users", users, "impersonate"),
		rule("", "groups", []string{NodesGroup}, "impersonate"),
		// Any kubelet may do these.
		rule("", "events", nil, "create", "patch"),
		rule("", "services", nil, "list", "watch"),
		rule("authentication.k8s.io", "tokenreviews", nil, "create"),
		rule("authorization.k8s.io", "subjectaccessreviews", nil, "create"),
		// These stand for a kubelet's files: the cluster's id and its client CA.
		rule("", "namespaces", []string{"kube-system"}, "get"),
		rule("", "configmaps", []string{"extension-apiserver-authentication"}, "get"),
	}
}

func rule(group, resource string, names []string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names, Verbs: verbs}
}

// KubeletMaySet reports whether NodeRestriction lets a node give itself the label.
func KubeletMaySet(label string) bool {
	prefix, _, found := strings.Cut(label, "/")
	reserved := found && (strings.HasSuffix("."+prefix, ".kubernetes.io") || strings.HasSuffix("."+prefix, ".k8s.io"))
	return !reserved || kubeletapis.IsKubeletLabel(label)
}
