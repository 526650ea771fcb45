package azurebatch

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/batchstandin"
)

// gpuPool has no machines yet, so its tasks stay queued. Each would have 48 CPUs, 440Gi and 2 GPUs.
var gpuPool = batchstandin.Pool{ID: "pool", VMSize: "STANDARD_NC48ads_A100_v4", SlotsPerNode: 12, Missing: 3}

func TestTaskAsTheServiceGetsIt(t *testing.T) {
	server, p := serve(t, gpuPool, provider.Values{"elevation": "admin", "allowSecretEnv": "true"})
	c := at.Command("python", "-c")
	c.Spec.Args, c.Spec.WorkingDir = []string{"print('hi')"}, "/w --privileged"
	c.Spec.Resources.Limits = at.Resources("cpu", "1500m", "memory", "1Gi")
	c.Spec.SecurityContext = &corev1.SecurityContext{ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false)}
	c.Env = []provider.EnvVar{{Name: "KEY", Value: "v", Secret: true}}
	c.Spec.Image = "team.registry.example/app"
	c.Credentials = []provider.Credential{{Server: "*.registry.example", Username: "me", Password: "pw"}}
	at.Start(t, p, c)
	task := server.Tasks()[0]
	for _, c := range [][2]string{
		{*task.CommandLine, `-c 'print('"'"'hi'"'"')'`},
		{task.ContainerSettings.ContainerRunOptions, "--rm --hostname=trainer --entrypoint=python '--workdir=/w --privileged' " +
			"--cpus=1.500 --memory=1073741824 --read-only --security-opt=no-new-privileges"},
		{task.ContainerSettings.Registry.Password, "pw"},
		{task.ContainerSettings.Registry.Server, "team.registry.example"},
		{task.UserIdentity.AutoUser.ElevationLevel, "admin"},
		{task.EnvironmentSettings[0].Value, "v"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestRequestsBecomeSlots(t *testing.T) {
	server, p := serve(t, gpuPool, nil)
	for i, c := range []struct {
		requests corev1.ResourceList
		slots    int
	}{
		{nil, 1},
		{at.Resources("cpu", "4"), 1},
		{at.Resources("cpu", "4001m"), 2},
		{at.Resources("cpu", "1", "memory", "220Gi"), 6},
		{at.Resources("nvidia.com/gpu", "1"), 12},
	} {
		container := at.Command()
		container.Spec.Resources.Requests = c.requests
		at.Start(t, p, container)
		if got := server.Tasks()[i].RequiredSlots; got != c.slots {
			t.Errorf("%v takes %d slots, want %d", c.requests, got, c.slots)
		}
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	server, p := serve(t, gpuPool, nil)
	for field, change := range map[string]func(*provider.Container){
		"resources":   func(c *provider.Container) { c.Spec.Resources.Limits = at.Resources("nvidia.com/gpu", "3") },
		"image":       func(c *provider.Container) { c.Spec.Image = "--privileged" },
		"args":        func(c *provider.Container) { c.Spec.Args = []string{"a\x00b"} },
		"env[SECRET]": func(c *provider.Container) { c.Env = []provider.EnvVar{{Name: "SECRET", Secret: true}} },
		"securityContext.runAsUser": func(c *provider.Container) {
			c.Spec.SecurityContext = &corev1.SecurityContext{RunAsUser: new(int64(1000))}
		},
	} {
		c := at.Shell("true")
		change(&c)
		if err := p.Start(t.Context(), c); at.RefusedField(err) != "spec.containers[main]."+field {
			t.Errorf("got %v, want a refusal of %s", err, field)
		}
	}
	pod := at.Shell("true").Pod
	pod.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{}}}
	at.Mentions(t, p.Admit(pod), "envFrom[0].secretRef", "allowSecretEnv")
	if tasks := server.Tasks(); len(tasks) > 0 {
		t.Errorf("refused containers made the tasks %+v", tasks)
	}
}

func TestPodsGetOnlyTheDirectoriesThatTheSettingNames(t *testing.T) {
	server, closed := serve(t, gpuPool, nil)
	at.Start(t, closed, at.Command())
	at.Start(t, openAs(t, server, at.NewOwner(), provider.Values{"mounts": "VfsMounts,Task:rw"}), at.Command())
	for i, want := range []string{"&[]", "&[{VfsMounts true} {Task false}]"} {
		if got := fmt.Sprint(server.Tasks()[i].ContainerSettings.Mounts); got != want {
			t.Errorf("the mounts are %s, want %s", got, want)
		}
	}
	_, err := tryOpen(server, at.NewOwner(), provider.Values{"mounts": "/etc"}, nil)
	at.Mentions(t, err, "mounts takes Shared", `not "/etc"`)
}

func TestCPULimitIsAtMostTheMachine(t *testing.T) {
	server, p := serve(t, gpuPool, nil)
	c := at.Command()
	c.Spec.Resources = corev1.ResourceRequirements{Requests: at.Resources("cpu", "1"), Limits: at.Resources("cpu", "64")}
	at.Start(t, p, c)
	at.Mentions(t, server.Tasks()[0].ContainerSettings.ContainerRunOptions, "--cpus=48.000")
}
