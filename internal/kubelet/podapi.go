package kubelet

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// podAPI is the API server as a node's workers use it.
type podAPI struct{ node *node }

func (a podAPI) UpdateStatus(ctx context.Context, pod *corev1.Pod) (stored *corev1.Pod, err error) {
	s := a.node.server
	err = limited(ctx, s.podWrites, func(ctx context.Context) error {
		s.events.Yield()
		pods := a.node.client.Kube.CoreV1().Pods(pod.Namespace)
		updated, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		if err == nil {
			stored = updated
		} else if apierrors.IsConflict(err) {
			if current, err := pods.Get(ctx, pod.Name, metav1.GetOptions{}); err == nil {
				stored = current
			}
		}
		return err
	})
	if stored != nil {
		stored.ManagedFields = nil
	}
	return stored, err
}

func (a podAPI) Delete(ctx context.Context, pod provider.PodRef) error {
	s := a.node.server
	return limited(ctx, s.podWrites, func(ctx context.Context) error {
		s.events.Yield()
		err := a.node.client.Kube.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return nil
		}
		return err
	})
}

func (a podAPI) Event(about corev1.ObjectReference, eventType, reason, message string) {
	a.node.server.events.Record(a.node.name, about, eventType, reason, message)
}
