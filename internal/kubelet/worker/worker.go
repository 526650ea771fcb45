// Package worker takes one pod through its life on a provider, as a kubelet
// would: admission, init order, restarts, probes, termination and status.
//
// A Worker's state belongs to its own goroutine. Whatever may block runs as a
// task, whose result comes back through the inbox.
package worker

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/inputs"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/wakeup"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// Listing is what the provider said of one pod's attempts.
type Listing struct {
	// Began is when the question was asked: later starts may be missing.
	Began    time.Time
	Attempts []provider.Status
}

// Worker runs one pod.
type Worker struct {
	host   *Host
	ref    provider.PodRef
	inputs *inputs.Resolver
	inbox  inbox
	view   atomic.Pointer[View]

	ctx        context.Context
	tasks      sync.WaitGroup
	now, alarm time.Time

	pod        *corev1.Pod
	gone       bool
	containers []*container
	// initPassed is how many init containers no longer hold up the rest.
	initPassed int

	startTime time.Time
	admitted  bool
	refusal   string
	setup     setup
	edits     edits
	resize    resize
	end       *ending
	leftovers leftovers
	report    report
}

// inbox carries news to the Worker's goroutine.
type inbox struct {
	wake wakeup.Signal
	// awaiting makes even an unchanged Listing wake the Worker.
	awaiting atomic.Bool

	mu       sync.Mutex
	pod      *corev1.Pod
	gone     bool
	listing  *Listing
	previous []provider.Status
	results  []func()
}

// New returns the Worker of a pod, picking up what its status records.
func New(host *Host, pod *corev1.Pod) *Worker {
	_, simulated := host.Provider.(provider.Simulator)
	w := &Worker{host: host, ref: provider.RefOf(pod), pod: pod, inputs: host.Inputs.ForPod(simulated)}
	w.inbox.wake = wakeup.New()
	w.containers, w.leftovers.ids = containersOf(pod), sets.New[provider.ID]()
	w.recover()
	w.publish()
	return w
}

// Ref names the pod.
func (w *Worker) Ref() provider.PodRef { return w.ref }

// Update passes on a newer version of the pod, or its last one if it is gone.
func (w *Worker) Update(pod *corev1.Pod, gone bool) {
	if gone {
		// The scheduler already counts its room as free.
		w.host.Ledger.Release(pod.UID)
	}
	w.inbox.mu.Lock()
	w.inbox.pod, w.inbox.gone = pod, w.inbox.gone || gone
	w.inbox.mu.Unlock()
	w.Wake()
}

// Observe passes on a Listing, whose attempts are in ascending order.
func (w *Worker) Observe(listing Listing) {
	w.inbox.mu.Lock()
	changed := !slices.Equal(w.inbox.previous, listing.Attempts)
	w.inbox.listing, w.inbox.previous = &listing, listing.Attempts
	w.inbox.mu.Unlock()
	if changed || w.inbox.awaiting.Load() {
		w.Wake()
	}
}

// Wake makes the Worker look at its pod and its Host again.
func (w *Worker) Wake() { w.inbox.wake.Raise() }

// post has result run on the Worker's goroutine.
func (w *Worker) post(result func()) {
	w.inbox.mu.Lock()
	w.inbox.results = append(w.inbox.results, result)
	w.inbox.mu.Unlock()
	w.Wake()
}

// Run returns when the pod is gone from both the cluster and the backend, or
// when ctx ends, which leaves its containers running.
func (w *Worker) Run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer w.tasks.Wait()
	defer cancel()
	w.ctx = ctx
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil && !w.sync() {
		timer.Stop()
		if !w.alarm.IsZero() {
			timer.Reset(time.Until(w.alarm))
		}
		select {
		case <-w.inbox.wake:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
}

// sync takes in the news and does what follows from it.
func (w *Worker) sync() (done bool) {
	w.now, w.alarm = time.Now(), time.Time{}
	if w.host.Machine() == provider.MachineUnreachable {
		return false
	}
	w.readInbox()
	w.noticeEnd()
	w.admit()
	w.sendEdits()
	if w.admitted && w.end == nil {
		w.advance()
	}
	if w.end != nil {
		w.stopContainers()
	}
	for _, c := range w.containers {
		w.driveStop(c)
	}
	w.removeLeftovers()
	w.publish()
	reported := w.reportStatus()
	return w.finish(reported)
}

func (w *Worker) readInbox() {
	w.inbox.mu.Lock()
	pod, gone, listing, results := w.inbox.pod, w.inbox.gone, w.inbox.listing, w.inbox.results
	w.inbox.pod, w.inbox.listing, w.inbox.results = nil, nil, nil
	w.inbox.mu.Unlock()

	w.gone = gone
	w.accept(pod)
	for _, result := range results {
		result()
	}
	if listing != nil {
		w.observe(*listing)
	}
}

// accept keeps the newer pod: the watch can lag behind the Worker's own write.
func (w *Worker) accept(pod *corev1.Pod) {
	if pod == nil || pod.UID != w.ref.UID {
		return
	}
	order, err := resourceversion.CompareResourceVersion(pod.ResourceVersion, w.pod.ResourceVersion)
	if err == nil && order < 0 {
		return
	}
	w.noticeEdit(w.pod, pod)
	w.pod = pod
	for _, c := range w.containers {
		c.spec = c.specIn(pod)
	}
}

// due reports whether t has come, and otherwise sets an alarm for it.
func (w *Worker) due(t time.Time) bool {
	if !w.now.Before(t) {
		return true
	}
	if w.alarm.IsZero() || t.Before(w.alarm) {
		w.alarm = t
	}
	return false
}

// event records an event about the pod, or about c if it is not nil. Any goroutine may call it.
func (w *Worker) event(c *container, eventType, reason, message string) {
	if w.host.Machine() == provider.MachineUnreachable {
		return
	}
	about := corev1.ObjectReference{
		APIVersion: "v1", Kind: "Pod", Namespace: w.ref.Namespace, Name: w.ref.Name, UID: w.ref.UID,
	}
	if c != nil {
		about.FieldPath = c.fieldPath
	}
	message = w.inputs.Redact(message)
	w.host.Cluster.Event(about, eventType, reason, message)
	if eventType == corev1.EventTypeWarning {
		w.host.Logf("pod %s/%s: %s: %s", w.ref.Namespace, w.ref.Name, reason, message)
	}
}

func (w *Worker) warn(c *container, reason, message string) {
	w.event(c, corev1.EventTypeWarning, reason, message)
}

func (w *Worker) note(c *container, reason, message string) {
	w.event(c, corev1.EventTypeNormal, reason, message)
}
