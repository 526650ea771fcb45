package cri

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri/internal/translate"
)

func (b *backend) WriteVolumes(ctx context.Context, pod *corev1.Pod, volumes []provider.Volume) error {
	dir, err := b.files.Pod(provider.RefOf(pod))
	if err := cmp.Or(err, b.Admit(pod)); err != nil {
		return err
	}
	unlock, err := b.podLocks.lock(ctx, pod.UID)
	if err != nil {
		return err
	}
	defer unlock()
	if err := dir.Create(); err != nil {
		return err
	}
	for _, volume := range volumes {
		if err := dir.WriteVolume(b.node, pod, volume); err != nil {
			return err
		}
	}
	return nil
}

func (b *backend) StartPod(ctx context.Context, pod *corev1.Pod) (provider.Sandbox, error) {
	if err := b.Admit(pod); err != nil {
		return provider.Sandbox{}, err
	}
	unlock, err := b.podLocks.lock(ctx, pod.UID)
	if err != nil {
		return provider.Sandbox{}, err
	}
	defer unlock()
	ref := provider.RefOf(pod)
	sandboxes, err := b.listSandboxes(ctx, b.node.SelectPod(ref))
	if err != nil {
		return provider.Sandbox{}, err
	}
	id := readySandbox(sandboxes).GetId()
	if id == "" {
		if id, err = b.replaceSandboxes(ctx, pod, sandboxes); err != nil {
			return provider.Sandbox{}, err
		}
	}
	ips, err := b.sandboxIPs(ctx, pod.UID, id)
	return provider.Sandbox{Pod: ref, IPs: ips}, err
}

// replaceSandboxes starts a sandbox in place of dead ones. Those that hold attempts are kept,
// since the attempts' exit codes would go with them.
func (b *backend) replaceSandboxes(
	ctx context.Context, pod *corev1.Pod, dead []*runtimeapi.PodSandbox,
) (id string, err error) {
	if err := b.checkRuntimeCanRun(ctx, pod); err != nil {
		return "", err
	}
	var attempt uint32
	for _, sandbox := range dead {
		attempt = max(attempt, sandbox.GetMetadata().GetAttempt()+1)
		held, err := b.containersIn(ctx, sandbox.GetId())
		if err == nil {
			err = b.endSandbox(ctx, sandbox.GetId(), len(held) == 0)
		}
		if err != nil {
			return "", err
		}
	}
	dir, err := b.files.Pod(provider.RefOf(pod))
	if err != nil {
		return "", err
	}
	if err := dir.Create(); err != nil {
		return "", err
	}
	config, err := b.sandboxConfig(ctx, pod, attempt)
	if err != nil {
		return "", err
	}
	started, err := b.runtime.RunPodSandbox(ctx, &runtimeapi.RunPodSandboxRequest{
		Config: config, RuntimeHandler: b.runtimeHandler,
	})
	return started.GetPodSandboxId(), err
}

func (b *backend) checkRuntimeCanRun(ctx context.Context, pod *corev1.Pod) error {
	status, err := b.runtime.Status(ctx, &runtimeapi.StatusRequest{})
	if err != nil {
		return err
	}
	if translate.StrictGroups(pod) && !status.GetFeatures().GetSupplementalGroupsPolicy() {
		return provider.Refuse("spec.securityContext.supplementalGroupsPolicy",
			"this runtime would ignore Strict; containerd applies it from 2.0")
	}
	// Trying anyway would leave a sandbox that containerd can neither stop nor remove.
	if why := notReady(status, runtimeapi.NetworkReady); why != "" && !pod.Spec.HostNetwork {
		return fmt.Errorf("failed to setup network, because the runtime has none for pods (%s); configure CNI", why)
	}
	return b.checkHostPorts(ctx, pod)
}

func (b *backend) sandboxConfig(ctx context.Context, pod *corev1.Pod, attempt uint32) (*runtimeapi.PodSandboxConfig, error) {
	dir, dirErr := b.files.Pod(provider.RefOf(pod))
	resolvConf, resolvErr := b.readResolvConf()
	parent, parentErr := b.podCgroupParent(ctx)
	if err := cmp.Or(dirErr, resolvErr, parentErr); err != nil {
		return nil, err
	}
	at := translate.Placement{LogDirectory: dir.LogDirectory(), CgroupParent: parent, HostResolvConf: resolvConf}
	return b.node.Sandbox(pod, attempt, at), nil
}

