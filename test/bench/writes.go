package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// statusWriters is as many as a served node has.
const statusWriters = 16

// bareWrites is the least that any node has to do: one status write for each pod, with no watch and no event.
func (b *bench) bareWrites(ctx context.Context) (func(context.Context, *corev1.Pod) error, error) {
	return b.writeRunning, b.createReadyNodes(ctx)
}

func (b *bench) createReadyNodes(ctx context.Context) error {
	for n := range mockNodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(n)}}
		node.Status.Conditions = []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()},
		}
		if _, err := b.Client.Kube.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// writeRunning sets the fields that the mock sets, since the API server's work grows with them.
func (b *bench) writeRunning(ctx context.Context, pod *corev1.Pod) error {
	now, s := metav1.Now(), &pod.Status
	s.Phase, s.StartTime, s.ObservedGeneration = corev1.PodRunning, &now, pod.Generation
	s.HostIP, s.HostIPs, s.PodIP = "127.0.0.1", []corev1.HostIP{{IP: "127.0.0.1"}}, "240.0.0.1"
	for _, kind := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		s.Conditions = append(s.Conditions, corev1.PodCondition{
			Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now, ObservedGeneration: pod.Generation,
		})
	}
	s.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "main", Image: pod.Spec.Containers[0].Image, ContainerID: "bare://" + string(pod.UID), Ready: true, Started: new(true),
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}, Resources: &pod.Spec.Containers[0].Resources,
	}}
	pod.ManagedFields = nil
	_, err := b.Client.Kube.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
