package providertest

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func reportsCapacity(f *fixture) {
	info, err := f.provider.Info(f.ctx)
	f.must("Info", err)
	if info.Capacity.Cpu().Sign() <= 0 || info.Capacity.Memory().Sign() <= 0 {
		f.Errorf("Info gives the capacity %v, want some cpu and memory", info.Capacity)
	}
	if statuses := f.list(); len(statuses) > 0 {
		f.Errorf("a new owner has attempts: %+v", statuses)
	}
}

func reportsExitCodes(f *fixture) {
	codes := map[provider.ID]int32{f.start(f.behaving(Behavior{})): 0, f.start(f.behaving(Behavior{ExitCode: 42})): 42}
	for id, code := range codes {
		s := f.await(id, provider.Exited)
		if s.ExitCode != code || s.Requeues != 0 {
			f.Errorf("want exit code %d and no requeue, got %+v", code, s)
		}
		if s.StartedAt.IsZero() || s.FinishedAt.Before(s.StartedAt) {
			f.Errorf("it started at %v and finished at %v", s.StartedAt, s.FinishedAt)
		}
	}
}

func startsOnce(f *fixture) {
	c := f.behaving(Behavior{Output: "once\n", ExitCode: 1})
	f.start(c)
	f.must("a second Start", f.provider.Start(f.ctx, c))
	first := f.await(c.ID, provider.Exited)
	f.must("Start after the exit", f.provider.Start(f.ctx, c))
	if all := f.list(); len(all) != 1 || all[0].State != provider.Exited || !all[0].StartedAt.Equal(first.StartedAt) {
		f.Errorf("after repeated starts List gives %+v, want only %+v", all, first)
	}
	f.awaitLog(c.ID, "once\n")
}

func keepsNamesakesApart(f *fixture) {
	named := func(namespace, name, output string) provider.Container {
		c := f.behaving(Behavior{Output: output})
		c.Pod.Namespace, c.Pod.Name = namespace, name
		c.ID.Pod = provider.RefOf(c.Pod)
		return c
	}
	first, restarted := named("a", "b-c", "first\n"), named("a", "b-c", "restarted\n")
	restarted.Pod.UID, restarted.ID = first.Pod.UID, provider.ID{Pod: first.ID.Pod, Container: first.ID.Container, Attempt: 2}
	containers := map[string]provider.Container{
		"first\n": first, "restarted\n": restarted,
		"recreated\n": named("a", "b-c", "recreated\n"),
		"elsewhere\n": named("a-b", "c", "elsewhere\n"),
		"longest\n":   named(strings.Repeat("n", 63), strings.Repeat("p.", 126)+"p", "longest\n"),
	}
	for _, c := range containers {
		f.start(c)
	}
	for output, c := range containers {
		f.await(c.ID, provider.Exited)
		f.awaitLog(c.ID, output)
	}
	f.must("Remove", f.provider.Remove(f.ctx, first.ID))
	if !f.eventually(func() bool { return len(f.list()) < len(containers) }) || len(f.list()) != len(containers)-1 {
		f.Errorf("removing one of %d attempts leaves %+v", len(containers), f.list())
	}
}

func keepsOwnersApart(f *fixture) {
	id, other := f.linger(f.lingering()), newFixture(f.T, f.config)
	if seen := other.list(); len(seen) > 0 {
		f.Fatalf("another owner sees, and would remove, %+v", seen)
	}
	if sandboxer, ok := other.provider.(provider.Sandboxer); ok {
		if seen, err := sandboxer.ListPods(f.ctx); err != nil || len(seen) > 0 {
			f.Fatalf("another owner's ListPods gives %+v, %v", seen, err)
		}
	}
	f.must("another owner's Remove", other.provider.Remove(f.ctx, id))
	f.await(id, provider.Running)
}

func stopsAndKeepsLog(f *fixture) {
	id := f.linger(f.lingering())
	f.must("Stop", f.provider.Stop(f.ctx, id, 20*time.Second))
	if s := f.await(id, provider.Exited); s.ExitCode == 0 {
		f.Errorf("a container that was stopped reports success: %+v", s)
	}
	f.must("a second Stop", f.provider.Stop(f.ctx, id, 0))
	f.await(id, provider.Exited)
	f.awaitLog(id, "up\n")
}

func removesWhatRuns(f *fixture) {
	id := f.linger(f.lingering())
	f.must("Remove", f.provider.Remove(f.ctx, id))
	if !f.eventually(func() bool { return len(f.list()) == 0 }) {
		f.Errorf("after Remove, List gives %+v", f.list())
	}
	f.must("a second Remove", f.provider.Remove(f.ctx, id))
}

func toleratesUnknownAttempts(f *fixture) {
	id := f.behaving(Behavior{}).ID
	f.must("Stop", f.provider.Stop(f.ctx, id, time.Second))
	f.must("Remove", f.provider.Remove(f.ctx, id))
	if err := f.provider.Logs(f.ctx, id, provider.LogOptions{}, io.Discard); !errors.Is(err, provider.ErrNotFound) {
		f.Errorf("Logs gives %v, want ErrNotFound", err)
	}
}

func tailsAndFollowsLogs(f *fixture) {
	const output = "one\ntwo\nthree\n"
	id := f.start(f.behaving(Behavior{Output: output, Lingers: true}))
	f.await(id, provider.Running)
	f.awaitLog(id, output)
	for lines, want := range map[int]string{0: "", 2: "two\nthree\n", 9: output} {
		if got := f.log(id, provider.LogOptions{Tail: &lines}); got != want {
			f.Errorf("the last %d lines are %q, want %q", lines, got, want)
		}
	}

	follow := func(ctx context.Context) (ended func() bool, err *error) {
		var out buffer
		done, err := make(chan struct{}), new(error)
		go func() {
			defer close(done)
			*err = f.provider.Logs(ctx, id, provider.LogOptions{Follow: true, Tail: new(1)}, &out)
		}()
		ended = func() bool { return isClosed(done) }
		f.eventually(func() bool { return out.String() == "three\n" || ended() })
		if ended() || out.String() != "three\n" {
			f.Fatalf("following from the last line gave %q (ended: %v)", out.String(), ended())
		}
		return ended, err
	}
	ctx, cancel := context.WithCancel(f.ctx)
	ended, _ := follow(ctx)
	cancel()
	if !f.eventually(ended) {
		f.Error("following does not end with its context")
	}
	ended, err := follow(f.ctx)
	f.must("Stop", f.provider.Stop(f.ctx, id, 20*time.Second))
	if !f.eventually(ended) {
		f.Fatal("following does not end when the container does")
	}
	f.must("Logs with Follow", *err)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func survivesRestart(f *fixture) {
	c, failed := f.lingering(), f.start(f.behaving(Behavior{ExitCode: 3}))
	before := f.await(f.linger(c), provider.Running)
	f.await(failed, provider.Exited)

	f.reopen()
	f.start(c)
	if after := f.await(c.ID, provider.Running); !after.StartedAt.Equal(before.StartedAt) || len(f.list()) != 2 {
		f.Errorf("before the restart there was %+v, and after it %+v", before, f.list())
	}
	if s := f.await(failed, provider.Exited); s.ExitCode != 3 {
		f.Errorf("the exit code 3 has become %d", s.ExitCode)
	}
	f.awaitLog(c.ID, "up\n")
	f.must("Stop", f.provider.Stop(f.ctx, c.ID, 20*time.Second))
	f.await(c.ID, provider.Exited)
}
