//go:build root && linux

package cri

import (
	"context"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

const testOwner = "0123456789abcdef"

func TestMain(m *testing.M) {
	containerd.Isolate()
	m.Run()
}

// rig is a provider on a containerd of its own.
type rig struct {
	*backend
	t          *testing.T
	containerd *containerd.Runtime
	given      provider.Values
}

func newRig(t *testing.T, options containerd.Options, settings provider.Values) *rig {
	t.Parallel()
	// The space is for the mount table, which escapes it.
	r := &rig{t: t, given: provider.Values{"stateDir": t.TempDir() + "/state dir"}}
	r.containerd = containerd.Start(t, options)
	r.given["endpoint"] = r.containerd.Endpoint
	maps.Copy(r.given, settings)
	r.reopen()
	t.Cleanup(r.removeAll)
	return r
}

// reopen replaces the provider, as a restart of the plugin does.
func (r *rig) reopen() {
	if r.backend != nil {
		must(r.t, r.Close())
	}
	values, err := Definition().Resolve(r.given, nil)
	must(r.t, err)
	p, err := open(r.t.Context(), provider.Options{Owner: testOwner, Settings: values})
	must(r.t, err)
	r.backend = p.(*backend)
}

// removeAll removes every pod, and checks that no file or mount is left.
func (r *rig) removeAll() {
	defer r.Close()
	r.containerd.Resume(r.t)
	var pods []provider.Sandbox
	r.eventually("the list of pods", func() bool {
		var err error
		pods, err = r.ListPods(context.Background())
		return err == nil
	})
	for _, pod := range pods {
		must(r.t, r.RemovePod(context.Background(), pod.Pod))
	}
	if left, _ := os.ReadDir(string(r.files)); len(left) > 0 {
		r.t.Errorf("files are left: %v", left)
	}
	if mounts, _ := os.ReadFile("/proc/self/mountinfo"); strings.Contains(string(mounts), strings.TrimSuffix(r.given["stateDir"], " dir")) {
		r.t.Errorf("mounts are left:\n%s", mounts)
	}
}

// container returns the first container of a new pod. It runs the script, and has the busybox
// image unless the spec names another.
func (r *rig) container(spec, script string) provider.Container {
	r.t.Helper()
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name, pod.UID = "team", "web", uuid.NewUUID()
	must(r.t, yaml.UnmarshalStrict([]byte(spec), &pod.Spec))
	if len(pod.Spec.Containers) == 0 {
		pod.Spec.Containers = []corev1.Container{{}}
	}
	c := &pod.Spec.Containers[0]
	c.Name = "main"
	if c.Image == "" {
		c.Image = containerd.BusyboxImage
	}
	if script != "" {
		c.Command = []string{"sh", "-c", script}
	}
	return provider.Container{ID: provider.ID{Pod: provider.RefOf(pod), Container: c.Name}, Pod: pod, Spec: *c}
}

// writeVolumes gives every volume that holds files the same ones.
func (r *rig) writeVolumes(pod *corev1.Pod, files ...provider.File) error {
	var volumes []provider.Volume
	for _, spec := range pod.Spec.Volumes {
		volumes = append(volumes, provider.Volume{Spec: spec, Files: files})
	}
	return r.WriteVolumes(r.t.Context(), pod, volumes)
}

func (r *rig) tryStart(c provider.Container, files ...provider.File) error {
	if err := r.writeVolumes(c.Pod, files...); err != nil {
		return err
	}
	if _, err := r.StartPod(r.t.Context(), c.Pod); err != nil {
		return err
	}
	return r.Start(r.t.Context(), c)
}

func (r *rig) start(c provider.Container, files ...provider.File) {
	r.t.Helper()
	must(r.t, r.tryStart(c, files...))
}

// createOnly leaves a container as a crash just before its start does, and returns the runtime's id.
func (r *rig) createOnly(c provider.Container) string {
	r.t.Helper()
	_, err := r.StartPod(r.t.Context(), c.Pod)
	must(r.t, err)
	id, err := r.create(r.t.Context(), c, "")
	must(r.t, err)
	return id
}

func (r *rig) awaitExit(id provider.ID) (exited provider.Status) {
	r.t.Helper()
	r.eventually(id.String()+" to exit", func() bool {
		list, _ := r.List(r.t.Context())
		for _, status := range list {
			if status.ID == id {
				exited = status
			}
		}
		return exited.State == provider.Exited
	})
	return exited
}

func (r *rig) log(id provider.ID, opts provider.LogOptions) string {
	r.t.Helper()
	var log strings.Builder
	must(r.t, r.Logs(r.t.Context(), id, opts, &log))
	return log.String()
}

func (r *rig) awaitLog(id provider.ID, text string) {
	r.t.Helper()
	r.eventually("the log line "+text, func() bool { return strings.Contains(r.log(id, provider.LogOptions{}), text) })
}

// wantOutput runs a container to its end and compares its output.
func (r *rig) wantOutput(c provider.Container, want string, files ...provider.File) {
	r.t.Helper()
	r.start(c, files...)
	if got := r.log(c.ID, provider.LogOptions{Follow: true}); got != want {
		r.t.Errorf("%q printed\n%s\nwant\n%s\nstatus: %+v", c.Spec.Command, got, want, r.awaitExit(c.ID))
	}
}

func (r *rig) exec(id provider.ID, script string) string {
	r.t.Helper()
	var output strings.Builder
	_, err := r.Exec(r.t.Context(), id, provider.ExecOptions{Command: []string{"sh", "-c", script}, Stdout: &output})
	must(r.t, err)
	return output.String()
}

func (r *rig) eventually(what string, done func() bool) {
	r.t.Helper()
	err := wait.PollUntilContextTimeout(context.Background(), 20*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		r.t.Fatalf("gave up waiting for %s", what)
	}
}
