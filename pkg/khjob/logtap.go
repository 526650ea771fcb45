package khjob

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

const (
	// tailLines is how much of each container's log goes into a result or an archive.
	tailLines = 50
	// capturedLines is how much is kept for a dump.
	capturedLines = 2000
	// tailPatience bounds the wait for a node that does not answer.
	tailPatience = 10 * time.Second
)

// LogLine is one line that a checker wrote. Escape it before showing it.
type LogLine struct {
	Run       client.Ref
	Container string
	// Sole says that the pod has no other container.
	Sole bool
	Text string
}

// logTap reads the logs of one run's containers as they start, and keeps their ends.
type logTap struct {
	client *client.Client
	run    client.Ref
	opts   client.LogOptions
	emit   func(LogLine)

	readers sync.WaitGroup
	logs    []*tappedLog
}

type tappedLog struct {
	pod       client.Ref
	container string
	lines     []string
	err       error
}

// tap begins to read each of the pod's containers that has started, once. With all set it also
// tries the others: a report can arrive before the pod's status says that anything runs.
func (t *logTap) tap(ctx context.Context, pod *corev1.Pod, all bool) {
	if pod == nil || pod.Spec.NodeName == "" {
		return
	}
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	for _, container := range containers {
		wanted := t.opts.Container == "" || t.opts.Container == container.Name
		tapped := slices.ContainsFunc(t.logs, func(log *tappedLog) bool { return log.pod.UID == pod.UID && log.container == container.Name })
		if !wanted || tapped || !all && !containerStarted(pod, container.Name) {
			continue
		}
		log := &tappedLog{pod: client.RefOf(pod), container: container.Name}
		t.logs = append(t.logs, log)
		t.readers.Go(func() { t.read(ctx, log, len(containers) == 1) })
	}
}

func (t *logTap) read(ctx context.Context, log *tappedLog, sole bool) {
	opts := t.opts
	opts.Container = log.container
	err := t.client.Logs(ctx, log.pod, opts, func(line client.LogLine) error {
		if t.emit != nil {
			t.emit(LogLine{Run: t.run, Container: log.container, Sole: sole, Text: line.Text})
		}
		log.lines = append(log.lines[max(len(log.lines)-capturedLines+1, 0):], line.Text)
		return nil
	})
	// A container that never started, or whose pod is gone, has no log to miss.
	if !apierrors.IsBadRequest(err) && !apierrors.IsNotFound(err) && !errors.Is(err, context.Canceled) {
		log.err = err
	}
}

// store waits for the readers to end and puts what they read into the run.
func (t *logTap) store(run *CheckRun) {
	t.readers.Wait()
	for _, log := range t.logs {
		if log.err != nil {
			run.Missing.Note("logs", log.err)
		}
		if len(log.lines) == 0 {
			continue
		}
		run.Logs = append(run.Logs, ContainerLog{Pod: log.pod.Name, Container: log.container, Lines: log.lines[max(len(log.lines)-tailLines, 0):]})
		run.captured = append(run.captured, lifecycle.Log{
			Namespace: log.pod.Namespace, Pod: log.pod.Name, PodUID: log.pod.UID, Container: log.container,
			Text: strings.Join(log.lines, "\n") + "\n",
		})
	}
}

func (k *Cluster) readLogTails(ctx context.Context, run *CheckRun, pods []*corev1.Pod) {
	ctx, cancel := context.WithTimeout(ctx, tailPatience)
	defer cancel()
	tap := &logTap{client: k.client, opts: client.LogOptions{Tail: tailLines}}
	for _, pod := range pods {
		tap.tap(ctx, pod, false)
	}
	tap.store(run)
}

func containerStarted(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(containerStatuses(pod), func(status corev1.ContainerStatus) bool {
		return status.Name == name && (status.State.Running != nil || status.State.Terminated != nil || status.LastTerminationState.Terminated != nil)
	})
}
