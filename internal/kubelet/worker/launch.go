package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/inputs"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// setup is the state of what a pod needs before its containers can start.
type setup struct {
	// launch starts one container at a time, in order, as a kubelet does.
	launch    task
	launching *container
	refresh   task
	// volumes keeps a launch and a refresh from writing at once.
	volumes    sync.Mutex
	hasVolumes bool
	hasSandbox bool
	podIPs     []string
	// inBackend says that the backend may hold something of the pod.
	inBackend bool
	// unsureSince is when the backend last may have changed unseen.
	unsureSince time.Time
}

// launch is one try at starting an attempt. It holds copies of what it needs,
// since it runs beside the Worker's goroutine.
type launch struct {
	w          *Worker
	c          *container
	request    provider.Container
	at         inputs.Placement
	hasVolumes bool
	hasSandbox bool
	// target is the attempt whose processes an ephemeral container is to see.
	target *provider.ID
	// submitted says that Start was called, whatever it answered.
	submitted bool
}

// podError is a failure that holds up every container, shown only as an event.
type podError struct {
	reason string
	error
}

func (e *podError) Unwrap() error { return e.error }

func (w *Worker) launch(c *container) {
	if w.setup.launch.busy() || w.refusal != "" || !w.host.BackendUp() || !w.pullAllowed(c) || !w.due(c.retry.notBefore) {
		return
	}
	id := provider.ID{Pod: w.ref, Container: c.name}
	if c.current != nil {
		id.Attempt = c.current.restarts() + 1
	}
	pod := w.allocatedPod()
	l := &launch{
		w: w, c: c, at: w.placement(), hasVolumes: w.setup.hasVolumes, target: w.targetOf(c),
		request: provider.Container{ID: id, Pod: pod, Spec: *c.specIn(pod)},
	}
	if w.start(&w.setup.launch, l.run, l.done) {
		w.setup.launching, w.setup.inBackend = c, true
	}
}

func (w *Worker) placement() inputs.Placement {
	return inputs.Placement{HostIP: w.host.IP, PodIPs: w.setup.podIPs, Allocatable: w.host.Node().Status.Allocatable}
}

func (l *launch) run(ctx context.Context) error {
	w, pod := l.w, l.request.Pod
	if err := call(ctx, l.preparePod); err != nil {
		return err
	}
	credentials, unusable, err := w.inputs.Credentials(ctx, pod, l.request.Spec.Image)
	if err != nil {
		return &provider.WaitError{
			Reason: provider.ReasonConfigError, Message: "cannot read the image pull secrets: " + err.Error(),
		}
	}
	if len(unusable) > 0 {
		w.warn(nil, "FailedToRetrieveImagePullSecret", fmt.Sprintf(
			"Unable to retrieve some image pull secrets (%s); attempting to pull the image may not succeed.",
			strings.Join(unusable, ", ")))
	}
	l.request.Credentials = credentials
	if err := l.ensureImage(ctx); err != nil {
		return err
	}
	spec, env, err := w.inputs.Container(ctx, pod, &l.request.Spec, l.at)
	if err != nil {
		return &provider.WaitError{Reason: provider.ReasonConfigError, Message: err.Error()}
	}
	if !w.mountsVolumes() {
		spec.VolumeMounts = nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	l.request.Spec, l.request.Env, l.submitted = spec, env, true
	// A start that was cut short could still land later, unseen, so a deletion waits for its answer.
	return call(w.ctx, l.submit)
}

func (l *launch) submit(ctx context.Context) error {
	if starter, ok := l.w.host.Provider.(provider.EphemeralStarter); ok && l.c.role == ephemeral {
		return starter.StartEphemeral(ctx, l.request, l.target)
	}
	return l.w.host.Provider.Start(ctx, l.request)
}

func (l *launch) preparePod(ctx context.Context) error {
	if !l.hasVolumes {
		if err := l.w.writeVolumes(ctx, l.request.Pod, l.at); err != nil {
			return &podError{"FailedMount", err}
		}
		l.hasVolumes = true
	}
	if sandboxer, ok := l.w.host.Provider.(provider.Sandboxer); ok {
		sandbox, err := sandboxer.StartPod(ctx, l.request.Pod)
		if err != nil {
			//nolint:staticcheck // the kubelet's wording
			return &podError{"FailedCreatePodSandBox", fmt.Errorf("Failed to create pod sandbox: %w", err)}
		}
		l.at.PodIPs = slices.Clone(sandbox.IPs)
		if len(sandbox.IPs) == 0 {
			l.at.PodIPs = []string{l.at.HostIP}
		}
	}
	l.hasSandbox = true
	return nil
}

func (l *launch) done(err error) {
	w, c := l.w, l.c
	w.setup.launching = nil
	if l.hasVolumes && !w.setup.hasVolumes {
		w.setup.hasVolumes, w.setup.refresh.notBefore = true, w.now.Add(volumeRefresh)
	}
	if l.hasSandbox {
		w.setup.hasSandbox = true
		if len(l.at.PodIPs) > 0 {
			w.setup.podIPs = l.at.PodIPs
		}
	}
	shared, holdsUpPod := errors.AsType[*podError](err)
	if !holdsUpPod {
		// One container's trouble does not hold up its siblings.
		w.setup.launch.notBefore, w.setup.launch.failures = time.Time{}, 0
	}
	a := &attempt{
		Status: provider.Status{ID: l.request.ID, State: provider.Waiting},
		image:  l.request.Spec.Image, resources: l.request.Spec.Resources, since: time.Now(), secretsKnown: true,
	}
	if l.submitted {
		w.awaitListing()
		// The provider may have heard of an edit before it got the older pod.
		w.edits.unsent = w.edits.unsent || !sameLabelsAndAnnotations(l.request.Pod, w.pod)
	}

	refused, isRefused := errors.AsType[*provider.RefusedError](err)
	_, unstartable := errors.AsType[*provider.StartError](err)
	switch {
	case err == nil:
		c.retry, c.pullWait = task{}, pullBackoff{}
		w.push(c, a)
		w.note(c, "Created", "Created container: "+c.name)
	case w.end != nil, errors.Is(err, context.Canceled):
	case isRefused && c.role == ephemeral:
		w.refuseEphemeral(c, refused)
	case isRefused:
		w.refuse(refused)
	case unstartable:
		a.State, a.ExitCode, a.absent = provider.Exited, provider.ExitNotStarted, true
		a.Reason, a.Message = provider.ReasonStartError, w.inputs.Redact(err.Error())
		w.push(c, a)
		w.noticeExit(c)
	case holdsUpPod:
		w.warn(nil, shared.reason, shared.Error())
	default:
		w.wait(c, err)
	}
}

// wait shows why a container could not be started this time.
func (w *Worker) wait(c *container, err error) {
	message := w.inputs.Redact(err.Error())
	wait, hasReason := errors.AsType[*provider.WaitError](err)
	if !hasReason {
		c.retry.failed(w.now)
		c.waiting = &corev1.ContainerStateWaiting{Reason: "CreateContainerError", Message: message}
		w.warn(c, contract.ReasonBackendFault, "The backend did not start the container, and will be asked again: "+message)
		return
	}
	c.waiting = &corev1.ContainerStateWaiting{Reason: cmp.Or(wait.Reason, reasonCreating), Message: message}
	if isPullFailure(wait.Reason) {
		w.pullFailed(c, message)
		return
	}
	c.retry.failed(w.now)
	w.warnOfWait(c, wait.Reason, message)
}
