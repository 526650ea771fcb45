package admission

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/mock"
)

func podWith(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &pod.Spec); err != nil {
		t.Fatal(err)
	}
	pod.UID = uuid.NewUUID()
	return pod
}

func TestLedger(t *testing.T) {
	var node corev1.Node
	if err := yaml.Unmarshal([]byte(`{metadata: {labels: {kubernetes.io/os: linux}}, status: {allocatable: {cpu: 2, memory: 1Gi, pods: 3}},
  spec: {taints: [{key: a, effect: NoSchedule}]}}`), &node); err != nil {
		t.Fatal(err)
	}
	requests := func(list string) string { return "containers: [{name: c, resources: {requests: {" + list + "}}}]" }
	const port = "containers: [{name: c, ports: [{containerPort: 1, hostPort: 80}]}]"
	var ledger Ledger
	var admitted []*corev1.Pod
	admit := func(spec, want string) {
		t.Helper()
		pod, got := podWith(t, spec), ""
		if rejection := ledger.Admit(pod, &node); rejection != nil {
			got = rejection.Reason
		} else {
			admitted = append(admitted, pod)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
	admit(requests("cpu: 1500m, ephemeral-storage: 1Gi"), "")
	admit(requests("cpu: 501m"), "OutOfcpu")
	admit(requests("cpu: 9E"), "OutOfcpu")
	admit(requests("example.com/gpu: 1"), "OutOfexample.com/gpu")
	admit("initContainers: [{name: i, resources: {requests: {memory: 2Gi}}}]", "OutOfmemory")
	admit("os: {name: windows}", "PodOSNotSupported")
	admit(port, "")
	admit(port, "NodePorts")
	admit(requests("cpu: 500m"), "")
	admit("", "OutOfpods")
	for _, pod := range admitted[:2] {
		ledger.Release(pod.UID)
		ledger.Release(pod.UID)
	}
	admit(requests("cpu: 1501m"), "OutOfcpu")
	admit(port, "")
	node.Spec.Taints[0].Effect = corev1.TaintEffectNoExecute
	admit("", "TaintToleration")
	admit("tolerations: [{key: a, operator: Exists}]", "")
}

func TestFieldsThatNoProviderGets(t *testing.T) {
	p, err := mock.Definition().Open(t.Context(), provider.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for field, spec := range map[string]string{
		"spec.containers[c].livenessProbe.httpGet.host":         "containers: [{name: c, livenessProbe: {httpGet: {host: other.example, port: 1}}}]",
		"spec.initContainers[c].lifecycle.preStop.httpGet.host": "initContainers: [{name: c, lifecycle: {preStop: {httpGet: {host: other.example, port: 1}}}}]",
		"spec.containers[c].env[A].valueFrom.fileKeyRef":        "containers: [{name: c, env: [{name: A, valueFrom: {fileKeyRef: {key: k}}}]}]",
		"spec.containers[c].restartPolicyRules[0].action":       "containers: [{name: c, restartPolicyRules: [{action: RestartAllContainers}]}]",
		"spec.volumes[v].projected.sources[0]":                  "volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {path: p}}]}}]",
	} {
		if err := CheckFields(podWith(t, spec), p); err == nil || !strings.HasPrefix(err.Error(), field+": ") {
			t.Errorf("got %v, want a refusal of %s", err, field)
		}
	}
}

func TestLedgerResize(t *testing.T) {
	var node corev1.Node
	if err := yaml.Unmarshal([]byte(`status: {allocatable: {cpu: 4, pods: 9}}`), &node); err != nil {
		t.Fatal(err)
	}
	asking := func(cpu string) *corev1.Pod {
		return podWith(t, "containers: [{name: c, resources: {requests: {cpu: "+cpu+"}}}]")
	}
	var ledger Ledger
	pod, neighbour := asking("1"), asking("2")
	ledger.Adopt(pod)
	ledger.Adopt(neighbour)
	resize := func(cpu, want string) {
		t.Helper()
		pod.Spec = asking(cpu).Spec
		got := ""
		if rejection := ledger.Resize(pod, &node); rejection != nil {
			got = rejection.Reason
		}
		if got != want {
			t.Errorf("to %s: got %q, want %q", cpu, got, want)
		}
	}
	resize("5", "Infeasible")
	resize("3", "Deferred")
	resize("2", "")
	// A node that holds too much already still lets a pod shrink.
	ledger.Adopt(asking("4"))
	resize("1", "")
	resize("2", "Deferred")
}