// podCgroupParent leaves the choice to the runtime, except under systemd, where it needs a slice.
func (b *backend) podCgroupParent(ctx context.Context) (string, error) {
	if b.cgroupParent != "" {
		return b.cgroupParent, nil
	}
	config, err := b.runtime.RuntimeConfig(ctx, &runtimeapi.RuntimeConfigRequest{})
	if hasCode(err, codes.Unimplemented) {
		return "", nil
	}
	if linux := config.GetLinux(); linux != nil && linux.GetCgroupDriver() == runtimeapi.CgroupDriver_SYSTEMD {
		return "system.slice", nil
	}
	return "", err
}

func (b *backend) ListPods(ctx context.Context) ([]provider.Sandbox, error) {
	sandboxes, err := b.listSandboxes(ctx, b.node.SelectAll())
	if err != nil {
		return nil, err
	}
	withFiles, err := b.files.List()
	if err != nil {
		return nil, err
	}
	pods := map[types.UID]provider.Sandbox{}
	for _, ref := range withFiles {
		pods[ref.UID] = provider.Sandbox{Pod: ref}
	}
	for _, sandbox := range sandboxes {
		ref, err := translate.PodOf(sandbox.GetLabels())
		if err != nil {
			return nil, err
		}
		ips := pods[ref.UID].IPs
		if isReady(sandbox) {
			if ips, err = b.sandboxIPs(ctx, ref.UID, sandbox.GetId()); ignoreNotFound(err) != nil {
				return nil, err
			}
		}
		pods[ref.UID] = provider.Sandbox{Pod: ref, IPs: ips}
	}
	b.forgetAddresses(func(uid types.UID) bool { _, listed := pods[uid]; return !listed })
	return slices.Collect(maps.Values(pods)), nil
}

func (b *backend) StopPod(ctx context.Context, pod provider.PodRef) error {
	return b.endPod(ctx, pod, false)
}

func (b *backend) RemovePod(ctx context.Context, pod provider.PodRef) error {
	return b.endPod(ctx, pod, true)
}

func (b *backend) endPod(ctx context.Context, pod provider.PodRef, remove bool) error {
	dir, err := b.files.Pod(pod)
	if err != nil {
		return err
	}
	unlock, err := b.podLocks.lock(ctx, pod.UID)
	if err != nil {
		return err
	}
	defer unlock()
	sandboxes, err := b.listSandboxes(ctx, b.node.SelectPod(pod))
	for _, sandbox := range sandboxes {
		err = errors.Join(err, b.endSandbox(ctx, sandbox.GetId(), remove))
	}
	b.forgetAddresses(func(uid types.UID) bool { return uid == pod.UID })
	if err != nil || !remove {
		return err
	}
	return dir.Remove()
}

// endSandbox kills a sandbox's containers and frees its address.
func (b *backend) endSandbox(ctx context.Context, id string, remove bool) error {
	_, err := b.runtime.StopPodSandbox(ctx, &runtimeapi.StopPodSandboxRequest{PodSandboxId: id})
	if err == nil && remove {
		err = b.removeSandbox(ctx, id)
	}
	return ignoreNotFound(err)
}

func (b *backend) listSandboxes(ctx context.Context, selector map[string]string) ([]*runtimeapi.PodSandbox, error) {
	list, err := b.runtime.ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{
		Filter: &runtimeapi.PodSandboxFilter{LabelSelector: selector},
	})
	return list.GetItems(), err
}

func (b *backend) containersIn(ctx context.Context, sandboxID string) ([]*runtimeapi.Container, error) {
	list, err := b.runtime.ListContainers(ctx, &runtimeapi.ListContainersRequest{
		Filter: &runtimeapi.ContainerFilter{PodSandboxId: sandboxID},
	})
	return list.GetContainers(), err
}

func isReady(sandbox *runtimeapi.PodSandbox) bool {
	return sandbox.GetState() == runtimeapi.PodSandboxState_SANDBOX_READY
}

// readySandbox returns nil if none is ready.
func readySandbox(sandboxes []*runtimeapi.PodSandbox) *runtimeapi.PodSandbox {
	if i := slices.IndexFunc(sandboxes, isReady); i >= 0 {
		return sandboxes[i]
	}
	return nil
}

func (b *backend) runningSandbox(ctx context.Context, pod provider.PodRef) (*runtimeapi.PodSandbox, error) {
	sandboxes, err := b.listSandboxes(ctx, b.node.SelectPod(pod))
	if sandbox := readySandbox(sandboxes); sandbox != nil || err != nil {
		return sandbox, err
	}
	return nil, fmt.Errorf("pod %s/%s has no running sandbox", pod.Namespace, pod.Name)
}
