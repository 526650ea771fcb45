//go:build root && linux

package cri

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

func TestRootExitMessages(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	for _, test := range []struct {
		container, script, reason, message string
		code                               int32
	}{
		{"{command: [/missing]}", "", provider.ReasonStartError, "no such file or directory", 128},
		{"{terminationMessagePath: /dev/termination-log, securityContext: {runAsUser: 5}}", "echo why >/dev/termination-log; exit 3", "Error", "why\n", 3},
	} {
		c := r.container("containers: ["+test.container+"]", test.script)
		r.start(c)
		if got := r.awaitExit(c.ID); got.ExitCode != test.code || got.Reason != test.reason || !strings.Contains(got.Message, test.message) {
			t.Errorf("%s: got %+v", test.container, got)
		}
	}
}

func TestRootContainersGoOnWhileTheRuntimeIsDown(t *testing.T) {
	r := newRig(t, containerd.Options{}, provider.Values{"allowHostPath": "true"})
	shared := t.TempDir()
	spec := "{volumes: [{name: v, hostPath: {path: " + shared + "}}], containers: [{volumeMounts: [{name: v, mountPath: /v}]}]}"
	const awaitOutage = "echo before; until [ -e /v/down ]; do sleep 0.05; done; "
	exits, logs := r.container(spec, awaitOutage+"touch /v/exits; exit 7"), r.container(spec, awaitOutage+"echo during; touch /v/logs; sleep 600")
	for _, c := range []provider.Container{exits, logs} {
		r.start(c)
		r.awaitLog(c.ID, "before")
	}
	r.containerd.Kill()
	_, err := r.List(t.Context())
	wantError(t, err, "cannot reach the container runtime")
	_, err = r.Info(t.Context())
	wantError(t, err, "cannot reach the container runtime")

	must(t, os.WriteFile(shared+"/down", nil, 0o600))
	r.eventually("both containers to go on", func() bool { files, _ := os.ReadDir(shared); return len(files) == 3 })
	r.containerd.Resume(t)
	// containerd 2 discards what has ended in its absence, and then says so.
	if status := r.awaitExit(exits.ID); status.ExitCode != 7 && (status.ExitCode != 255 || status.Reason != "Unknown") {
		t.Errorf("got %+v, want exit code 7, or a failure whose reason is Unknown", status)
	}
	r.awaitLog(logs.ID, "before\nduring\n")
}

func TestRootStopOutlivesARuntimeRestart(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("{}", "trap 'echo ignored' TERM; echo ready; while :; do sleep 0.1; done")
	r.start(c)
	r.awaitLog(c.ID, "ready")
	must(t, r.Stop(t.Context(), c.ID, 3*time.Second))
	r.awaitLog(c.ID, "ignored")
	r.containerd.Kill()
	r.containerd.Resume(t)
	if status := r.awaitExit(c.ID); status.ExitCode != 137 {
		t.Errorf("got %+v, want a kill", status)
	}
}

func TestRootStartAfterACrashBetweenCreateAndStart(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("{}", "echo once")
	r.createOnly(c)
	r.reopen()
	if list, err := r.List(t.Context()); len(list) > 0 || err != nil {
		t.Errorf("List gave %v (%v), so the node would not start the container", list, err)
	}
	r.wantOutput(c, "once\n")
}

