package worker

import (
	"context"
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	always = "restartPolicy: Always, containers: [{name: main}]"
	never  = "restartPolicy: Never, containers: [{name: main}]"
)

func exitWith(code int32) func(*provider.Status) error {
	return func(s *provider.Status) error {
		s.State, s.ExitCode, s.FinishedAt = provider.Exited, code, time.Now()
		return nil
	}
}

func TestAPodNeedsOneWriteToRun(t *testing.T) {
	simulate(t, "restartPolicy: Always, containers: [{name: a}, {name: b}]", nil, func(h *harness) {
		if s := h.after(time.Hour); s.Phase != corev1.PodRunning || h.writes != 1 {
			h.t.Errorf("%s after %d writes", s.Phase, h.writes)
		}
	})
}

func TestBackoffIsTheKubeletsAndOutlastsARestart(t *testing.T) {
	simulate(t, always, exitWith(1), func(h *harness) {
		h.after(time.Minute)
		h.stopNode()
		h.startNode()
		waiting := h.after(15 * time.Minute).ContainerStatuses[0].State.Waiting
		h.wantCalls("start main#0 at 0s", "start main#1 at 0s", "start main#2 at 10s", "start main#3 at 30s", "start main#4 at 1m10s",
			"start main#5 at 2m30s", "start main#6 at 5m10s", "start main#7 at 10m10s", "start main#8 at 15m10s")
		if waiting == nil || waiting.Message != "back-off 5m0s restarting failed container=main pod=_(uid)" {
			h.t.Errorf("it waits with %+v", waiting)
		}
		if kept := h.listing().Attempts; len(kept) != 2 {
			h.t.Errorf("the backend keeps %+v, want the last two attempts", kept)
		}
	})
}

func TestAStartWhoseReplyIsLostRunsOnce(t *testing.T) {
	simulate(t, never, func(*provider.Status) error { return errors.New("connection reset") }, func(h *harness) {
		if s := h.after(time.Minute); s.Phase != corev1.PodRunning {
			h.t.Errorf("the pod is %s", s.Phase)
		}
		h.wantCalls("start main#0 at 0s")
	})
}

func TestAnOutageOfAnyLengthFailsNoPod(t *testing.T) {
	var mendsAt time.Time
	simulate(t, never, func(s *provider.Status) error {
		if mendsAt.IsZero() {
			mendsAt = time.Now().Add(time.Hour)
		}
		if time.Now().Before(mendsAt) {
			s.State = ""
			return errors.New("503")
		}
		return exitWith(0)(s)
	}, func(h *harness) {
		if s := h.after(time.Hour + longestRetry + time.Second); s.Phase != corev1.PodSucceeded || s.ContainerStatuses[0].RestartCount != 0 {
			h.t.Errorf("the status is %+v", s)
		}
	})
}

func TestALostAttemptThatReturnsIsRemoved(t *testing.T) {
	simulate(t, always, nil, func(h *harness) {
		h.after(time.Minute)
		first := h.listing().Attempts[0]
		h.locked(func() { delete(h.attempts, first.ID) })
		if last := h.after(time.Minute).ContainerStatuses[0].LastTerminationState.Terminated; last == nil || last.Reason != reasonLost {
			h.t.Fatalf("the last state is %+v", last)
		}
		h.locked(func() { h.attempts[first.ID] = first })
		h.after(time.Minute)
		if left := h.listing().Attempts; len(left) != 1 || left[0].ID.Attempt != 1 {
			h.t.Errorf("the backend runs %+v", left)
		}
	})
}

func TestRequeuesCountAsRestartsAcrossARestartOfTheNode(t *testing.T) {
	simulate(t, "restartPolicy: OnFailure, containers: [{name: main}]", nil, func(h *harness) {
		id := h.id("main", 0)
		set := func(s provider.Status) corev1.ContainerStatus {
			s.ID, s.Requeues = id, 2
			h.locked(func() { h.attempts[id] = s })
			return h.after(time.Minute).ContainerStatuses[0]
		}
		h.after(time.Minute)
		if s := set(provider.Status{State: provider.Waiting}); s.RestartCount != 2 || s.LastTerminationState.Terminated.Reason != "Requeued" {
			h.t.Errorf("after two requeues: %+v", s)
		}
		h.stopNode()
		h.startNode()
		if s := set(provider.Status{State: provider.Running}); s.RestartCount != 2 || s.State.Running == nil {
			h.t.Errorf("after a restart of the node: %+v", s)
		}
		if s := set(provider.Status{State: provider.Exited, ExitCode: 1}); s.RestartCount != 3 || s.State.Running == nil {
			h.t.Errorf("after a crash: %+v", s)
		}
	})
}

func TestAFinishedInitContainerIsNotRunAgainWhenTheBackendForgetsIt(t *testing.T) {
	simulate(t, never+", initContainers: [{name: init}]", func(s *provider.Status) error {
		if s.ID.Container == "init" {
			return exitWith(0)(s)
		}
		return nil
	}, func(h *harness) {
		h.after(time.Minute)
		h.stopNode()
		h.locked(func() { delete(h.attempts, h.id("init", 0)) })
		h.startNode()
		if s := h.after(time.Minute); s.Phase != corev1.PodRunning || s.InitContainerStatuses[0].State.Terminated.ExitCode != 0 {
			h.t.Errorf("the status is %+v", s)
		}
		h.wantCalls("start init#0 at 0s", "start main#0 at 0s")
	})
}

