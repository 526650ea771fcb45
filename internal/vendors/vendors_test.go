package vendors

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const machine = `status: {nodeInfo: {bootID: b, kernelVersion: "6.1", containerRuntimeVersion: "containerd://1.7.2", kubeletVersion: v1.34.3}}`

func TestRecognize(t *testing.T) {
	labels := func(s string) string { return "metadata: {labels: {" + s + "}}\n" }
	taint := func(key, value string) string {
		return "spec: {taints: [{key: " + key + ", value: '" + value + "', effect: NoSchedule}]}\n"
	}
	vk := labels("type: virtual-kubelet")
	for _, tc := range []struct{ name, node, vendor, provider string }{
		{"ours", labels("kubectl-trio.io/provider: nomad") + taint(ProviderKey, "nomad"), "kubectl-trio", "nomad"},
		{"ours without its taint", labels("kubectl-trio.io/provider: cri") + machine, "kubectl-trio", "cri"},
		{"upstream", vk + taint(ProviderKey, "mock"), "virtual-kubelet", "mock"},
		{"former in-tree provider", taint(ProviderKey, "openstack"), "virtual-kubelet", "openstack"},
		{"upstream with a custom taint", vk + taint("example.com/x", "y"), "virtual-kubelet", "virtual-kubelet"},
		{"upstream by version", "status: {nodeInfo: {kubeletVersion: v1.31.4-vk-N/A}}", "virtual-kubelet", "virtual-kubelet"},
		{"upstream by annotation", "metadata: {annotations: {virtual-kubelet.io/last-applied-node-status: '{}'}}", "virtual-kubelet", "virtual-kubelet"},
		{"ACI", vk + taint(ProviderKey, "azure"), "Azure ACI", "azure"},
		{"ACI with a custom taint", vk + "status: {nodeInfo: {kubeletVersion: v1.25.0-vk-azure-aci-1.6.2}}", "Azure ACI", "azure"},
		{"ECI", taint(ProviderKey, "alibabacloud"), "Alibaba ECI", "alibabacloud"},
		{"Tencent", labels("node.kubernetes.io/instance-type: eklet"), "Tencent super node", "tencent"},
		{"Huawei", labels("bursting.cci.io/node-type: virtual-kubelet"), "Huawei CCI", "huawei"},
		{"Fargate runs a real kubelet", labels("eks.amazonaws.com/compute-type: fargate") + machine, "EKS Fargate", "fargate"},
		{"Liqo", labels("type: virtual-kubelet, liqo.io/type: virtual-node"), "Liqo", "liqo"},
		{"Admiralty", vk + taint(ProviderKey, "admiralty"), "Admiralty", "admiralty"},
		{"interLink", labels("virtual-node.interlink/type: virtual-kubelet"), "interLink", "interlink"},
		{"KWOK by annotation", "metadata: {annotations: {kwok.x-k8s.io/node: fake}}", "KWOK", "kwok"},
		{"KWOK by version", "status: {nodeInfo: {kubeletVersion: kwok-0.8.0}}", "KWOK", "kwok"},

		{"real", machine, "", ""},
		{"bare", "{}", "", ""},
		{"EKS Auto Mode", labels("eks.amazonaws.com/compute-type: auto"), "", ""},
		{"unmanaged Azure VM", labels("kubernetes.azure.com/managed: 'false'"), "", ""},
		{"only named like one", "metadata: {name: virtual-kubelet}", "", ""},
		{"real with a leftover label", vk + machine, "", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var node corev1.Node
			if err := yaml.UnmarshalStrict([]byte(tc.node), &node); err != nil {
				t.Fatal(err)
			}
			got, ok := Recognize(&node)
			if ok != (tc.vendor != "") || got.Vendor != tc.vendor || got.Provider != tc.provider || ok == (got.Mark == "") {
				t.Errorf("got %+v, %v; want vendor %q and provider %q", got, ok, tc.vendor, tc.provider)
			}
		})
	}
}
