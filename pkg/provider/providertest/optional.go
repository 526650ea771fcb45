package providertest

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func is[T any](p provider.Provider) bool {
	_, ok := p.(T)
	return ok
}

// as returns the provider as an interface that Run has found it to implement.
func as[T any](f *fixture) T {
	optional, ok := f.provider.(T)
	if !ok {
		f.Fatal("Open returns providers with differing interfaces")
	}
	return optional
}

// exec runs a command that a shell has built in, or else finds on its path.
func (f *fixture) exec(id provider.ID, stdin string, command ...string) (stdout string, code int) {
	f.Helper()
	if f.config.Simulate == nil {
		command = append([]string{"/bin/sh", "-c", `"$@"`, "sh"}, command...)
	}
	var out, errOut buffer
	opts := provider.ExecOptions{Command: command, Stdout: &out, Stderr: &errOut}
	if stdin != "" {
		opts.Stdin = strings.NewReader(stdin)
	}
	code, err := as[provider.Execer](f).Exec(f.ctx, id, opts)
	f.must("Exec", err)
	return out.String(), code
}

// read returns a file of the container, or its stdin, using only a shell.
func (f *fixture) read(id provider.ID, stdin string, file ...string) string {
	f.Helper()
	command := append([]string{"cat"}, file...)
	if f.config.Simulate == nil {
		command = append([]string{
			"/bin/sh", "-c", `[ -z "$1" ] || exec <"$1"; read -r line && printf '%s\n' "$line"`, "sh",
		}, file...)
	}
	stdout, _ := f.exec(id, stdin, command...)
	return stdout
}

func runsExec(f *fixture) {
	id := f.linger(f.lingering())
	if stdout, code := f.exec(id, "", "echo", "a  b"); stdout != "a  b\n" || code != 0 {
		f.Errorf("echo gives %q and exit code %d", stdout, code)
	}
	if _, code := f.exec(id, "", "exit", "9"); code != 9 {
		f.Errorf("exit 9 gives the exit code %d", code)
	}
	if got := f.read(id, "from stdin\n"); got != "from stdin\n" {
		f.Errorf("stdin comes back as %q", got)
	}
	unknown := f.behaving(Behavior{}).ID
	opts := provider.ExecOptions{Command: []string{"true"}, Stdout: &buffer{}}
	if _, err := as[provider.Execer](f).Exec(f.ctx, unknown, opts); err == nil {
		f.Error("Exec in an unknown attempt gives no error")
	}
}

func managesSandboxes(f *fixture) {
	sandboxer, c := as[provider.Sandboxer](f), f.behaving(Behavior{Output: "done\n"})
	pods := func() []provider.Sandbox {
		sandboxes, err := sandboxer.ListPods(f.ctx)
		f.must("ListPods", err)
		return sandboxes
	}
	first, err := sandboxer.StartPod(f.ctx, c.Pod)
	f.must("StartPod", err)
	second, err := sandboxer.StartPod(f.ctx, c.Pod)
	f.must("a second StartPod", err)
	if listed := pods(); !slices.Equal(first.IPs, second.IPs) || len(listed) != 1 || listed[0].Pod != c.ID.Pod {
		f.Errorf("StartPod gave %+v and then %+v, and ListPods %+v", first, second, listed)
	}
	f.await(f.start(c), provider.Exited)
	f.must("StopPod", sandboxer.StopPod(f.ctx, c.ID.Pod))
	f.awaitLog(c.ID, "done\n")

	f.must("Remove", f.provider.Remove(f.ctx, c.ID))
	for range 2 {
		f.must("RemovePod", sandboxer.RemovePod(f.ctx, c.ID.Pod))
		f.must("StopPod after RemovePod", sandboxer.StopPod(f.ctx, c.ID.Pod))
	}
	if left := pods(); len(left) > 0 {
		f.Errorf("after RemovePod, ListPods gives %+v", left)
	}
}

func writesVolumes(f *fixture) {
	c := f.lingering()
	volume := corev1.Volume{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}}
	c.Spec.VolumeMounts = []corev1.VolumeMount{{Name: volume.Name, MountPath: "/config"}}
	c.Pod.Spec.Volumes, c.Pod.Spec.Containers[0] = []corev1.Volume{volume}, c.Spec
	write := func(files ...provider.File) {
		f.must("WriteVolumes",
			as[provider.VolumeWriter](f).WriteVolumes(f.ctx, c.Pod, []provider.Volume{{Spec: volume, Files: files}}))
	}
	write(provider.File{Path: "dir/a", Data: []byte("old\n"), Mode: 0o644},
		provider.File{Path: "b", Data: []byte("b\n"), Mode: 0o644})
	id := f.linger(c)
	if a, b := f.read(id, "", "/config/dir/a"), f.read(id, "", "/config/b"); a != "old\n" || b != "b\n" {
		f.Errorf("the files hold %q and %q", a, b)
	}
	write(provider.File{Path: "dir/a", Data: []byte("new\n"), Mode: 0o644})
	if a, b := f.read(id, "", "/config/dir/a"), f.read(id, "", "/config/b"); a != "new\n" || b != "" {
		f.Errorf("after one file was changed and the other dropped, they hold %q and %q", a, b)
	}
}

func reportsUsage(f *fixture) {
	id := f.linger(f.lingering())
	var usage []provider.Usage
	if !f.eventually(func() bool {
		var err error
		usage, err = as[provider.UsageReporter](f).Usage(f.ctx)
		f.must("Usage", err)
		return len(usage) == 1 && usage[0].ID == id && usage[0].MemoryBytes > 0
	}) {
		f.Errorf("Usage gives %+v, want some memory for %s alone", usage, id)
	}
}

func notifiesOfChanges(f *fixture) {
	notifier := as[provider.Notifier](f)
	var changes atomic.Int64
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(pollInterval) {
			_ = notifier.Notify(ctx, func() { changes.Add(1) })
		}
	}()
	// Nothing says when Notify has begun to listen, so changes are made until one is heard.
	if !f.eventually(func() bool {
		before := changes.Load()
		f.await(f.start(f.behaving(Behavior{})), provider.Exited)
		return changes.Load() > before
	}) {
		f.Error("Notify reports no change")
	}
	cancel()
	if !f.eventually(func() bool { return isClosed(done) }) {
		f.Error("Notify does not end with its context")
	}
}
