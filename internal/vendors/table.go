package vendors

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// table has one entry per kind of virtual node. Any one mark is enough, and the first entry that matches wins,
// so products built on virtual-kubelet come before it. An empty provider is read from the node.
var table = []vendor{
	{name: "kubectl-trio", marks: marks{label(ownProviderLabel, anyValue)}},
	{
		name: "Azure ACI", provider: "azure", limits: serverless,
		marks: marks{taint(ProviderKey, "azure"), taint("azure.com/aci", anyValue), version("-vk-azure-aci-")},
	},
	{name: "Alibaba ECI", provider: "alibabacloud", limits: serverless, marks: marks{taint(ProviderKey, "alibabacloud")}},
	{
		name: "Tencent super node", provider: "tencent",
		marks: marks{label(corev1.LabelInstanceTypeStable, "eklet"), taint("eks.tke.cloud.tencent.com/eklet", anyValue)},
	},
	{name: "Huawei CCI", provider: "huawei", marks: marks{label("bursting.cci.io/node-type", "virtual-kubelet")}},
	{
		name: "EKS Fargate", provider: "fargate", limits: serverless, untargetable: true,
		marks: marks{label("eks.amazonaws.com/compute-type", "fargate"), taint("eks.amazonaws.com/compute-type", "fargate")},
		placement: "Fargate makes a node for each pod that matches a Fargate profile; " +
			"give the pod the namespace and labels of a profile",
	},
	{
		name: "Liqo", provider: "liqo",
		marks:     marks{label("liqo.io/type", "virtual-node"), taint("virtual-node.liqo.io/not-allowed", anyValue)},
		placement: "Liqo holds a pod as OffloadingBackOff unless its namespace is offloaded (liqoctl offload namespace)",
	},
	{
		name: "Admiralty", provider: "admiralty",
		marks: marks{label(ProviderKey, "admiralty"), taint(ProviderKey, "admiralty")},
		placement: "Admiralty starts only pods with the annotation multicluster.admiralty.io/elect, in a namespace " +
			"labelled multicluster-scheduler=enabled, and then replaces their selector and affinity",
	},
	{
		name: "interLink", provider: "interlink",
		marks: marks{
			label("virtual-node.interlink/type", "virtual-kubelet"),
			taint("virtual-node.interlink/no-schedule", anyValue),
		},
	},
	{
		name: "KWOK", provider: "kwok", generic: true,
		marks: marks{annotation("kwok.x-k8s.io/node", "fake"), label("type", "kwok"), version("kwok-")},
	},
	{
		name: "virtual-kubelet", generic: true,
		marks: marks{
			taint(ProviderKey, anyValue), label("type", "virtual-kubelet"), version("-vk-"),
			annotation("virtual-kubelet.io/last-applied-node-status", anyValue),
		},
	},
}

// serverless is what a service cannot offer when it gives each pod a sandbox and no host.
var serverless = []Limit{NoDaemonSets, NoHostNetwork, NoHostPath, NoPrivileged}

type vendor struct {
	name     string
	provider string
	// generic marks also turn up on real nodes, where they do not count.
	generic bool
	limits  []Limit
	marks   marks

	placement    string
	untargetable bool
}

// A mark looks for one sign on a node and describes what it found.
type mark func(*corev1.Node) (found string, ok bool)

type marks []mark

const anyValue = ""

func label(key, want string) mark {
	return func(n *corev1.Node) (string, bool) { return entry("label", n.Labels, key, want) }
}

func annotation(key, want string) mark {
	return func(n *corev1.Node) (string, bool) { return entry("annotation", n.Annotations, key, want) }
}

func entry(kind string, entries map[string]string, key, want string) (string, bool) {
	got, ok := entries[key]
	if !ok || (want != anyValue && got != want) {
		return "", false
	}
	return describe(kind, key, want), true
}

func taint(key, want string) mark {
	return func(n *corev1.Node) (string, bool) {
		for _, t := range n.Spec.Taints {
			if t.Key == key && (want == anyValue || t.Value == want) {
				return describe("taint", key, want), true
			}
		}
		return "", false
	}
}

func version(part string) mark {
	return func(n *corev1.Node) (string, bool) {
		if !strings.Contains(n.Status.NodeInfo.KubeletVersion, part) {
			return "", false
		}
		return part + " in the kubelet version", true
	}
}

func describe(kind, key, value string) string {
	if value == anyValue {
		return kind + " " + key
	}
	return kind + " " + key + "=" + value
}
