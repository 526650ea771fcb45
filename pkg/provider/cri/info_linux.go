package cri

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Info gives the runtime's health and the machine's size, since CRI has no notion of capacity.
func (b *backend) Info(ctx context.Context) (provider.Info, error) {
	version, err := b.runtime.Version(ctx, &runtimeapi.VersionRequest{})
	if hasCode(err, codes.Unimplemented) {
		return provider.Info{}, fmt.Errorf(
			"%s does not serve CRI runtime.v1; containerd does from 1.6, unless disabled_plugins lists cri", b.socket)
	} else if err != nil {
		return provider.Info{}, err
	}
	status, err := b.runtime.Status(ctx, &runtimeapi.StatusRequest{})
	if err != nil {
		return provider.Info{}, err
	}
	if why := notReady(status, runtimeapi.RuntimeReady); why != "" {
		return provider.Info{}, fmt.Errorf("%s is not ready: %s", version.GetRuntimeName(), why)
	}
	if _, err := b.images.ImageFsInfo(ctx, &runtimeapi.ImageFsInfoRequest{}); err != nil {
		return provider.Info{}, fmt.Errorf("image service: %w", err)
	}
	disk, err := writableDiskSize(string(b.files))
	if err != nil {
		return provider.Info{}, fmt.Errorf("cannot keep pods' files in %s: %w; run as root or set stateDir", b.files, err)
	}
	if _, err := b.readResolvConf(); err != nil {
		return provider.Info{}, err
	}

	network := "ready"
	if why := notReady(status, runtimeapi.NetworkReady); why != "" {
		if !b.node.AllowHostNetwork {
			return provider.Info{}, fmt.Errorf(
				"the runtime has no network for pods (%s); configure CNI, or set allowHostNetwork", why)
		}
		network = "not ready, so only hostNetwork pods can run: " + why
	}
	return provider.Info{
		Capacity: corev1.ResourceList{
			corev1.ResourceCPU:              *resource.NewQuantity(int64(runtime.NumCPU()), resource.DecimalSI),
			corev1.ResourceMemory:           *resource.NewQuantity(b.node.MemoryBytes, resource.BinarySI),
			corev1.ResourceEphemeralStorage: *resource.NewQuantity(disk, resource.BinarySI),
		},
		OS:      runtime.GOOS,
		Arch:    runtime.GOARCH,
		Version: version.GetRuntimeVersion(),
		Details: []string{
			fmt.Sprintf("runtime: %s at %s", version.GetRuntimeName(), b.socket),
			"pod network: " + network,
			"logs and volumes: under " + filepath.Dir(string(b.files)),
		},
	}, nil
}

// notReady returns why a condition of the runtime does not hold, or nothing if it does.
func notReady(status *runtimeapi.StatusResponse, condition string) string {
	for _, c := range status.GetStatus().GetConditions() {
		if c.GetType() == condition && !c.GetStatus() {
			return c.GetReason() + ": " + c.GetMessage()
		}
	}
	return ""
}

// writableDiskSize returns the size of the file system on which dir is or would be made.
func writableDiskSize(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	if errors.Is(err, fs.ErrNotExist) && dir != "/" {
		return writableDiskSize(filepath.Dir(dir))
	} else if err != nil {
		return 0, err
	}
	return int64(stat.Blocks * uint64(stat.Bsize)), unix.Access(dir, unix.W_OK)
}

func machineMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad pointer.
	return int64(info.Totalram) * int64(info.Unit)
}

func appArmorEnabled() bool {
	enabled, _ := os.ReadFile("/sys/module/apparmor/parameters/enabled")
	return strings.HasPrefix(string(enabled), "Y")
}

func unifiedCgroups() bool {
	var stat unix.Statfs_t
	return unix.Statfs("/sys/fs/cgroup", &stat) == nil && stat.Type == unix.CGROUP2_SUPER_MAGIC
}

func (b *backend) readResolvConf() (string, error) {
	if b.resolvConf == "" {
		return "", nil
	}
	text, err := os.ReadFile(b.resolvConf)
	if err != nil {
		return "", fmt.Errorf("setting resolvConf: %w", err)
	}
	return string(text), nil
}
