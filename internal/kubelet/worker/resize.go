package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/admission"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// deferredRetry is how often a deferred resize looks for room. That costs no request.
const deferredRetry = time.Second

// resize is the state of an in-place resize. As on a kubelet, resources pass
// from the spec to what the node has allocated, and from there to what is in force.
type resize struct {
	// pending says why the spec's resources are not allocated, as of pendingGeneration.
	pending           *admission.Rejection
	pendingGeneration int64
	// inProgress lasts from the allocation of generation until all of it is in force.
	inProgress bool
	generation int64
	failure    string
	step       task
}

func sameResources(a, b corev1.ResourceRequirements) bool {
	return maps.EqualFunc(a.Requests, b.Requests, resource.Quantity.Equal) &&
		maps.EqualFunc(a.Limits, b.Limits, resource.Quantity.Equal)
}

func (c *container) awaitsAllocation() bool { return !sameResources(c.spec.Resources, c.allocated) }

// awaitsResize reports whether the container runs, or is about to run again, with other resources than are allocated.
func (c *container) awaitsResize() bool {
	return c.current != nil && (c.live() || c.current.resized) && !sameResources(c.current.resources, c.allocated)
}

// allocate records that the ledger holds what the spec asks for.
func (w *Worker) allocate() {
	for _, c := range w.containers {
		c.allocated = c.spec.Resources
	}
}

// allocatedPod is the pod without a resize that is still pending.
func (w *Worker) allocatedPod() *corev1.Pod {
	if !slices.ContainsFunc(w.containers, (*container).awaitsAllocation) {
		return w.pod
	}
	pod := w.pod.DeepCopy()
	for _, c := range w.containers {
		c.specIn(pod).Resources = c.allocated
	}
	return pod
}

// recoverResize keeps a restart of the node from repeating the event of a pending resize.
func (w *Worker) recoverResize() {
	if c := findCondition(&w.pod.Status, corev1.PodResizePending); c != nil {
		w.resize.pending = &admission.Rejection{Reason: c.Reason, Message: c.Message}
		w.resize.pendingGeneration = c.ObservedGeneration
	}
}

// allocateResize finds room for what the spec asks for, or notes why there is none.
func (w *Worker) allocateResize() {
	r := &w.resize
	if !slices.ContainsFunc(w.containers, (*container).awaitsAllocation) {
		r.pending = nil
		return
	}
	rejection := w.reserveResize()
	if rejection == nil {
		w.allocate()
		r.pending, r.inProgress, r.generation, r.failure = nil, true, w.pod.Generation, ""
		r.step.interrupt()
		r.step.notBefore, w.setup.refresh.notBefore = time.Time{}, time.Time{}
		w.note(nil, "ResizeStarted", resizeMessage("started", w.pod, r.generation, ""))
		return
	}
	if r.pending == nil || r.pending.Reason != rejection.Reason || r.pendingGeneration != w.pod.Generation {
		w.warn(nil, "Resize"+rejection.Reason, resizeMessage(rejection.Reason, w.pod, w.pod.Generation, rejection.Message))
	}
	r.pending, r.pendingGeneration = rejection, w.pod.Generation
	if rejection.Reason == corev1.PodReasonDeferred {
		w.due(w.now.Add(deferredRetry))
	}
}

func (w *Worker) reserveResize() *admission.Rejection {
	_, resizes := w.host.Provider.(provider.Resizer)
	submitted := func(c *container) bool { return c.awaitsAllocation() && (c.live() || w.setup.launching == c) }
	if !resizes && slices.ContainsFunc(w.containers, submitted) {
		message := fmt.Sprintf("Provider %s cannot resize a container that it has been given", w.host.ProviderName)
		return &admission.Rejection{Reason: corev1.PodReasonInfeasible, Message: message}
	}
	return w.host.Ledger.Resize(w.pod, w.host.Node())
}

// applyResize puts what is allocated in force, one container at a time.
func (w *Worker) applyResize() {
	r := &w.resize
	for _, c := range w.containers {
		switch a := c.current; {
		case !c.awaitsResize() || a.State != provider.Running || !a.killAt.IsZero():
		case c.resizeNeedsRestart():
			a.mustRestart, a.resized = true, true
			w.stop(c, fmt.Sprintf("Container %s resize requires restart", c.name), w.now.Add(w.gracePeriod()))
		default:
			w.resizeInPlace(c)
		}
	}
	// A launch that is under way may carry the resources of before.
	if r.inProgress && !r.step.busy() && !w.setup.launch.busy() &&
		!slices.ContainsFunc(w.containers, (*container).awaitsResize) {
		r.inProgress, r.failure = false, ""
		w.note(nil, "ResizeCompleted", resizeMessage("completed", w.allocatedPod(), r.generation, ""))
	}
}

func (c *container) resizeNeedsRestart() bool {
	was, is := c.current.resources, c.allocated
	return slices.ContainsFunc(c.spec.ResizePolicy, func(p corev1.ContainerResizePolicy) bool {
		name := p.ResourceName
		same := was.Requests[name].Equal(is.Requests[name]) && was.Limits[name].Equal(is.Limits[name])
		return p.RestartPolicy == corev1.RestartContainer && !same
	})
}

func (w *Worker) resizeInPlace(c *container) {
	resizer, ok := w.host.Provider.(provider.Resizer)
	if !ok {
		return
	}
	r, a, pod, generation := &w.resize, c.current, w.allocatedPod(), w.resize.generation
	request := provider.Container{ID: a.ID, Pod: pod, Spec: *c.specIn(pod)}
	w.startCall(&r.step, func(ctx context.Context) error { return resizer.Resize(ctx, request) }, func(err error) {
		switch {
		case err == nil:
			a.resources, r.failure = request.Spec.Resources, ""
		case generation != r.generation:
			r.step.notBefore = time.Time{}
		case c.live() && w.end == nil:
			r.failure = w.inputs.Redact(fmt.Sprintf("cannot resize container %s: %v", c.name, err))
			w.warn(nil, "ResizeError", resizeMessage("error", pod, generation, r.failure))
		}
	})
}
