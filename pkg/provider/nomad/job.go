package nomad

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/text/unicode/norm"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/dockerspec"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/record"
)

const (
	// taskName is the name of each job's one group and one task.
	taskName   = "main"
	recordMeta = "kubectl_trio_attempt"
	nodeMeta   = "kubectl_trio_node"
	gpuDevice  = "nvidia/gpu"

	// Nomad's MB is 1024 KiB.
	megabyte    = 1 << 20
	minMemoryMB = 10
	defaultMHz  = 100
	// The disk has to hold the rotated logs.
	minDiskMB = 300
)

// jobFor maps one attempt to a job that Nomad runs once.
func (s settings) jobFor(c provider.Container, mhzPerCPU int64) (*api.Job, error) {
	datacenters, err := s.datacentersFor(c.Pod)
	// HCL normalises every string that it reads.
	denormal := func(word string) bool { return !norm.NFC.IsNormalString(word) }
	if err := cmp.Or(err, s.admitContainer(c.Pod, c.Spec), dockerspec.CheckText(c), dockerspec.CheckWords(c, denormal,
		"Nomad would rewrite this text to Unicode form NFC; pass it in an environment variable, which arrives unchanged")); err != nil {
		return nil, err
	}
	grace := ptr.Deref(c.Pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	task := &api.Task{
		Name: taskName, Driver: s.driver, Env: environment(c), Resources: s.resources(c.Spec, mhzPerCPU),
		// These two apply when Nomad itself stops the task, as in a drain.
		KillSignal: "SIGTERM", KillTimeout: ptr.To(time.Duration(grace) * time.Second),
	}
	if s.driver == driverDocker {
		err = configureDocker(task, c)
	} else {
		words := escapeConfigs(slices.Concat(c.Spec.Command, c.Spec.Args))
		task.Config = map[string]any{"command": words[0], "args": words[1:]}
	}
	diskMB := ceilDiv(dockerspec.Ceiling(c.Spec, corev1.ResourceEphemeralStorage).Value(), megabyte)
	return &api.Job{
		ID: ptr.To(s.jobID(c.ID)), Name: ptr.To(c.ID.String()), Type: ptr.To(api.JobTypeBatch),
		Namespace: &s.namespace, NodePool: &s.nodePool, Datacenters: datacenters,
		Meta: map[string]string{recordMeta: record.Encode(c.ID), nodeMeta: s.node, dollarMeta: "$"},
		TaskGroups: []*api.TaskGroup{{
			Name: ptr.To(taskName), Count: ptr.To(1), Tasks: []*api.Task{task},
			RestartPolicy:    &api.RestartPolicy{Attempts: ptr.To(0), Mode: ptr.To(api.RestartPolicyModeFail)},
			ReschedulePolicy: &api.ReschedulePolicy{Attempts: ptr.To(0), Unlimited: ptr.To(false)},
			EphemeralDisk:    &api.EphemeralDisk{SizeMB: ptr.To(max(diskMB, minDiskMB))},
		}},
	}, err
}

func environment(c provider.Container) map[string]string {
	env := map[string]string{"HOSTNAME": dockerspec.Hostname(c.Pod)}
	for _, v := range c.Env {
		env[v.Name] = escapeEnv(v.Value)
	}
	return env
}

// resources reserves the limits, because Nomad has one figure for both and kills a task at it.
func (s settings) resources(c corev1.Container, mhzPerCPU int64) *api.Resources {
	mhz := ceilDiv(dockerspec.Ceiling(c, corev1.ResourceCPU).MilliValue()*mhzPerCPU, 1000)
	memory := cmp.Or(dockerspec.Ceiling(c, corev1.ResourceMemory).Value(), s.defaultMemory.Value())
	r := &api.Resources{CPU: ptr.To(cmp.Or(mhz, defaultMHz)), MemoryMB: ptr.To(max(ceilDiv(memory, megabyte), minMemoryMB))}
	if gpus := dockerspec.Ceiling(c, dockerspec.GPU).Value(); gpus > 0 {
		r.Devices = []*api.RequestedDevice{{Name: gpuDevice, Count: ptr.To(uint64(gpus))}}
	}
	return r
}

func ceilDiv(n, by int64) int { return int((n + by - 1) / by) }

func configureDocker(task *api.Task, c provider.Container) error {
	security, err := dockerspec.SecurityOf(c.Pod, c.Spec)
	if err != nil {
		return err
	}
	task.Config = map[string]any{"image": c.Spec.Image}
	setIf := func(wanted bool, key string, value any) {
		if wanted {
			task.Config[key] = value
		}
	}
	setIf(len(c.Spec.Command) > 0, "entrypoint", escapeConfigs(c.Spec.Command))
	setIf(len(c.Spec.Args) > 0, "args", escapeConfigs(c.Spec.Args))
	setIf(c.Spec.WorkingDir != "", "work_dir", escapeConfig(c.Spec.WorkingDir))
	setIf(c.Spec.ImagePullPolicy == corev1.PullAlways, "force_pull", true)
	setIf(!c.Spec.Resources.Limits.Cpu().IsZero(), "cpu_hard_limit", true)
	setIf(c.Pod.Spec.HostNetwork, "network_mode", "host")
	setIf(!c.Pod.Spec.HostNetwork, "hostname", dockerspec.Hostname(c.Pod))
	setIf(security.ReadOnlyRoot, "readonly_rootfs", true)
	setIf(security.NoNewPrivileges, "security_opt", []string{"no-new-privileges"})
	setIf(len(security.DropCapabilities) > 0, "cap_drop", escapeConfigs(security.DropCapabilities))
	if len(c.Credentials) > 0 {
		login := c.Credentials[0]
		task.Config["auth"] = []map[string]string{{
			"username": escapeConfig(login.Username), "password": escapeConfig(login.Password), "server_address": escapeConfig(login.Server),
		}}
	}
	if security.User != nil {
		task.User = fmt.Sprint(*security.User)
	}
	if security.Group != nil {
		task.User += fmt.Sprintf(":%d", *security.Group)
	}
	return nil
}
