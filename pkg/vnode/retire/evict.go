package retire

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// evictPod returns what blocks the eviction for now, or nothing if the pod is on its way out. It goes by UID.
// The drain library evicts by name, and so on a retry can take a StatefulSet's replacement pod from another node.
func (r removal) evictPod(ctx context.Context, pod client.Ref) (blocker string, err error) {
	eviction := &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace},
		DeleteOptions: &metav1.DeleteOptions{
			DryRun: r.dryRun.Options(), GracePeriodSeconds: r.gracePeriod,
			Preconditions: &metav1.Preconditions{UID: &pod.UID},
		},
	}
	err = r.client.Retry(ctx, func() error {
		// client-go would sit out a budget's Retry-After in silence.
		err := r.client.Kube.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).
			Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
		if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
			blocker = cause.Message
			return nil
		}
		return err
	})
	switch {
	case err == nil, podNotFound(err):
		return blocker, nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return "its namespace is being deleted", nil
	// Either the UID has changed, which the watch will show, or the budget is contended or was just deleted.
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return "the pod or its budget changed meanwhile", nil
	case errors.Is(err, ctx.Err()):
		return "", err
	default:
		return "", fmt.Errorf("evicting pod %s: %w", pod, err)
	}
}

// podNotFound tells a pod that has gone from a budget that went during the eviction, which is a 404 too.
func podNotFound(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	details := status.Status().Details
	return details != nil && (details.Kind == "pods" || details.Kind == "namespaces")
}
