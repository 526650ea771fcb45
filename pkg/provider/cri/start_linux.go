package cri

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri/internal/translate"
)

// reasonCreateError is the kubelet's word for a container that the runtime will not create.
const reasonCreateError = "CreateContainerError"

func (b *backend) Start(ctx context.Context, c provider.Container) error {
	if err := b.Admit(c.Pod); err != nil {
		return err
	}
	return b.submit(ctx, c, "")
}

// submit starts a container, in the process namespace of the one with the id target, if any.
func (b *backend) submit(ctx context.Context, c provider.Container, target string) error {
	unlock, err := b.podLocks.lock(ctx, c.ID.Pod.UID)
	if err != nil {
		return err
	}
	// The runtime fails a container for good if its start is cancelled, so that is left to finish.
	done := make(chan error, 1)
	b.starting.RLock()
	go func() {
		defer b.starting.RUnlock()
		defer unlock()
		done <- b.start(ctx, c, target)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *backend) start(ctx context.Context, c provider.Container, target string) error {
	existing, err := b.findContainer(ctx, c.ID)
	if err != nil {
		return err
	}
	if existing != nil && existing.GetState() == runtimeapi.ContainerState_CONTAINER_CREATED {
		sandbox, err := b.runningSandbox(ctx, c.ID.Pod)
		if err != nil {
			return err
		}
		// An earlier request may be starting it at this moment, so a replacement could be the command's
		// second run. Of two requests to start one container, the runtime lets one through.
		if sandbox.GetId() == existing.GetPodSandboxId() {
			return b.run(ctx, existing.GetId())
		}
	}
	if existing != nil {
		if again, err := b.startsAgain(ctx, existing.GetId()); !again {
			return err
		}
		if err := b.removeContainer(ctx, existing.GetId()); err != nil {
			return err
		}
	}
	id, err := b.create(ctx, c, target)
	if err != nil {
		return err
	}
	return b.run(ctx, id)
}

// run starts a container that has been created.
func (b *backend) run(ctx context.Context, id string) error {
	ctx = context.WithoutCancel(ctx)
	_, startErr := b.runtime.StartContainer(ctx, &runtimeapi.StartContainerRequest{ContainerId: id})
	if !answered(startErr) {
		return startErr
	}
	// A process that cannot start leaves an exited container, which List reports with the cause.
	switch again, err := b.startsAgain(ctx, id); {
	case hasCode(err, codes.NotFound): // CRI-O removes it instead.
		return &provider.StartError{Err: startErr}
	case again:
		return startErr
	default:
		return err
	}
}

func (b *backend) startsAgain(ctx context.Context, id string) (bool, error) {
	reply, err := b.runtime.ContainerStatus(ctx, &runtimeapi.ContainerStatusRequest{ContainerId: id})
	return err == nil && interrupted(reply.GetStatus()), err
}

// interrupted reports whether a container's start was cut short, by a crash of this process or of
// the runtime, at a point where its command cannot have run. List leaves such a container out and
// Start takes it up again. Once containerd has created the task, it may have run, and the failure stands.
func interrupted(status *runtimeapi.ContainerStatus) bool {
	cause, noTask := strings.CutPrefix(status.GetMessage(), "failed to create containerd task")
	return status.GetState() == runtimeapi.ContainerState_CONTAINER_CREATED || noTask && cutShort.MatchString(cause)
}

// cutShort matches the end of a request, and what a runtime that crashed has left of its first try.
var cutShort = regexp.MustCompile(`context canceled|signal: killed|already exists`)

func (b *backend) create(ctx context.Context, c provider.Container, target string) (id string, err error) {
	sandbox, err := b.runningSandbox(ctx, c.ID.Pod)
	if err != nil {
		return "", err
	}
	image, err := b.findImage(ctx, c.Spec.Image)
	if err != nil {
		return "", err
	} else if image == nil {
		return "", &provider.WaitError{
			Reason: reasonCreateError, Message: fmt.Sprintf("the runtime has no image %q", c.Spec.Image),
		}
	}
	config, err := b.node.Container(c, image)
	if err != nil {
		return "", err
	}
	ips, ipsErr := b.sandboxIPs(ctx, c.ID.Pod.UID, sandbox.GetId())
	sandboxConfig, configErr := b.sandboxConfig(ctx, c.Pod, sandbox.GetMetadata().GetAttempt())
	files, filesErr := b.files.Attempt(c.ID)
	if err := cmp.Or(ipsErr, configErr, filesErr); err != nil {
		return "", err
	}
	translate.Join(config, sandboxConfig, target)
	machineHosts, _ := os.ReadFile("/etc/hosts") // A machine need not have one.
	if config.Mounts, err = files.Prepare(c, b.node.Hosts(c.Pod, ips, string(machineHosts))); err != nil {
		return "", &provider.WaitError{Reason: provider.ReasonConfigError, Message: err.Error()}
	}
	created, err := b.runtime.CreateContainer(ctx, &runtimeapi.CreateContainerRequest{
		PodSandboxId: sandbox.GetId(), Config: config, SandboxConfig: sandboxConfig,
	})
	if answered(err) {
		return "", &provider.WaitError{Reason: reasonCreateError, Message: err.Error()}
	}
	return created.GetContainerId(), err
}

// findContainer returns nil if the runtime has no container for the attempt.
func (b *backend) findContainer(ctx context.Context, id provider.ID) (*runtimeapi.Container, error) {
	containers, err := b.listContainers(ctx, b.node.SelectAttempt(id))
	if err != nil || len(containers) == 0 {
		return nil, err
	}
	_, err = translate.AttemptOf(containers[0].GetLabels())
	return containers[0], err
}

// containerID returns the runtime's id of an attempt, or provider.ErrNotFound.
func (b *backend) containerID(ctx context.Context, id provider.ID) (string, error) {
	container, err := b.findContainer(ctx, id)
	if err == nil && container == nil {
		err = provider.ErrNotFound
	}
	return container.GetId(), err
}

func (b *backend) listContainers(ctx context.Context, selector map[string]string) ([]*runtimeapi.Container, error) {
	list, err := b.runtime.ListContainers(ctx, &runtimeapi.ListContainersRequest{
		Filter: &runtimeapi.ContainerFilter{LabelSelector: selector},
	})
	return list.GetContainers(), err
}
