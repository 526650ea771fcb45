// Package events writes a node's events without holding up its pods.
package events

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/wakeup"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const (
	// maxQueued bounds each queue; past it new events are dropped.
	maxQueued = 50_000
	// A backlog of Normal events is a burst of pod starts. It waits for a pause
	// in the status writes, so that it does not compete with them, but not for ever.
	backlog      = 20
	pause        = time.Second
	longestDelay = 15 * time.Second

	maxMessage   = 1024
	writeTimeout = time.Minute
	component    = "kubelet"
)

// Recorder queues events and writes them one at a time, warnings first.
type Recorder struct {
	client     *client.Client
	correlator *record.EventCorrelator
	onError    func(error)
	wake       wakeup.Signal
	lastBusy   atomic.Int64

	mu               sync.Mutex
	warnings, normal []*corev1.Event
	normalsTurn      bool
	lastStamp        int64
}

// NewRecorder returns a Recorder that tells onError of the first event it cannot write.
func NewRecorder(c *client.Client, onError func(error)) *Recorder {
	var once sync.Once
	return &Recorder{
		client:     c,
		correlator: record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{}),
		onError:    func(err error) { once.Do(func() { onError(err) }) },
		wake:       wakeup.New(),
	}
}

// Record queues an event from the named node. It never blocks.
func (r *Recorder) Record(node string, about corev1.ObjectReference, eventType, reason, message string) {
	now := metav1.Now()
	event := &corev1.Event{
		InvolvedObject: about, Type: eventType, Reason: reason, Message: text.Truncate(message, maxMessage),
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
		Source:              corev1.EventSource{Component: component, Host: node},
		ReportingController: component, ReportingInstance: node,
	}
	event.Namespace = cmp.Or(about.Namespace, metav1.NamespaceDefault)

	r.mu.Lock()
	defer r.mu.Unlock()
	// Readers order events within a second by this suffix, so it has to rise.
	r.lastStamp = max(r.lastStamp+1, now.UnixNano())
	event.Name = eventName(about, r.lastStamp)
	queue := &r.normal
	if eventType == corev1.EventTypeWarning {
		queue = &r.warnings
	}
	if len(*queue) < maxQueued {
		*queue = append(*queue, event)
	}
	r.wake.Raise()
}

func eventName(about corev1.ObjectReference, stamp int64) string {
	const longestPrefix = 236
	if len(about.Name) > longestPrefix {
		return fmt.Sprintf("%s.%x", about.UID, stamp)
	}
	return fmt.Sprintf("%s.%x", about.Name, stamp)
}

// Yield notes that more urgent writes are under way.
func (r *Recorder) Yield() { r.lastBusy.Store(time.Now().UnixNano()) }

// Run writes events until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	for ctx.Err() == nil {
		event, held := r.next(true)
		if event != nil {
			r.write(ctx, event)
			continue
		}
		var retry <-chan time.Time
		if held {
			retry = time.After(pause)
		}
		select {
		case <-r.wake:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// Flush writes what is queued, for as long as ctx allows.
func (r *Recorder) Flush(ctx context.Context) {
	for event, _ := r.next(false); event != nil && ctx.Err() == nil; event, _ = r.next(false) {
		r.write(ctx, event)
	}
}

func (r *Recorder) next(mayHold bool) (event *corev1.Event, held bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	overdue := len(r.normal) > 0 && time.Since(r.normal[0].FirstTimestamp.Time) >= longestDelay
	// Overdue events take turns with warnings, which could starve them: Killing tells why a container ended.
	r.normalsTurn = overdue && !r.normalsTurn
	queue := &r.warnings
	if len(*queue) == 0 || r.normalsTurn {
		queue = &r.normal
		busy := time.Since(time.Unix(0, r.lastBusy.Load())) < pause
		if mayHold && busy && len(*queue) > backlog && !overdue {
			return nil, true
		}
	}
	if len(*queue) == 0 {
		return nil, false
	}
	event, (*queue)[0] = (*queue)[0], nil
	*queue = (*queue)[1:]
	return event, false
}

func (r *Recorder) write(ctx context.Context, event *corev1.Event) {
	result, err := r.correlator.EventCorrelate(event)
	if err != nil || result.Skip {
		return
	}
	writeCtx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	err = r.client.Retry(writeCtx, func() error { return r.send(writeCtx, result.Event, result.Patch) })
	namespaceGone := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	if err != nil && ctx.Err() == nil && !namespaceGone && !apierrors.IsAlreadyExists(err) {
		r.onError(err)
	}
}

func (r *Recorder) send(ctx context.Context, event *corev1.Event, patch []byte) error {
	api := r.client.Kube.CoreV1().Events(event.Namespace)
	var stored *corev1.Event
	var err error
	if event.Count > 1 {
		stored, err = api.Patch(ctx, event.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	}
	if event.Count <= 1 || apierrors.IsNotFound(err) {
		event.ResourceVersion = ""
		stored, err = api.Create(ctx, event, metav1.CreateOptions{})
	}
	if err == nil {
		r.correlator.UpdateState(stored)
	}
	return err
}
