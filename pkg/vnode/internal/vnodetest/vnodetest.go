// Package vnodetest builds the nodes and pods of unit tests.
package vnodetest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

var Now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func Parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	Must(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

// Node is a well upstream virtual kubelet, after the edits.
func Node(t *testing.T, edits ...func(*observed.Node)) observed.Node {
	t.Helper()
	n := observed.Node{Node: Parse[corev1.Node](t, `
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
	Renewed(5 * time.Second)(&n)
	for _, edit := range edits {
		edit(&n)
	}
	recognized, err := observed.Recognize(n.Node)
	Must(t, err)
	n.Match = recognized.Match
	return n
}

func Renewed(ago time.Duration) func(*observed.Node) {
	return func(n *observed.Node) {
		n.Lease = &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: Now.Add(-ago)}, LeaseDurationSeconds: new(int32(40))}}
	}
}

func Reported(status corev1.ConditionStatus, ago time.Duration) func(*observed.Node) {
	return func(n *observed.Node) {
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastHeartbeatTime: metav1.NewTime(Now.Add(-ago))}}
	}
}

func NoLease(n *observed.Node) { n.Lease = nil }

func OnAzure(n *observed.Node) { n.Spec.Taints[0].Value = "azure" }

func Unlabelled(key string) func(*observed.Node) {
	return func(n *observed.Node) { delete(n.Labels, key) }
}

func Pod(t *testing.T, spec string) *corev1.Pod {
	t.Helper()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "web-uid"},
		Spec:       *Parse[corev1.PodSpec](t, spec),
		Status:     corev1.PodStatus{Phase: corev1.PodRunning},
	}
}

// NodeProxy is a stand-in for an API server's node proxy, which serves no node on loopback.
func NodeProxy(t *testing.T, path string, code int, body string) *client.Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if want := "/api/v1/nodes/vk/proxy/" + path; r.URL.RequestURI() != want {
			t.Errorf("asked for %s, want %s", r.URL.RequestURI(), want)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	c, err := client.New(&rest.Config{Host: server.URL}, client.Options{})
	Must(t, err)
	return c
}

// ProxyDenied is the refusal of a user who may not use the node proxy.
const ProxyDenied = `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Forbidden","code":403,
	"message":"nodes \"vk\" is forbidden: User \"u\" cannot get resource \"nodes/proxy\""}`

// Edits change a test node.
type Edits = []func(*observed.Node)
