package contract

import rbacv1 "k8s.io/api/rbac/v1"

// ClusterRules returns the cluster-wide permissions that serving the named
// nodes with --keep-node takes. mountsTokens is for a provider that mounts volumes
// for real, and so has to request its pods' service-account tokens.
func ClusterRules(nodes []string, mountsTokens bool) []rbacv1.PolicyRule {
	// Several nodes share one watch, which RBAC cannot narrow by name.
	watched := nodes
	if len(nodes) > 1 {
		watched = nil
	}
	rules := []rbacv1.PolicyRule{
		rule("", "nodes", nil, "create"),
		rule("", "nodes", watched, "list", "watch"),
		rule("", "nodes", nodes, "get", "patch"),
		rule("", "nodes/status", nodes, "patch"),
		rule("", "pods", nil, "get", "list", "watch", "delete"),
		rule("", "pods/status", nil, "update"),
		rule("", "events", nil, "create", "patch"),
		rule("", "configmaps", nil, "get"),
		rule("", "secrets", nil, "get"),
		rule("", "services", nil, "list", "watch"),
		rule("", "namespaces", []string{"kube-system"}, "get"),
		rule("authentication.k8s.io", "tokenreviews", nil, "create"),
		rule("authorization.k8s.io", "subjectaccessreviews", nil, "create"),
	}
	if mountsTokens {
		rules = append(rules, rule("", "serviceaccounts/token", nil, "create"))
	}
	return rules
}

// LeaseRules returns the permissions that serving takes in kube-node-lease.
func LeaseRules(nodes []string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		rule("coordination.k8s.io", "leases", nil, "create"),
		rule("coordination.k8s.io", "leases", nodes, "get", "update", "delete"),
	}
}

func rule(group, resource string, names []string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names, Verbs: verbs}
}
