package khjob

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// ErrNotManaged says that a HealthCheck was left alone because Start did not make it.
var ErrNotManaged = errors.New("kubectl khjob did not create this HealthCheck and does not delete it")

// ErrTerminating says that a deleted HealthCheck still waits for its controller.
var ErrTerminating = errors.New("it stays terminating until a Kuberhealthy controller releases it")

// releasePatience is ample for a live v3 controller to release its finalizer.
const releasePatience = 5 * time.Second

// Object is one object of a run.
type Object struct {
	Kind       string `json:"kind"`
	client.Ref `json:",inline"`

	// version, if set, keeps the object when it has changed at all.
	version string
}

func objectOf(kind string, object metav1.Object) Object {
	return Object{Kind: kind, Ref: client.RefOf(object)}
}

func (k *Cluster) delete(ctx context.Context, object Object, dryRun client.DryRun) error {
	kind := client.As[metav1.PartialObjectMetadata](client.Pods)
	switch object.Kind {
	case jobKind:
		kind.Resource = jobs.Resource
	case stateKind:
		kind.Resource = states.Resource
	case healthCheckKind:
		kind.Resource = healthChecks.Resource
	}
	return client.Delete(ctx, k.client, kind, object.Ref, client.DeleteOptions{DryRun: dryRun, ResourceVersion: object.version})
}

// Remove deletes a run with its state and pods, whether or not it is over, and sets run.Removed.
// What a khcheck of the same name may own is left, and so is a HealthCheck that is not Managed.
func (k *Cluster) Remove(ctx context.Context, run *CheckRun) (err error) {
	if run.API == V3 {
		err = k.removeHealthCheck(ctx, run)
	} else {
		err = k.removeJob(ctx, run)
	}
	if err != nil && !errors.Is(err, ErrTerminating) {
		return fmt.Errorf("cannot remove %s: %w", run.Name, err)
	}
	run.Removed = true
	return err
}

// removeJob deletes the job first: while it exists, the controller would write its state anew.
func (k *Cluster) removeJob(ctx context.Context, run *CheckRun) error {
	r, err := k.reread(ctx, run.record, partial)
	if err != nil || r.gone {
		return err
	}
	if len(r.missing) > 0 && !r.managed() {
		return fmt.Errorf("cannot tell what belongs to it (%s)", r.missing[0])
	}
	if err := k.delete(ctx, objectOf(jobKind, r.job), client.DryRunNone); err != nil || r.shared {
		return err
	}
	var failures []error
	if r.state != nil {
		failures = append(failures, k.delete(ctx, objectOf(stateKind, r.state), client.DryRunNone))
	}
	for _, pod := range podObjects(r.pods) {
		failures = append(failures, k.delete(ctx, pod, client.DryRunNone))
	}
	return errors.Join(failures...)
}

// removeHealthCheck leaves the pods to the controller and the garbage collector.
func (k *Cluster) removeHealthCheck(ctx context.Context, run *CheckRun) error {
	if !run.record.managed() {
		return ErrNotManaged
	}
	err := k.delete(ctx, Object{Kind: healthCheckKind, Ref: run.Ref}, client.DryRunNone)
	if errors.Is(err, client.ErrChanged) {
		return nil // a namesake has taken its place, so it is gone
	} else if err != nil {
		return err
	}
	kind := client.As[metav1.PartialObjectMetadata](healthChecks)
	err = wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, releasePatience, false, func(ctx context.Context) (bool, error) {
		current, err := client.Get(ctx, k.client, kind, run.Namespace, run.Name)
		return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || err == nil && current.UID != run.UID, nil
	})
	if err != nil {
		return fmt.Errorf("%s is deleted, but %w", run.Name, ErrTerminating)
	}
	return nil
}

func podObjects(pods []*corev1.Pod) []Object {
	objects := make([]Object, len(pods))
	for i, pod := range pods {
		objects[i] = objectOf(podKind, pod)
	}
	return objects
}