// The request is dropped ever later, as by a crash of the plugin, until one gets through.
func TestRootInterruptedStartNeverRunsTwice(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("{volumes: [{name: v, emptyDir: {}}], containers: [{volumeMounts: [{name: v, mountPath: /v}]}]}", "")
	must(t, r.writeVolumes(c.Pod))
	_, err := r.StartPod(t.Context(), c.Pod)
	must(t, err)
	for delay, dropped := time.Millisecond, true; dropped; delay *= 2 {
		c.ID.Attempt++
		c.Spec.Command = []string{"mkdir", fmt.Sprint("/v/", c.ID.Attempt)} // A second run fails.
		id, err := r.create(t.Context(), c, "")
		must(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(delay, cancel)
		_, err = r.runtime.StartContainer(ctx, &runtimeapi.StartContainerRequest{ContainerId: id})
		dropped = errors.Is(err, context.Canceled)
		cancel()

		r.eventually("a start", func() bool { return r.Start(t.Context(), c) == nil })
		status := r.awaitExit(c.ID)
		if mayHaveRun := strings.HasPrefix(status.Message, "failed to start containerd task"); status.ExitCode != 0 && !mayHaveRun {
			t.Errorf("dropped after %v: %+v", delay, status)
		}
	}
}

func TestRootTaskThatAnInterruptedStartLeftHoldsNothingUp(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	interruptedStart := func() provider.Container {
		c := r.container("{volumes: [{name: v, emptyDir: {}}], containers: [{volumeMounts: [{name: v, mountPath: /v}]}]}", "echo once >>/v/runs; cat /v/runs")
		must(t, r.writeVolumes(c.Pod))
		r.containerd.LeaveStrayTask(t, r.createOnly(c))
		return c
	}
	started, removed, deleted := interruptedStart(), interruptedStart(), interruptedStart()

	r.wantOutput(started, "once\n")
	must(t, r.Remove(t.Context(), removed.ID))
	must(t, r.RemovePod(t.Context(), deleted.ID.Pod))
	if left := r.containerd.Sandboxes(t); len(left) != 2 {
		t.Errorf("%d sandboxes are left, want those of the two pods that were not deleted", len(left))
	}
	tasks, err := r.containerd.Ctr(t, "tasks", "list").Output()
	if err != nil || strings.Contains(string(tasks), "CREATED") {
		t.Errorf("tasks are left (%v):\n%s", err, tasks)
	}
}

// lateRuntime lets a request of a crashed plugin arrive just before the first change that Start asks for.
type lateRuntime struct {
	runtimeapi.RuntimeServiceClient
	arrive func()
}

func (l lateRuntime) StartContainer(
	ctx context.Context, r *runtimeapi.StartContainerRequest, _ ...grpc.CallOption,
) (*runtimeapi.StartContainerResponse, error) {
	l.arrive()
	return l.RuntimeServiceClient.StartContainer(ctx, r)
}

func (l lateRuntime) RemoveContainer(
	ctx context.Context, r *runtimeapi.RemoveContainerRequest, _ ...grpc.CallOption,
) (*runtimeapi.RemoveContainerResponse, error) {
	l.arrive()
	return l.RuntimeServiceClient.RemoveContainer(ctx, r)
}

func TestRootStartThatAnEarlierRequestOvertakesRunsOnce(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("{volumes: [{name: v, emptyDir: {}}], containers: [{volumeMounts: [{name: v, mountPath: /v}]}]}", "mkdir /v/ran")
	must(t, r.writeVolumes(c.Pod))
	id := r.createOnly(c)
	direct := r.runtime
	r.runtime = lateRuntime{direct, sync.OnceFunc(func() {
		if _, err := direct.StartContainer(t.Context(), &runtimeapi.StartContainerRequest{ContainerId: id}); err != nil {
			t.Error(err)
		}
		r.awaitExit(c.ID)
	})}
	must(t, r.Start(t.Context(), c))
	if status := r.awaitExit(c.ID); status.ExitCode != 0 || status.BackendID != id {
		t.Errorf("got %+v, want the one run of %s", status, id)
	}
}

func TestRootContainerCreatedInADeadSandboxIsReplaced(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("{}", "echo once")
	r.createOnly(c)
	_, err := r.runtime.StopPodSandbox(t.Context(), &runtimeapi.StopPodSandboxRequest{PodSandboxId: r.containerd.Sandboxes(t)[0].GetId()})
	must(t, err)
	r.wantOutput(c, "once\n")
}

func TestRootDeadSandboxIsReplaced(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("{}", "echo ran; exit 3")
	r.wantOutput(c, "ran\n")
	_, err := r.runtime.StopPodSandbox(t.Context(), &runtimeapi.StopPodSandboxRequest{PodSandboxId: r.containerd.Sandboxes(t)[0].GetId()})
	must(t, err)
	next := c
	next.ID.Attempt++
	r.wantOutput(next, "ran\n")
	if earlier := r.awaitExit(c.ID); earlier.ExitCode != 3 {
		t.Errorf("the earlier attempt is now %+v", earlier)
	}
}

func TestRootLeavesOtherSandboxesAlone(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("{}", "")
	config, err := r.sandboxConfig(t.Context(), c.Pod, 0)
	must(t, err)
	delete(config.Labels, "kubectl-trio.io/owner") // What remains is what a kubelet sets.
	_, err = r.runtime.RunPodSandbox(t.Context(), &runtimeapi.RunPodSandboxRequest{Config: config})
	must(t, err)

	if pods, err := r.ListPods(t.Context()); len(pods) > 0 || err != nil {
		t.Errorf("ListPods gave %v (%v)", pods, err)
	}
	must(t, r.StopPod(t.Context(), c.ID.Pod))
	must(t, r.RemovePod(t.Context(), c.ID.Pod))
	if left := r.containerd.Sandboxes(t); len(left) != 1 || !isReady(left[0]) {
		t.Errorf("the other sandbox is now %v", left)
	}
}

func TestRootLogRotation(t *testing.T) {
	r := newRig(t, containerd.Options{}, provider.Values{"maxLogSize": "1Ki"})
	c := r.container("{}", "for i in 1 2 3; do seq -s ' ' $i 1000; until rm /tmp/go 2>/dev/null; do sleep 0.05; done; done; sleep 600")
	r.start(c)
	files, err := r.files.Attempt(c.ID)
	must(t, err)
	for i := 1; i <= 3; i++ {
		r.awaitLog(c.ID, fmt.Sprintf("%d %d %d ", i, i+1, i+2))
		r.eventually("a rotation", func() bool {
			_, _ = r.List(t.Context())
			rotated, _ := os.ReadFile(files.Log + ".1")
			return strings.Contains(string(rotated), fmt.Sprintf(" F %d ", i))
		})
		r.exec(c.ID, "touch /tmp/go")
	}
	if log := r.log(c.ID, provider.LogOptions{}); !strings.HasPrefix(log, "3 4 ") || !strings.HasSuffix(log, " 1000\n") {
		t.Errorf("got %.20q, want only the last line", log)
	}
}

// countingRuntime counts the requests that List makes.
type countingRuntime struct {
	runtimeapi.RuntimeServiceClient
	requests int
}

func (c *countingRuntime) ListContainers(ctx context.Context, r *runtimeapi.ListContainersRequest, _ ...grpc.CallOption) (*runtimeapi.ListContainersResponse, error) {
	c.requests++
	return c.RuntimeServiceClient.ListContainers(ctx, r)
}

func (c *countingRuntime) ContainerStatus(ctx context.Context, r *runtimeapi.ContainerStatusRequest, _ ...grpc.CallOption) (*runtimeapi.ContainerStatusResponse, error) {
	c.requests++
	return c.RuntimeServiceClient.ContainerStatus(ctx, r)
}

func TestRootListIsOneRequestWhileNothingChanges(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	r.start(r.container("{}", "sleep 600"))
	r.start(r.container("{}", "sleep 600"))
	ended := r.container("{}", "true")
	r.start(ended)
	r.awaitExit(ended.ID)

	counter := &countingRuntime{RuntimeServiceClient: r.runtime}
	r.runtime = counter
	if list, err := r.List(t.Context()); len(list) != 3 || err != nil || counter.requests != 1 {
		t.Errorf("listed %d attempts (%v) in %d requests, want 3 in 1", len(list), err, counter.requests)
	}
}

func TestRootExec(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("{}", "sleep 600")
	r.start(c)

	sizes := make(chan provider.TerminalSize, 1)
	sizes <- provider.TerminalSize{Width: 99, Height: 33}
	keyboard, _ := io.Pipe()
	defer keyboard.Close()
	code, err := r.Exec(t.Context(), c.ID, provider.ExecOptions{
		Command: []string{"sh", "-c", `for i in $(seq 300); do [ "$(stty size)" = "33 99" ] && exit 5; sleep 0.1; done`},
		Stdin:   keyboard, TTY: true, Resize: sizes,
	})
	if code != 5 || err != nil {
		t.Errorf("a command that waits for its terminal's size gave %d, %v", code, err)
	}

	_, err = r.Exec(t.Context(), c.ID, provider.ExecOptions{Command: []string{"missing"}})
	if wantError(t, err, "executable file not found"); strings.Contains(fmt.Sprint(err), "Internal error") {
		t.Errorf("the error keeps the streaming server's prefix: %v", err)
	}

	probe, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err = r.Exec(probe, c.ID, provider.ExecOptions{Command: []string{"sleep", "601"}}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a probe that overran gave %v", err)
	}
	r.eventually("the probe's process to end", func() bool { return r.exec(c.ID, "ps | grep -c 'sleep 60[1]'") == "0\n" })

	output, w := io.Pipe()
	result := make(chan error)
	go func() {
		_, err := r.Exec(t.Context(), c.ID, provider.ExecOptions{Command: []string{"sh", "-c", "echo; sleep 600"}, Stdout: w})
		result <- err
	}()
	_, err = output.Read(make([]byte, 1))
	must(t, err)
	r.containerd.Kill()
	if err := <-result; err == nil {
		t.Error("a command that the runtime's death cut short was reported as a success")
	}
}
