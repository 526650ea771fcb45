package providertest

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// sized returns c with equal requests and limits, in a copy of its pod.
func sized(c provider.Container, cpu, memory string) provider.Container {
	amounts := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory),
	}
	c.Spec.Resources = corev1.ResourceRequirements{Requests: amounts, Limits: amounts}
	c.Pod = c.Pod.DeepCopy()
	c.Pod.Spec.Containers[0] = c.Spec
	return c
}

// stillRuns checks that an attempt is the very run that it was.
func (f *fixture) stillRuns(before provider.Status) {
	f.Helper()
	if after := f.await(before.ID, provider.Running); !after.StartedAt.Equal(before.StartedAt) || after.Requeues != 0 {
		f.Errorf("the container was %+v, and is now %+v", before, after)
	}
}

func resizesInPlace(f *fixture) {
	resizer, c := as[provider.Resizer](f), sized(f.lingering(), "500m", "64Mi")
	before := f.await(f.linger(c), provider.Running)
	f.must("Resize upwards", resizer.Resize(f.ctx, sized(c, "1", "128Mi")))
	for range 2 {
		f.must("Resize downwards", resizer.Resize(f.ctx, sized(c, "250m", "48Mi")))
	}
	f.stillRuns(before)
	if err := resizer.Resize(f.ctx, sized(f.lingering(), "1", "128Mi")); err == nil {
		f.Error("Resize of an unknown attempt gives no error")
	}
}

func startsEphemeralContainers(f *fixture) {
	main := f.lingering()
	before := f.await(f.linger(main), provider.Running)
	debugger := f.shell(`printf 'debugging\n'; ` + idle)
	debugger.Spec.Name = "debugger"
	debugger.ID, debugger.Pod = provider.ID{Pod: main.ID.Pod, Container: debugger.Spec.Name}, main.Pod.DeepCopy()
	debugger.Pod.Spec.EphemeralContainers = []corev1.EphemeralContainer{{
		EphemeralContainerCommon: corev1.EphemeralContainerCommon(debugger.Spec), TargetContainerName: main.Spec.Name,
	}}
	for range 2 {
		f.must("StartEphemeral", as[provider.EphemeralStarter](f).StartEphemeral(f.ctx, debugger, &main.ID))
	}
	f.await(debugger.ID, provider.Running)
	if f.config.Simulate == nil {
		f.awaitLog(debugger.ID, "debugging\n")
	}
	if all := f.list(); len(all) != 2 {
		f.Errorf("List gives %+v, want the container and its debugger", all)
	}
	f.must("Stop", f.provider.Stop(f.ctx, debugger.ID, 0))
	f.await(debugger.ID, provider.Exited)
	f.stillRuns(before)
}

func takesEdits(f *fixture) {
	c := f.lingering()
	before := f.await(f.linger(c), provider.Running)
	edited := c.Pod.DeepCopy()
	edited.Labels = map[string]string{"edited": "true"}
	f.must("UpdatePod", as[provider.PodUpdater](f).UpdatePod(f.ctx, edited))
	f.must("UpdatePod of a pod without attempts", as[provider.PodUpdater](f).UpdatePod(f.ctx, f.lingering().Pod))
	f.stillRuns(before)
	f.awaitLog(c.ID, "up\n")
}
