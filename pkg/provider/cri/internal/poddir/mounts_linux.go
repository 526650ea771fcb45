package poddir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	messageFile    = "termination-log"
	maxMessageSize = 4096
)

// Prepare makes the attempt's files afresh and returns the container's mounts.
func (a Attempt) Prepare(c provider.Container, hosts []byte) ([]*runtimeapi.Mount, error) {
	if err := a.Remove(); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(a.path, 0o700), os.MkdirAll(filepath.Dir(a.Log), 0o700)); err != nil {
		return nil, err
	}
	var mounts []*runtimeapi.Mount
	for i, m := range c.Spec.VolumeMounts {
		mount, err := a.volumeMount(c.Pod, m, filepath.Join(a.path, "subpath-"+strconv.Itoa(i)))
		if err != nil {
			return nil, err
		}
		mounts = append(mounts, mount)
	}
	readOnlyRoot := c.Spec.SecurityContext != nil && ptr.Deref(c.Spec.SecurityContext.ReadOnlyRootFilesystem, false)
	for _, file := range []struct {
		name, target string
		content      []byte
		mode         os.FileMode
		readOnly     bool
	}{
		{"hosts", "/etc/hosts", hosts, 0o644, readOnlyRoot},
		{messageFile, c.Spec.TerminationMessagePath, nil, 0o666, false},
	} {
		taken := slices.ContainsFunc(mounts, func(m *runtimeapi.Mount) bool { return m.GetContainerPath() == file.target })
		if taken || file.target == "" {
			continue
		}
		source := filepath.Join(a.path, file.name)
		if err := errors.Join(os.WriteFile(source, file.content, file.mode), os.Chmod(source, file.mode)); err != nil {
			return nil, err
		}
		mounts = append(mounts, &runtimeapi.Mount{
			HostPath: source, ContainerPath: file.target, Readonly: file.readOnly, SelinuxRelabel: true,
		})
	}
	return mounts, nil
}

func (a Attempt) volumeMount(pod *corev1.Pod, m corev1.VolumeMount, subPathTarget string) (*runtimeapi.Mount, error) {
	i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name })
	if i < 0 {
		return nil, fmt.Errorf("cannot find volume %q to mount", m.Name)
	}
	volume := pod.Spec.Volumes[i]
	writable := volume.EmptyDir != nil || volume.HostPath != nil
	mount := &runtimeapi.Mount{
		HostPath:      a.pod.volume(volume),
		ContainerPath: path.Join("/", m.MountPath),
		Readonly:      m.ReadOnly || !writable,
		// Under SELinux a container cannot open what lacks its label. The machine's own files keep theirs.
		SelinuxRelabel: volume.HostPath == nil,
	}
	switch ptr.Deref(m.MountPropagation, corev1.MountPropagationNone) {
	case corev1.MountPropagationHostToContainer:
		mount.Propagation = runtimeapi.MountPropagation_PROPAGATION_HOST_TO_CONTAINER
	case corev1.MountPropagationBidirectional:
		mount.Propagation = runtimeapi.MountPropagation_PROPAGATION_BIDIRECTIONAL
	case corev1.MountPropagationNone:
	}
	if m.SubPath != "" {
		if err := bindSubPath(mount.GetHostPath(), m.SubPath, subPathTarget, writable); err != nil {
			return nil, fmt.Errorf("failed to prepare subPath %q for volumeMount %q: %w", m.SubPath, m.Name, err)
		}
		mount.HostPath = subPathTarget
	}
	return mount, nil
}

// TerminationMessage returns the end of what the container wrote to its terminationMessagePath.
func (a Attempt) TerminationMessage() string {
	file, err := os.Open(filepath.Join(a.path, messageFile))
	if err != nil {
		return ""
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	message, _ := io.ReadAll(io.NewSectionReader(file, max(size-maxMessageSize, 0), maxMessageSize))
	return string(message)
}
