package provider

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

// Resizer is a provider that changes the CPU and memory of a running container.
// The node finds room first, and itself restarts a container whose resizePolicy
// asks for that.
type Resizer interface {
	// Resize gives the attempt c.ID the resources in c.Spec, which is the
	// container as the pod has it; c.Env is not set. Its error is shown in the
	// pod's condition PodResizeInProgress while the call is repeated.
	Resize(ctx context.Context, c Container) error
}

// EphemeralStarter is a provider that adds containers to a running pod. It
// serves kubectl debug.
type EphemeralStarter interface {
	// StartEphemeral is Start for one of c.Pod's ephemeral containers. target,
	// if not nil, is the running attempt whose processes it is to see. A
	// RefusedError holds back this container alone.
	StartEphemeral(ctx context.Context, c Container, target *ID) error
}

// PodUpdater is a provider that acts on a pod's labels or annotations after its
// containers have started.
type PodUpdater interface {
	// UpdatePod is called when they may have changed. A RefusedError becomes a
	// warning event, and leaves the pod running.
	UpdatePod(ctx context.Context, pod *corev1.Pod) error
}
