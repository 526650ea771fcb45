package poddir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/cri/internal/translate"
)

// unfinishedMode is the mode of a volume that has been made but not yet opened to its pod.
// No pod has a use for it.
const unfinishedMode = 0o000

// WriteVolume makes a volume of the pod, or brings its files up to date.
func (d Dir) WriteVolume(node translate.Node, pod *corev1.Pod, volume provider.Volume) error {
	if err := d.writeVolume(node, pod, volume); err != nil {
		return fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Spec.Name, err)
	}
	return nil
}

func (d Dir) writeVolume(node translate.Node, pod *corev1.Pod, volume provider.Volume) error {
	spec := volume.Spec
	if spec.HostPath != nil {
		return prepareHostPath(spec.HostPath)
	}
	dir := d.volume(spec)
	err := checkName(spec.Name)
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(dir), 0o700), os.MkdirAll(dir, unfinishedMode))
	}
	switch {
	case err != nil:
	case spec.EmptyDir != nil && spec.EmptyDir.Medium == corev1.StorageMediumMemory:
		err = mountTmpfs(dir, node.TmpfsSize(pod, spec.EmptyDir))
	case spec.Secret != nil, spec.Projected != nil: // Secrets and tokens never reach the disk.
		err = mountTmpfs(dir, 0)
	}
	if err != nil {
		return err
	}
	group := ptr.Deref(pod.Spec.SecurityContext, corev1.PodSecurityContext{}).FSGroup
	if spec.EmptyDir != nil {
		return openEmptyDir(dir, ptr.Deref(spec.EmptyDir.Mode, 0o777), group)
	}
	return project(dir, volume.Files, group)
}

func (d Dir) volume(spec corev1.Volume) string {
	if spec.HostPath != nil {
		return spec.HostPath.Path
	}
	return filepath.Join(d.path, "volumes", spec.Name)
}

// openEmptyDir gives a new emptyDir its mode. Later on the mode is the pod's to change.
func openEmptyDir(dir string, unixMode int32, group *int64) error {
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != unfinishedMode {
		return err
	}
	mode := fs.FileMode(unixMode).Perm()
	if unixMode&0o1000 != 0 {
		mode |= fs.ModeSticky
	}
	if group != nil {
		mode |= fs.ModeSetgid | 0o770
	}
	return setAccess(dir, mode, group)
}

func setAccess(path string, mode fs.FileMode, group *int64) error {
	return errors.Join(os.Chown(path, -1, int(ptr.Deref(group, -1))), os.Chmod(path, mode))
}

func prepareHostPath(source *corev1.HostPathVolumeSource) error {
	var want fs.FileMode
	var noun string
	kind := ptr.Deref(source.Type, corev1.HostPathUnset)
	switch kind {
	case corev1.HostPathUnset:
		return nil
	case corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate:
		want, noun = fs.ModeDir, "directory"
	case corev1.HostPathFile, corev1.HostPathFileOrCreate:
		want, noun = 0, "file"
	case corev1.HostPathSocket:
		want, noun = fs.ModeSocket, "socket file"
	case corev1.HostPathCharDev:
		want, noun = fs.ModeDevice|fs.ModeCharDevice, "character device"
	case corev1.HostPathBlockDev:
		want, noun = fs.ModeDevice, "block device"
	default:
		return fmt.Errorf("unknown hostPath type %q", kind)
	}
	info, err := os.Stat(source.Path)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && kind == corev1.HostPathDirectoryOrCreate:
		return os.MkdirAll(source.Path, 0o755)
	case missing && kind == corev1.HostPathFileOrCreate:
		file, err := os.OpenFile(source.Path, os.O_CREATE, 0o644)
		if err != nil {
			return err
		}
		return file.Close()
	case err != nil || info.Mode().Type() != want:
		return fmt.Errorf("hostPath type check failed: %s is not a %s", source.Path, noun)
	}
	return nil
}
