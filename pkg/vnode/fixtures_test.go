package vnode

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

var testNow = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	must(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

// testNode is a well upstream virtual kubelet, after the edits.
func testNode(t *testing.T, edits ...func(*observed)) observed {
	t.Helper()
	n := observed{Node: parse[corev1.Node](t, `
metadata:
  name: vk
  uid: vk-uid
  creationTimestamp: "2025-12-01T00:00:00Z"
  labels: {type: virtual-kubelet, kubernetes.io/hostname: vk, kubernetes.io/os: linux, kubernetes.io/arch: amd64}
spec:
  taints: [{key: virtual-kubelet.io/provider, value: acme, effect: NoSchedule}]
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "10"}
  addresses: [{type: InternalIP, address: 192.0.2.7}]
  daemonEndpoints: {kubeletEndpoint: {Port: 10250}}
  conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2025-12-01T00:00:00Z"}]`)}
	renewed(5 * time.Second)(&n)
	for _, edit := range edits {
		edit(&n)
	}
	recognized, err := recognize(n.Node)
	must(t, err)
	n.match = recognized.match
	return n
}

func renewed(ago time.Duration) func(*observed) {
	return func(n *observed) {
		n.lease = &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: testNow.Add(-ago)}, LeaseDurationSeconds: new(int32(40))}}
	}
}

func reported(status corev1.ConditionStatus, ago time.Duration) func(*observed) {
	return func(n *observed) {
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastHeartbeatTime: metav1.NewTime(testNow.Add(-ago))}}
	}
}

func noLease(n *observed) { n.lease = nil }

func onAzure(n *observed) { n.Spec.Taints[0].Value = "azure" }

func unlabelled(key string) func(*observed) { return func(n *observed) { delete(n.Labels, key) } }

func testPod(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "web-uid"},
		Spec:       *parse[corev1.PodSpec](t, spec),
		Status:     corev1.PodStatus{Phase: corev1.PodRunning},
	}
}