func TestTheDeadlineCountsFromTheStartAndNotFromARestart(t *testing.T) {
	simulate(t, never+", activeDeadlineSeconds: 100", nil, func(h *harness) {
		h.after(time.Minute)
		h.stopNode()
		h.startNode()
		if s := h.after(time.Minute); s.Phase != corev1.PodFailed || s.Reason != "DeadlineExceeded" {
			h.t.Errorf("the status is %+v", s)
		}
		h.wantCalls("start main#0 at 0s", "stop main#0 at 1m40s")
	})
}

func TestTheDeadlineJudgesWhatEndedWhileTheNodeWasAway(t *testing.T) {
	for name, c := range map[string]struct {
		inits, container string
		endsAfter        time.Duration
		want             string
	}{
		"in time":                        {"", "main", 90 * time.Second, "Succeeded/"},
		"too late":                       {"", "main", 110 * time.Second, "Failed/DeadlineExceeded"},
		"only an init container in time": {"{name: init}", "init", 90 * time.Second, "Failed/DeadlineExceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, never+", activeDeadlineSeconds: 100, initContainers: ["+c.inits+"]", nil, func(h *harness) {
				h.after(time.Minute)
				h.stopNode()
				id := h.id(c.container, 0)
				h.attempts[id] = provider.Status{ID: id, State: provider.Exited, FinishedAt: h.began.Add(c.endsAfter)}
				h.after(time.Hour)
				h.startNode()
				if s := h.after(time.Minute); string(s.Phase)+"/"+s.Reason != c.want {
					h.t.Errorf("the pod is %s/%s, want %s", s.Phase, s.Reason, c.want)
				}
				h.wantCalls("start " + c.container + "#0 at 0s")
			})
		})
	}
}

// The API server would refuse every later status of a container that had shown as terminated.
func TestARestartAgainstThePolicyNeverShowsAsTerminated(t *testing.T) {
	simulate(t, never, nil, func(h *harness) {
		h.after(time.Minute)
		h.locked(func() {
			h.startTakes = time.Minute
			pod := h.pod.DeepCopy()
			pod.Spec.Containers[0].Image = "new"
			h.worker.Update(h.store(pod), false)
		})
		if s := h.after(30 * time.Second).ContainerStatuses[0]; s.State.Waiting == nil || s.LastTerminationState.Terminated == nil {
			h.t.Errorf("during a slow start: %+v", s)
		}
		if s := h.after(time.Minute).ContainerStatuses[0]; s.State.Running == nil || s.RestartCount != 1 {
			h.t.Errorf("after it: %+v", s)
		}
	})
}

func TestAnOutageFailsNoProbeAndNoHook(t *testing.T) {
	hangs := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	refuses := func(context.Context) error { return errors.New("connection refused") }
	for field, outage := range map[string]func(context.Context) error{
		"livenessProbe: {exec: {}}": hangs, "startupProbe: {exec: {}}": hangs, "lifecycle: {postStart: {exec: {}}}": refuses,
	} {
		t.Run(field, func(t *testing.T) {
			startsWaiting := func(s *provider.Status) error { s.State = provider.Waiting; return nil }
			simulate(t, "restartPolicy: Never, containers: [{name: main, "+field+"}]", startsWaiting, func(h *harness) {
				h.after(time.Minute)
				id := h.id("main", 0)
				h.locked(func() { h.outage, h.attempts[id] = outage, provider.Status{ID: id, State: provider.Running} })
				h.after(10 * time.Minute)
				h.wantCalls("start main#0 at 0s")
				h.locked(func() { h.outage, h.execCode = nil, 1 })
				if s := h.after(time.Minute); s.Phase != corev1.PodFailed {
					h.t.Errorf("a check that really fails leaves the pod %s", s.Phase)
				}
			})
		})
	}
}

func TestDeletionRunsHooksAndStopsSidecarsLastInReverse(t *testing.T) {
	simulate(t, `restartPolicy: Always, containers: [{name: main, lifecycle: {preStop: {sleep: {seconds: 5}}}}],
		initContainers: [{name: a, restartPolicy: Always}, {name: b, restartPolicy: Always}]`, nil, func(h *harness) {
		h.after(time.Minute)
		h.locked(func() {
			pod := h.pod.DeepCopy()
			pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.Now()), new(int64(30))
			h.worker.Update(h.store(pod), false)
		})
		h.after(6 * time.Second)
		h.wantCalls("start a#0 at 0s", "start b#0 at 0s", "start main#0 at 0s", "stop main#0 at 1m5s", "stop b#0 at 1m5s", "stop a#0 at 1m5s")
		if left := h.listing().Attempts; !h.deleted || len(left) > 0 {
			h.t.Errorf("deleted: %v, with %+v left", h.deleted, left)
		}
	})
}

func TestRestartRulesOutrankThePolicy(t *testing.T) {
	const spec = `restartPolicy: Always, containers: [{name: main, restartPolicy: Never,
		restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}]`
	simulate(t, spec, func(s *provider.Status) error { return exitWith([]int32{42, 1}[s.ID.Attempt])(s) }, func(h *harness) {
		if s := h.after(time.Hour); s.Phase != corev1.PodFailed || s.ContainerStatuses[0].RestartCount != 1 {
			h.t.Errorf("the status is %+v", s)
		}
	})
}

func TestImageReferences(t *testing.T) {
	const digest = "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	for image, valid := range map[string]bool{
		"a": true, "a/b_c:V1.2": true, "Registry.example:5000/a--b/c" + digest: true, "localhost/a:1" + digest: true, "host:5000/a": true, "[::1]:5000/a": true,
		"Nginx": false, "a:": false, "a b": false, "a//b": false, "a@sha256:12": false, "https://a/b": false,
	} {
		if imageReference().MatchString(image) != valid {
			t.Errorf("%q: want valid=%v", image, valid)
		}
	}
}
