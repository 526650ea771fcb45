package khjob

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

// Logs calls emit, from several goroutines, with each line that the run's checker wrote. Nothing is
// masked. With no container in the options it reads all. To follow, it waits for the pod if need be.
func (k *Cluster) Logs(ctx context.Context, run *CheckRun, opts client.LogOptions, emit func(LogLine)) error {
	follower := k.newLogFollower(ctx, run, opts, emit)
	follower.raw = true
	defer follower.readers.Wait()
	defer follower.stop()

	if opts.Follow && !run.Verdict.Over() {
		var err error
		if run, err = k.followUntilOver(ctx, run, follower); err != nil {
			return err
		}
	}
	if err := checkContainer(run.outcome.Pod, opts.Container); err != nil {
		return err
	}
	follower.readRest(run)
	follower.readers.Wait()
	if len(follower.logs) == 0 {
		return noLogs(run)
	}
	for _, log := range follower.logs {
		if log.err != nil {
			return log.err
		}
	}
	return ctx.Err()
}

// followUntilOver returns once the run or its pod has ended.
func (k *Cluster) followUntilOver(ctx context.Context, run *CheckRun, follower *logFollower) (*CheckRun, error) {
	watcher := client.NewWatcher(ctx, k.client)
	defer watcher.Stop()
	tracker := k.Backend(run.API).Track(watcher, backend.Scope{Namespace: run.Namespace, Name: run.Name})
	err := watcher.Until(ctx, func() (bool, error) {
		records := tracker.Records()
		at := slices.IndexFunc(records, func(r backend.Record) bool { return r.Base().Meta.UID == run.UID })
		if at < 0 {
			return true, nil
		}
		tracker.Recall(records[at])
		run = Judge(records[at], k.Moment())
		pod := run.outcome.Pod
		follower.readStarted(pod)
		return run.Verdict.Over() || pod != nil && podfacts.Ended(pod), checkContainer(pod, follower.opts.Container)
	})
	return run, err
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
	switch o := run.outcome; {
	case run.Missing.Forbids("pods"):
		return errors.New("cannot find the checker pod: listing pods is forbidden")
	case o.Pod != nil:
		reason = "its checker pod has not started"
	case !run.Verdict.Over():
		reason = "it has no checker pod yet; --follow waits for one"
	case o.Cause == diagnosis.CauseNoController || o.Cause == diagnosis.CausePodCreateRejected:
		reason = run.Summary
	case run.API == V2 && run.Verdict == Errored:
		reason += ": Kuberhealthy v2 evicts it before it records an error, so only run, wait and logs --follow see such logs"
	}
	return fmt.Errorf("%s has no logs: %s", run.Name, reason)
}
