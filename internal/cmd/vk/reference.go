package vk

import (
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/doctor"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/retire"
)

// This file holds what the manual says of each command's results and permissions.

const leases = "leases.coordination.k8s.io"

var (
	listNodes   = []cli.Permission{{Verbs: "list", Resources: "nodes"}}
	readLoad    = cli.Permission{Verbs: "list", Resources: "pods " + leases, For: "requests and heartbeats"}
	readUsage   = cli.Permission{Verbs: "get", Resources: "nodes/proxy", For: "the kubelet endpoint"}
	readBudgets = cli.Permission{
		Verbs: "list", Resources: "poddisruptionbudgets.policy", For: "a dry run, and what uses a budget up",
	}
	evictPods = []cli.Permission{
		{Verbs: "list patch", Resources: "nodes"},
		{Verbs: "list watch", Resources: "pods"},
		{Verbs: "create", Resources: "pods/eviction"},
	}

	listReference = cli.Reference{
		Results: cli.Results[vnode.VirtualNode](), Needs: listNodes,
		Uses: []cli.Permission{readLoad, {Verbs: "watch", Resources: "nodes pods " + leases, For: "--watch"}},
	}
	topReference = cli.Reference{
		Results: cli.Results[vnode.VirtualNode](), Needs: listNodes, Uses: []cli.Permission{readLoad, readUsage},
	}
	describeReference = cli.Reference{
		Results: cli.Results[vnode.VirtualNode](), Needs: listNodes,
		Uses: []cli.Permission{readLoad, readUsage, {Verbs: "list", Resources: "events"}},
	}
	doctorReference = cli.Reference{
		Results: cli.Results[doctor.NodeDiagnosis](), Needs: listNodes,
		Uses: []cli.Permission{
			readLoad, readUsage,
			{Verbs: "list", Resources: "daemonsets.apps events"},
			{Verbs: "get", Resources: "pods/log", For: "trying an endpoint on loopback"},
		},
	}
	logsReference = cli.Reference{
		Needs: []cli.Permission{{Verbs: "get", Resources: "nodes"}},
		Uses: []cli.Permission{
			{Verbs: "get list", Resources: "pods pods/log", For: "a node that a pod serves"},
			{Verbs: "get", Resources: "nodes/proxy", For: "any other node"},
		},
	}
	targetReference = cli.Reference{
		Needs: []cli.Permission{{Verbs: "get", Resources: "nodes"}},
		Uses:  []cli.Permission{{Verbs: "list", Resources: leases, For: "warning of a stale node"}},
	}
	cordonReference = cli.Reference{
		Results: cli.Results[retire.NodeCordon](), Needs: []cli.Permission{{Verbs: "list patch", Resources: "nodes"}},
	}
	drainReference = cli.Reference{
		Results: cli.Results[retire.NodeDrain](),
		Needs:   slices.Concat(evictPods, []cli.Permission{{Verbs: "get", Resources: "daemonsets.apps"}}),
		Uses: []cli.Permission{
			readBudgets, {Verbs: "list watch", Resources: "nodes " + leases, For: "noticing a stale node"},
		},
	}
	pruneReference = cli.Reference{
		Results: cli.Results[retire.NodePrune](),
		Needs: []cli.Permission{
			{Verbs: "get list watch delete", Resources: "nodes"},
			{Verbs: "list watch delete", Resources: "pods"},
			{Verbs: "list watch", Resources: leases},
		},
		Uses: []cli.Permission{
			{Verbs: "delete", Resources: leases},
			{Verbs: "get", Resources: "pods", For: "having Jobs replace the pods at once"},
			{Verbs: "patch", Resources: "pods/status", For: "the same"},
		},
	}
	deleteReference = cli.Reference{
		Results: cli.Results[retire.NodeDeletion](),
		Needs: slices.Concat(pruneReference.Needs, evictPods, []cli.Permission{
			{Verbs: "get list watch delete", Resources: "deployments.apps"},
			{Verbs: "get delete", Resources: "serviceaccounts configmaps " +
				"clusterroles.rbac.authorization.k8s.io clusterrolebindings.rbac.authorization.k8s.io " +
				"roles.rbac.authorization.k8s.io rolebindings.rbac.authorization.k8s.io"},
		}),
		Uses: []cli.Permission{readBudgets},
	}
)
