// Package logkeeper saves the log of each failed run of a container the moment that the failure is
// seen, because a restart or a controller may remove it within seconds.
package logkeeper

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const (
	maxLines = 5000
	maxBytes = 1 << 20
	// readTimeout keeps a node that never answers from holding up a result.
	readTimeout = 15 * time.Second
	// Old failures have slots of their own, so that a new one never waits behind them.
	freshReads, backlogReads = 16, 4
)

// Run is one run of one container.
type Run struct {
	Pod       client.Ref
	Container string
	// Number is the restart count that the container had during the run.
	Number int32
	// Previous is set if the log was read as "kubectl logs --previous" does.
	Previous bool
}

// Keeper reads each failed run's log in the background. Call its methods from one goroutine.
type Keeper struct {
	ctx    context.Context
	client *client.Client
	save   func(Run, string)

	asked          map[Run]bool
	fresh, backlog chan struct{}
	reads          sync.WaitGroup
	saving         sync.Mutex
}

// New returns a Keeper that passes each log that is not empty to save, one call at a time.
func New(ctx context.Context, c *client.Client, save func(run Run, log string)) *Keeper {
	return &Keeper{
		ctx: ctx, client: c, save: save, asked: map[Run]bool{},
		fresh: make(chan struct{}, freshReads), backlog: make(chan struct{}, backlogReads),
	}
}

// Observe takes a pod that has just changed.
func (k *Keeper) Observe(pod *corev1.Pod) {
	for _, status := range podfacts.ContainerStatuses(pod) {
		for _, run := range failedRuns(pod, status) {
			k.read(run, k.fresh)
		}
	}
}

// ObserveExisting takes a pod from before the watch began, and skips failures that it has got over.
func (k *Keeper) ObserveExisting(pod *corev1.Pod) {
	for _, status := range podfacts.ContainerStatuses(pod) {
		for _, run := range failedRuns(pod, status) {
			if run.Previous && status.Ready {
				k.asked[run] = true
			}
			k.read(run, k.backlog)
		}
	}
}

// Wait returns once every log that was asked for has been saved or given up.
func (k *Keeper) Wait() { k.reads.Wait() }

// failedRuns names a run again once it has become the previous one, since the first reading may
// have caught the next run.
func failedRuns(pod *corev1.Pod, status corev1.ContainerStatus) []Run {
	var runs []Run
	run := Run{Pod: client.RefOf(pod), Container: status.Name, Number: status.RestartCount}
	if exit := status.State.Terminated; exit != nil && exit.ExitCode != 0 && !stoppedByDeletion(pod, exit) {
		runs = append(runs, run)
	}
	if status.LastTerminationState.Terminated != nil {
		run.Previous = true
		if status.State.Waiting == nil {
			run.Number--
		}
		runs = append(runs, run)
	}
	return runs
}

func stoppedByDeletion(pod *corev1.Pod, exit *corev1.ContainerStateTerminated) bool {
	const killed, terminated = 137, 143
	return pod.DeletionTimestamp != nil && (exit.ExitCode == killed || exit.ExitCode == terminated)
}

func (k *Keeper) read(run Run, slots chan struct{}) {
	if k.asked[run] {
		return
	}
	k.asked[run] = true
	k.reads.Go(func() {
		slots <- struct{}{}
		defer func() { <-slots }()
		ctx, cancel := context.WithTimeout(k.ctx, readTimeout)
		defer cancel()
		opts := client.LogOptions{Container: run.Container, Previous: run.Previous, Tail: maxLines}
		// A log that cannot be read is asked for again by whoever explains the pod, who then reports why.
		log, _ := k.client.LogText(ctx, run.Pod, opts, maxBytes)
		if log != "" {
			k.saving.Lock()
			defer k.saving.Unlock()
			k.save(run, log)
		}
	})
}
