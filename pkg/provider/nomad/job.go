package nomad

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/text/unicode/norm"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/dockerspec"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/podspec"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/record"
)

const (
	// taskName is the name of each job's one group and one task.
	taskName   = "main"
	recordMeta = "kubectl_trio_attempt"
	nodeMeta   = "kubectl_trio_node"
	// memoryMeta is the memory in MB at which the task is killed, for a driver that does not report such a kill.
	memoryMeta = "kubectl_trio_memory"
	gpuDevice  = "nvidia/gpu"

	// Nomad's MB is 1024 KiB.
	megabyte    = 1 << 20
	minMemoryMB = 10
	defaultMHz  = 100
	// The disk has to hold the rotated logs.
	minDiskMB = 300
)

// jobFor maps one attempt to a job that Nomad runs once.
func (s settings) jobFor(c provider.Container, f *fleet) (*api.Job, error) {
	datacenters, err := s.datacentersFor(c.Pod)
	security, refusal := s.admitContainer(c.Pod, c.Spec)
	// HCL normalises every string that it reads.
	denormal := func(word string) bool { return !norm.NFC.IsNormalString(word) }
	rewritten := dockerspec.CheckWords(c, denormal,
		"Nomad would rewrite this text to Unicode form NFC; pass it in an environment variable, which arrives unchanged")
	if err := cmp.Or(err, refusal, dockerspec.CheckText(c), rewritten); err != nil {
		return nil, err
	}
	grace := ptr.Deref(c.Pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	task := &api.Task{
		Name: taskName, Driver: s.driver, Env: environment(c), Resources: s.resources(c.Spec, f),
		// These two apply when Nomad itself stops the task, as in a drain.
		KillSignal: "SIGTERM", KillTimeout: new(time.Duration(grace) * time.Second),
	}
	if s.driver == driverDocker {
		s.configureDocker(task, c, security)
	} else {
		words := escapeConfigs(slices.Concat(c.Spec.Command, c.Spec.Args))
		task.Config = map[string]any{"command": words[0], "args": words[1:]}
	}
	meta := map[string]string{recordMeta: record.Encode(c.ID), nodeMeta: s.node, dollarMeta: "$"}
	if s.driver == driverRawExec {
		meta[memoryMeta] = strconv.Itoa(*task.Resources.MemoryMB)
	}
	diskMB := ceilDiv(dockerspec.Ceiling(c.Spec, corev1.ResourceEphemeralStorage).Value(), megabyte)
	return &api.Job{
		ID: new(s.jobID(c.ID)), Name: new(c.ID.String()), Type: new(api.JobTypeBatch),
		Namespace: &s.namespace, NodePool: &s.nodePool, Datacenters: datacenters,
		Meta: meta,
		TaskGroups: []*api.TaskGroup{{
			Name: new(taskName), Count: new(1), Tasks: []*api.Task{task},
			RestartPolicy:    &api.RestartPolicy{Attempts: new(0), Mode: new(api.RestartPolicyModeFail)},
			ReschedulePolicy: &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)},
			EphemeralDisk:    &api.EphemeralDisk{SizeMB: new(max(diskMB, minDiskMB))},
		}},
	}, nil
}

func environment(c provider.Container) map[string]string {
	env := map[string]string{"HOSTNAME": podspec.Hostname(c.Pod)}
	for _, v := range c.Env {
		env[v.Name] = escapeEnv(v.Value)
	}
	return env
}

// resources reserves the limits, because Nomad has one figure for both and kills a task at it.
// A container without a memory limit may go beyond its figure, where the cluster allows oversubscription.
func (s settings) resources(c corev1.Container, f *fleet) *api.Resources {
	mhz := cmp.Or(ceilDiv(dockerspec.Ceiling(c, corev1.ResourceCPU).MilliValue()*f.mhzPerCPU, 1000), defaultMHz)
	if s.driver == driverDocker && !c.Resources.Limits.Cpu().IsZero() {
		mhz = max(mhz, f.leastHardMHz)
	}
	memory := cmp.Or(dockerspec.Ceiling(c, corev1.ResourceMemory).Value(), s.defaultMemory.Value())
	r := &api.Resources{CPU: &mhz, MemoryMB: new(max(ceilDiv(memory, megabyte), minMemoryMB))}
	if c.Resources.Limits.Memory().IsZero() && f.largestMemoryMB > *r.MemoryMB {
		r.MemoryMaxMB = new(f.largestMemoryMB)
	}
	if gpus := dockerspec.Ceiling(c, dockerspec.GPU).Value(); gpus > 0 {
		r.Devices = []*api.RequestedDevice{{Name: gpuDevice, Count: new(uint64(gpus))}}
	}
	return r
}

func ceilDiv(n, by int64) int { return int((n + by - 1) / by) }

func (s settings) configureDocker(task *api.Task, c provider.Container, security dockerspec.Security) {
	task.Config = map[string]any{"image": c.Spec.Image, "image_pull_timeout": s.pullTimeout.String()}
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
	setIf(!c.Pod.Spec.HostNetwork, "hostname", podspec.Hostname(c.Pod))
	setIf(security.ReadOnlyRoot, "readonly_rootfs", true)
	setIf(security.NoNewPrivileges, "security_opt", []string{"no-new-privileges"})
	setIf(len(security.DropCapabilities) > 0, "cap_drop", escapeConfigs(security.DropCapabilities))
	if len(c.Credentials) > 0 {
		login := c.Credentials[0]
		task.Config["auth"] = []map[string]string{{
			"username": escapeConfig(login.Username), "password": escapeConfig(login.Password),
			"server_address": dockerspec.LoginServer(c.Spec.Image),
		}}
	}
	if security.User != nil {
		task.User = fmt.Sprint(*security.User)
	}
	if security.Group != nil {
		task.User += fmt.Sprintf(":%d", *security.Group)
	}
}
