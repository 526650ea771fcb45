package nomad

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/nomad/api"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
)

// validJob asks the agent, which checks all of a job but its driver's config.
func validJob(t *testing.T, driver string, c provider.Container) *api.Task {
	t.Helper()
	job, err := openNew(t, provider.Values{"driver": driver}).jobFor(c, &fleet{mhzPerCPU: 2400, leastHardMHz: 25, largestMemoryMB: 4096})
	if err != nil {
		t.Fatal(err)
	}
	verdict, _, err := agent(t).API.Jobs().Validate(job, nil)
	if err != nil || verdict.Error != "" || verdict.Warnings != "" && !onlyIgnoresMemoryMax(verdict.Warnings) {
		t.Fatalf("Nomad's validation: %+v, %v", verdict, err)
	}
	return job.TaskGroups[0].Tasks[0]
}

func onlyIgnoresMemoryMax(warnings string) bool {
	return strings.HasPrefix(warnings, "1 warning") && strings.Contains(warnings, "oversubscription is not enabled")
}

func TestDockerJob(t *testing.T) {
	t.Parallel()
	c := at.Command("python", "-c")
	c.Spec.Args, c.Spec.WorkingDir, c.Spec.ImagePullPolicy = []string{"print('${x}')"}, "/work", corev1.PullAlways
	c.Spec.Resources.Limits = at.Resources("cpu", "2", "nvidia.com/gpu", "2")
	c.Pod.Spec.Hostname = "worker-0"
	c.Spec.SecurityContext = &corev1.SecurityContext{
		RunAsUser: new(int64(1000)), RunAsGroup: new(int64(2000)), RunAsNonRoot: new(true), ReadOnlyRootFilesystem: new(true),
		AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	c.Credentials = []provider.Credential{{Server: "https://index.docker.io/v1/", Username: "me", Password: "%{p"}}
	task := validJob(t, driverDocker, c)
	want := map[string]any{
		"image": "busybox", "entrypoint": []string{"python", "-c"}, "args": []string{`${"print('\u0024{x}')"}`}, "work_dir": "/work",
		"image_pull_timeout": "1h0m0s", "force_pull": true, "cpu_hard_limit": true, "hostname": "worker-0", "readonly_rootfs": true,
		"security_opt": []string{"no-new-privileges"}, "cap_drop": []string{"ALL"},
		"auth": []map[string]string{{"server_address": "docker.io", "username": "me", "password": `${"\u0025{p"}`}},
	}
	if diff := cmp.Diff(want, task.Config); diff != "" {
		t.Error(diff)
	}
	if task.User != "1000:2000" || *task.Resources.Devices[0].Count != 2 {
		t.Errorf("user %q, devices %+v", task.User, task.Resources.Devices[0])
	}
	want = map[string]any{"image": "busybox", "image_pull_timeout": "1h0m0s", "hostname": "trainer"}
	if diff := cmp.Diff(want, validJob(t, driverDocker, at.Command()).Config); diff != "" {
		t.Errorf("with the image's own command:\n%s", diff)
	}
}

func TestResourcesAreConverted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		requests, limits corev1.ResourceList
		mhz, mb          int
	}{
		{nil, nil, 100, 300},
		{at.Resources("cpu", "250m", "memory", "1Gi"), nil, 600, 1024},
		{at.Resources("cpu", "1", "memory", "1Gi"), at.Resources("cpu", "2", "memory", "2G"), 4800, 1908},
		{at.Resources("cpu", "1m", "memory", "1"), nil, 3, 10},
	} {
		container := at.Shell("true")
		container.Spec.Resources = corev1.ResourceRequirements{Requests: c.requests, Limits: c.limits}
		if got := validJob(t, driverExec, container).Resources; *got.CPU != c.mhz || *got.MemoryMB != c.mb {
			t.Errorf("got %d MHz and %d MB, want %d and %d", *got.CPU, *got.MemoryMB, c.mhz, c.mb)
		}
	}
}

func TestOnlyALimitCapsMemoryAndTinyCPULimitsAreRaised(t *testing.T) {
	t.Parallel()
	c := at.Shell("true")
	c.Spec.Resources = corev1.ResourceRequirements{Requests: at.Resources("memory", "1Gi"), Limits: at.Resources("cpu", "1m")}
	if got := validJob(t, driverDocker, c).Resources; *got.CPU != 25 || *got.MemoryMB != 1024 || *got.MemoryMaxMB != 4096 {
		t.Errorf("got %d MHz and %d to %d MB", *got.CPU, *got.MemoryMB, *got.MemoryMaxMB)
	}
	c.Spec.Resources.Limits = at.Resources("memory", "2Gi")
	if got := validJob(t, driverDocker, c).Resources; got.MemoryMaxMB != nil {
		t.Errorf("a container with a limit may use %d MB", *got.MemoryMaxMB)
	}
}

func TestFleet(t *testing.T) {
	gpus := []*api.NodeDeviceResource{{Vendor: "nvidia", Type: "gpu", Instances: []*api.NodeDevice{{Healthy: true}, {}}}}
	for _, cores := range []uint16{1, 3, 64, 192} {
		cpu := api.NodeCpuResources{TotalCpuCores: cores, CpuShares: 2400 * int64(cores)}
		f := settings{}.survey([]*api.NodeListStub{{NodeResources: &api.NodeResources{Cpu: cpu, Devices: gpus}}})
		quota := int64(float64(f.leastHardMHz)/float64(cpu.CpuShares)*100_000) * int64(cores)
		if quota < 1000 || quota > 1400 || f.gpus != 1 || f.mhzPerCPU != 2400 {
			t.Errorf("%d cores: %+v gives a quota of %d µs", cores, f, quota)
		}
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		driver, field string
		change        func(*provider.Container)
	}{
		{driverRawExec, "spec.containers[main].command", func(c *provider.Container) { c.Spec.Command = nil }},
		{driverRawExec, "spec.containers[main].args", func(c *provider.Container) { c.Spec.Args = []string{"e\u0301"} }},
		{driverRawExec, "spec.containers[main].env[KEY]", func(c *provider.Container) { c.Env = []provider.EnvVar{{Name: "KEY", Value: "\xff"}} }},
		{driverRawExec, "metadata.annotations[" + datacentersAnnotation + "]", func(c *provider.Container) {
			c.Pod.Annotations = map[string]string{datacentersAnnotation: "*"}
		}},
		{driverDocker, "spec.containers[main].image", func(c *provider.Container) { c.Spec.Image = "${NOMAD_TOKEN}" }},
		{driverDocker, "spec.containers[main].imagePullPolicy", func(c *provider.Container) { c.Spec.ImagePullPolicy = corev1.PullNever }},
		{driverDocker, "spec.containers[main].securityContext.runAsNonRoot", func(c *provider.Container) {
			c.Spec.SecurityContext = &corev1.SecurityContext{RunAsNonRoot: new(true)}
		}},
	} {
		container := at.Shell("true")
		c.change(&container)
		err := openNew(t, provider.Values{"driver": c.driver, "datacenters": "dc*"}).Start(t.Context(), container)
		if at.RefusedField(err) != c.field {
			t.Errorf("got %v, want a refusal of %s", err, c.field)
		}
	}
}
