package khjob

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// LogsOptions choose what Logs reads.
type LogsOptions struct {
	// Container is empty for all containers.
	Container string
	// Follow waits for the pod if need be, and reads until it ends.
	Follow bool
	// Tail is the number of last lines to start from; 0 is all of them.
	Tail int64
}

// Logs calls emit, from several goroutines, with each line that the run's checker wrote.
func (k *Cluster) Logs(ctx context.Context, run *CheckRun, opts LogsOptions, emit func(LogLine)) error {
	ctx, cancel := context.WithCancel(ctx)
	tap := &logTap{client: k.client, run: run.Ref, emit: emit, opts: client.LogOptions{Container: opts.Container, Follow: opts.Follow, Tail: opts.Tail}}
	defer tap.readers.Wait()
	defer cancel()

	if opts.Follow {
		watcher := client.NewWatcher(ctx, k.client)
		defer watcher.Stop()
		tracker := track(watcher, run.API, run.Namespace, run.Name)
		err := watcher.Until(ctx, func() (bool, error) {
			run = judge(tracker.latest(run.record, tracker.byUID()), k.moment())
			tap.tap(ctx, run.outcome.pod, false)
			return run.Verdict.Over(), checkContainer(run.outcome.pod, opts.Container)
		})
		if err != nil {
			return err
		}
	}
	if err := checkContainer(run.outcome.pod, opts.Container); err != nil {
		return err
	}
	tap.tap(ctx, run.outcome.pod, run.Verdict == Passed || run.Verdict == Failed)
	tap.readers.Wait()
	if len(tap.logs) == 0 {
		return noLogs(run)
	}
	for _, log := range tap.logs {
		if log.err != nil {
			return log.err
		}
	}
	return ctx.Err()
}

func checkContainer(pod *corev1.Pod, name string) error {
	if pod == nil || name == "" {
		return nil
	}
	var names []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		names = append(names, container.Name)
	}
	if slices.Contains(names, name) {
		return nil
	}
	return fmt.Errorf("pod %s has no container %q; it has %q", pod.Name, name, names)
}

func noLogs(run *CheckRun) error {
	reason := "its checker pod is gone"
	switch {
	case run.Missing.Forbids("pods"):
		return errors.New("cannot find the checker pod: listing pods is forbidden")
	case run.outcome.pod != nil:
		reason = "its checker pod has not started"
	case !run.Verdict.Over():
		reason = "it has no checker pod yet; --follow waits for one"
	case run.outcome.cause == causeNoController || run.outcome.cause == diagnosis.CausePodCreateRejected:
		reason = run.Summary
	case run.API == V2 && run.Verdict == Errored:
		reason += ": Kuberhealthy v2 evicts it before it records an error, so only run, wait and logs --follow see such logs"
	}
	return fmt.Errorf("%s has no logs: %s", run.Name, reason)
}
