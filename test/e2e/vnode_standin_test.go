package e2e

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// vnodeStandIn is a stand-in for another vendor's node: a Node and a Lease, with no kubelet and no
// address. A taint keeps other tests' pods off it, and the label vnodeSelector finds it.
type vnodeStandIn struct {
	term *terminal
	Name string
}

var vnodeUpstream = map[string]string{"type": "virtual-kubelet"}

func vnodeSelector(term *terminal) string { return "test=" + term.Namespace }

// vnodeDead makes a node that was last heard from some time ago, and that the control plane has given up.
func vnodeDead(term *terminal, name string, labels map[string]string, silence time.Duration) vnodeStandIn {
	term.t.Helper()
	return vnodeMake(term, name, labels, corev1.ConditionUnknown, silence)
}

// vnodeAlive makes a ready node that renews its lease until the test ends.
func vnodeAlive(term *terminal, name string, labels map[string]string) vnodeStandIn {
	term.t.Helper()
	n := vnodeMake(term, name, labels, corev1.ConditionTrue, 0)
	n.KeepRenewing(0)
	return n
}

func vnodeMake(term *terminal, name string, labels map[string]string, ready corev1.ConditionStatus, silence time.Duration) vnodeStandIn {
	t, kube := term.t, cluster.Client.Kube
	t.Helper()
	n := vnodeStandIn{term: term, Name: term.Namespace + "-" + name}
	heard := time.Now().Add(-silence)
	room := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("10")}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: map[string]string{"test": term.Namespace, corev1.LabelHostname: n.Name}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "stand-in", Value: term.Namespace, Effect: corev1.TaintEffectNoSchedule}}},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: ready, LastHeartbeatTime: metav1.NewTime(heard)},
		}},
	}
	maps.Copy(node.Labels, labels)
	_, err := kube.CoordinationV1().Leases(corev1.NamespaceNodeLease).Create(t.Context(), &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &n.Name, LeaseDurationSeconds: new(int32(40)), RenewTime: &metav1.MicroTime{Time: heard}},
	}, metav1.CreateOptions{})
	must(t, err)
	_, err = kube.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() { _ = kube.CoreV1().Nodes().Delete(context.Background(), n.Name, metav1.DeleteOptions{}) })
	return n
}

// Renew renews the lease by a clock that is behind.
func (n vnodeStandIn) Renew(behind time.Duration) error {
	patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, time.Now().Add(-behind).UTC().Format(metav1.RFC3339Micro))
	_, err := cluster.Client.Kube.CoordinationV1().Leases(corev1.NamespaceNodeLease).Patch(n.term.t.Context(), n.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func (n vnodeStandIn) KeepRenewing(behind time.Duration) {
	var renewer sync.WaitGroup
	n.term.t.Cleanup(renewer.Wait)
	renewer.Go(func() {
		for tick := time.Tick(3 * time.Second); ; {
			select {
			case <-n.term.t.Context().Done():
				return
			case <-tick:
				_ = n.Renew(behind)
			}
		}
	})
}

// Get returns nil if the node has gone.
func (n vnodeStandIn) Get() *corev1.Node {
	n.term.t.Helper()
	node, err := cluster.Client.Kube.CoreV1().Nodes().Get(n.term.t.Context(), n.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(n.term.t, err)
	return node
}

// RunPod binds a pod to the node and reports it running, as its kubelet would.
func (n vnodeStandIn) RunPod(name string, finalizers ...string) {
	t, pods := n.term.t, cluster.Client.Kube.CoreV1().Pods(n.term.Namespace)
	t.Helper()
	requests := corev1.ResourceList{"cpu": resource.MustParse("1"), "memory": resource.MustParse("1Gi")}
	_, err := pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}, Finalizers: finalizers},
		Spec: corev1.PodSpec{
			NodeName: n.Name, Containers: []corev1.Container{{Name: "main", Image: "app", Resources: corev1.ResourceRequirements{Requests: requests}}},
		},
	}, metav1.CreateOptions{})
	must(t, err)
	running := `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`
	_, err = pods.Patch(t.Context(), name, types.MergePatchType, []byte(running), metav1.PatchOptions{}, "status")
	must(t, err)
}

// StopPod waits until the pod is asked to go, and removes it, as its kubelet would.
func (n vnodeStandIn) StopPod(name string) {
	t, pods := n.term.t, cluster.Client.Kube.CoreV1().Pods(n.term.Namespace)
	t.Helper()
	eventually(t, "pod "+name+" is terminating", func() bool {
		pod, err := pods.Get(t.Context(), name, metav1.GetOptions{})
		return err == nil && pod.DeletionTimestamp != nil
	})
	must(t, pods.Delete(t.Context(), name, *metav1.NewDeleteOptions(0)))
}

// vnodeExpectPods checks the namespace's pods, each written as NAME or NAME(terminating).
func vnodeExpectPods(term *terminal, want string) {
	term.t.Helper()
	pods, err := cluster.Client.Kube.CoreV1().Pods(term.Namespace).List(term.t.Context(), metav1.ListOptions{})
	must(term.t, err)
	var names []string
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil {
			pod.Name += "(terminating)"
		}
		names = append(names, pod.Name)
	}
	if got := strings.Join(names, " "); got != want {
		term.t.Fatalf("the pods are %q, want %q", got, want)
	}
}
