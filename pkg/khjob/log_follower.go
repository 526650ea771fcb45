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

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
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

// logFollower reads the logs of one run's containers as they start, and keeps their ends. Reading a
// log once its container has failed, as logkeeper does, would be too late: v2 evicts a pod that hangs.
type logFollower struct {
	client *client.Client
	run    client.Ref
	opts   client.LogOptions
	emit   func(LogLine)
	// raw lets emit see credentials.
	raw bool
	// skip is a container that is no part of the check.
	skip string

	ctx     context.Context
	stop    context.CancelFunc
	readers sync.WaitGroup
	logs    []*followedLog
}

type followedLog struct {
	pod       client.Ref
	container string
	masker    secrets.Masker
	lines     []string
	err       error
}

func (k *Cluster) newLogFollower(ctx context.Context, run *CheckRun, opts client.LogOptions, emit func(LogLine)) *logFollower {
	t := &logFollower{client: k.client, run: run.Ref, opts: opts, emit: emit}
	if opts.Container == "" {
		t.skip = k.Backend(run.API).Traits().OwnContainer
	}
	t.ctx, t.stop = context.WithCancel(ctx)
	return t
}

// readStarted begins to read the containers that the pod's status shows to have started.
func (t *logFollower) readStarted(pod *corev1.Pod) { t.begin(pod, containerStarted) }

// readRest allows for a report that arrives before the pod's status says that anything runs.
func (t *logFollower) readRest(run *CheckRun) {
	reported := run.Verdict == Passed || run.Verdict == Failed
	t.begin(run.outcome.Pod, func(pod *corev1.Pod, name string) bool { return reported || containerStarted(pod, name) })
}

// begin starts to read each of the pod's containers that has a log, once.
func (t *logFollower) begin(pod *corev1.Pod, hasLog func(pod *corev1.Pod, container string) bool) {
	if pod == nil || pod.Spec.NodeName == "" {
		return
	}
	own := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	own = slices.DeleteFunc(own, func(c corev1.Container) bool { return c.Name == t.skip })
	for _, container := range own {
		wanted := t.opts.Container == "" || t.opts.Container == container.Name
		begun := slices.ContainsFunc(t.logs, func(log *followedLog) bool {
			return log.pod.UID == pod.UID && log.container == container.Name
		})
		if !wanted || begun || !hasLog(pod, container.Name) {
			continue
		}
		log := &followedLog{pod: client.RefOf(pod), container: container.Name, masker: masker(pod)}
		t.logs = append(t.logs, log)
		t.readers.Go(func() { t.read(log, LogLine{Run: t.run, Container: log.container, Sole: len(own) == 1}) })
	}
}

func (t *logFollower) read(log *followedLog, shown LogLine) {
	opts := t.opts
	opts.Container = log.container
	masked := lineMasker{masker: log.masker, emit: func(text string) {
		shown.Text = text
		t.emit(shown)
	}}
	err := t.client.Logs(t.ctx, log.pod, opts, func(line client.LogLine) error {
		switch {
		case t.raw:
			masked.emit(line.Text)
		case t.emit != nil:
			masked.add(line.Text)
		}
		log.lines = append(log.lines[max(len(log.lines)-capturedLines+1, 0):], line.Text)
		return nil
	})
	masked.flush()
	// A container that never started, or whose pod is gone, has no log to miss.
	if !apierrors.IsBadRequest(err) && !apierrors.IsNotFound(err) && !errors.Is(err, context.Canceled) {
		log.err = err
	}
}

// store gives the readers that long to end, and puts what they read into the run.
func (t *logFollower) store(run *CheckRun, patience time.Duration) {
	defer t.stop()
	defer time.AfterFunc(patience, t.stop).Stop()
	t.readers.Wait()
	for _, log := range t.logs {
		if log.err != nil {
			run.Missing.Note("logs", log.err)
		}
		if len(log.lines) == 0 {
			continue
		}
		// It is masked whole, since a private key takes many lines.
		whole := strings.Join(log.lines, "\n")
		lines := strings.Split(log.masker.Mask(whole), "\n")
		tail := lines[max(len(lines)-tailLines, 0):]
		run.Logs = append(run.Logs, ContainerLog{Pod: log.pod.Name, Container: log.container, Lines: tail})
		run.captured = append(run.captured, lifecycle.Log{
			Namespace: log.pod.Namespace, Pod: log.pod.Name, PodUID: log.pod.UID, Container: log.container, Text: whole + "\n",
		})
	}
}

// ReadLogs puts the ends of the pods' logs into the run. What it cannot read goes into run.Missing.
func (k *Cluster) ReadLogs(ctx context.Context, run *CheckRun, pods []*corev1.Pod) {
	ctx, cancel := context.WithTimeout(ctx, tailPatience)
	defer cancel()
	follower := k.newLogFollower(ctx, run, client.LogOptions{Tail: capturedLines}, nil)
	for _, pod := range pods {
		follower.readStarted(pod)
	}
	follower.store(run, 2*tailPatience)
}

func containerStarted(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(podfacts.ContainerStatuses(pod), func(s corev1.ContainerStatus) bool {
		return s.Name == name && (s.State.Running != nil || s.State.Terminated != nil || s.LastTerminationState.Terminated != nil)
	})
}
