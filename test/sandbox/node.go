package sandbox

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// AwaitNode returns when the node that server serves is Ready and the
// controller manager has lifted the taints that keep pods off a new node.
func (s *Sandbox) AwaitNode(ctx context.Context, server *process.Process, name string) error {
	return server.WaitReady(ctx, func(ctx context.Context) error {
		node, err := s.Client.Kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, taint := range node.Spec.Taints {
			if taint.Key == corev1.TaintNodeNotReady {
				return errors.New("the node is still tainted as not ready")
			}
		}
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
				return nil
			}
		}
		return errors.New("the node is not Ready")
	})
}
