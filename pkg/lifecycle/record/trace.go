package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
)

const (
	// linger lets changes made just before Stop arrive through the watches.
	linger        = 300 * time.Millisecond
	traceLogLines = 5000
	traceLogBytes = 1 << 20
)

var watchGap = diagnosis.Gap{What: "pods", Why: "the watch was interrupted, and short-lived pods may have been missed"}

// TraceOptions say what a [Recorder] records.
type TraceOptions struct {
	// Query selects the pods. All nodes are recorded, and all events in its namespace.
	Query client.Query
	// Out gets one Write for each line, and none before the pods have been listed.
	Out io.Writer
	// ShowEnv keeps the literal values of environment variables.
	ShowEnv bool
}

// TraceSummary says what a [Recorder] saw.
type TraceSummary struct {
	Pods, Events, Logs int
	// Restarts lists the containers that restarted while it recorded.
	Restarts []Restart
	// Missing lists what could not be recorded.
	Missing diagnosis.Gaps
}

// Restart says how often a container restarted.
type Restart struct {
	Pod       client.Ref
	Container string
	Count     int32
	// LastExit describes the end of the last run, such as "OOMKilled, exit code 137 after 4s".
	LastExit string
}

// Recorder writes changes of pods, nodes and events as JSON Lines, which [Load] reads.
type Recorder struct {
	client  *client.Client
	query   client.Query
	out     *traceWriter
	watcher *client.Watcher
	// optional gives the errors of the streams that the trace can do without.
	optional map[string]func() error

	background context.Context
	cancel     context.CancelFunc
	done       chan struct{}
	err        error // why the watch ended; read it after done

	began    bool
	pods     map[types.UID]*corev1.Pod // those that still exist
	versions map[types.UID]string      // of each pod and event, as last recorded
	summary  TraceSummary
	restarts map[restartKey]Restart

	logsAsked map[askedLog]bool
	// Failures from before the trace have slots of their own, so that no number of them delays a new one.
	logSlots, backlogSlots chan struct{}
	logReads               sync.WaitGroup
}

type restartKey struct {
	pod       types.UID
	container string
}

type askedLog struct {
	evidence.LogKey
	run int32
}

// StartTrace returns once the current state has been recorded and every later change will be.
// ctx bounds only that; the recording goes on until [Recorder.Stop].
func StartTrace(ctx context.Context, c *client.Client, opts TraceOptions) (*Recorder, error) {
	r := newRecorder(ctx, c, opts)
	r.watcher = client.NewWatcher(r.background, c)
	if err := r.start(ctx); err != nil {
		r.cancel()
		r.watcher.Stop()
		r.logReads.Wait()
		return nil, err
	}
	go func() {
		defer close(r.done)
		r.err = r.watcher.Until(r.background, func() (bool, error) { return false, r.check() })
	}()
	return r, nil
}

func newRecorder(ctx context.Context, c *client.Client, opts TraceOptions) *Recorder {
	r := &Recorder{
		client: c, query: opts.Query, out: NewTraceWriter(opts), done: make(chan struct{}),
		pods: map[types.UID]*corev1.Pod{}, versions: map[types.UID]string{}, restarts: map[restartKey]Restart{},
		logsAsked: map[askedLog]bool{}, logSlots: make(chan struct{}, logsAtOnce), backlogSlots: make(chan struct{}, logsAtOnce),
	}
	r.background, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return r
}

func (r *Recorder) start(ctx context.Context) error {
	listed := func() (bool, error) { return true, r.check() }
	client.Track(r.watcher, client.Pods, r.query, client.TrackOptions[corev1.Pod]{OnChange: func(change client.Change[corev1.Pod]) {
		if change.Listed && r.began {
			r.noteMissing(watchGap)
		}
		r.onPod(change)
	}})
	if err := r.watcher.Until(ctx, listed); err != nil {
		return err
	}
	r.began = true
	r.out.begin()
	onEvent := client.TrackOptions[corev1.Event]{Optional: true, OnChange: r.onEvent}
	r.optional = map[string]func() error{
		"events": client.Track(r.watcher, client.Events, client.Query{Namespace: r.query.Namespace}, onEvent).Err,
		"nodes":  client.Track(r.watcher, client.Nodes, client.Query{}, client.TrackOptions[corev1.Node]{Optional: true, OnChange: r.onNode}).Err,
	}
	if r.query.Namespace != "" && r.query.Namespace != corev1.NamespaceDefault {
		aboutNodes := client.Query{Namespace: corev1.NamespaceDefault, FieldSelector: "involvedObject.kind=Node"}
		r.optional["node events"] = client.Track(r.watcher, client.Events, aboutNodes, onEvent).Err
	}
	return r.watcher.Until(ctx, listed)
}

func (r *Recorder) check() error {
	for _, what := range slices.Sorted(maps.Keys(r.optional)) {
		if err := r.optional[what](); err != nil && !client.IsTransient(err) {
			r.noteMissing(diagnosis.Gap{What: what, Why: diagnosis.ReasonOf(err)})
		}
	}
	return r.out.Failure()
}

func (r *Recorder) noteMissing(what diagnosis.Gap) {
	if !slices.Contains(r.summary.Missing, what) {
		r.summary.Missing = append(r.summary.Missing, what)
		r.out.Write(files.TraceRecord{Type: files.RecordMissing, Text: what.String()})
	}
}

// Failed is closed if the recording breaks off by itself. Stop then says why.
func (r *Recorder) Failed() <-chan struct{} { return r.done }

// Stop records the final state and ends the trace. After an error the trace is readable but may
// lack changes, and so may the summary. Call it once.
func (r *Recorder) Stop(ctx context.Context) (TraceSummary, error) {
	select {
	case <-time.After(linger):
	case <-r.done:
	case <-ctx.Done():
	}
	defer r.cancel()
	defer context.AfterFunc(ctx, r.cancel)()
	r.watcher.Stop()
	<-r.done
	err := r.err
	if errors.Is(err, context.Canceled) {
		// The watches have ended; this takes in what they had already received.
		if r.watcher.Until(ctx, func() (bool, error) { return true, nil }) != nil {
			r.noteMissing(watchGap)
		}
		err = r.catchUp(ctx)
	}
	r.logReads.Wait()
	if err == nil {
		r.out.Write(files.TraceRecord{Type: files.RecordEnd})
	}
	r.summary.Logs = len(r.out.logs)
	r.summary.Restarts = slices.SortedFunc(maps.Values(r.restarts), func(a, b Restart) int {
		return cmp.Or(cmp.Compare(a.Pod.String(), b.Pod.String()), cmp.Compare(a.Container, b.Container))
	})
	if err = cmp.Or(err, r.out.Failure()); err != nil {
		err = fmt.Errorf("the trace is incomplete: %w", err)
	}
	return r.summary, err
}

// catchUp lists once more, since a watch may lag: a restart in the last moment must not be missed.
func (r *Recorder) catchUp(ctx context.Context) error {
	pods, err := client.List(ctx, r.client, client.Pods, r.query)
	if err != nil {
		return err
	}
	vanished := maps.Clone(r.pods)
	for _, pod := range pods {
		delete(vanished, pod.UID)
		r.onPod(client.Change[corev1.Pod]{New: pod, Listed: true})
	}
	for _, pod := range vanished {
		r.onPod(client.Change[corev1.Pod]{New: pod, Listed: true, Deleted: true})
	}
	err = client.Each(ctx, r.client, client.Events, client.Query{Namespace: r.query.Namespace}, func(e *corev1.Event) error {
		r.onEvent(client.Change[corev1.Event]{New: e, Listed: true})
		return nil
	})
	if err != nil {
		r.noteMissing(diagnosis.Gap{What: "events", Why: diagnosis.ReasonOf(err)})
	}
	return nil
}

func actionOf[T any](change client.Change[T]) evidence.Action {
	switch {
	case change.Deleted:
		return evidence.ActionDeleted
	case change.Listed:
		return evidence.ActionListed
	case change.Old == nil:
		return evidence.ActionAdded
	}
	return evidence.ActionModified
}

// fresh reports whether this version of the object is yet to be recorded, and counts new objects.
func (r *Recorder) fresh(obj evidence.Object, total *int) bool {
	version, known := r.versions[obj.GetUID()]
	if !known {
		*total++
	}
	r.versions[obj.GetUID()] = obj.GetResourceVersion()
	return version != obj.GetResourceVersion()
}

func (r *Recorder) onPod(change client.Change[corev1.Pod]) {
	pod := change.New
	if !r.fresh(pod, &r.summary.Pods) && !change.Deleted {
		return
	}
	r.out.WriteObject(files.RecordPod, actionOf(change), pod)
	if r.began {
		r.countRestarts(r.pods[pod.UID], pod)
	}
	if r.pods[pod.UID] = pod; change.Deleted {
		delete(r.pods, pod.UID)
	} else {
		r.saveFailedRuns(pod)
	}
}

func (r *Recorder) countRestarts(old, pod *corev1.Pod) {
	before := map[string]int32{}
	if old != nil {
		for _, c := range evidence.ContainersOf(old) {
			before[c.Name] = c.RestartCount
		}
	}
	for _, c := range evidence.ContainersOf(pod) {
		// A pod that is taken down may get a made-up restart for a container that the node lost.
		last := c.LastTerminationState.Terminated
		if c.RestartCount <= before[c.Name] || pod.DeletionTimestamp != nil && last != nil && last.Reason == evidence.ReasonStatusUnknown {
			continue
		}
		key := restartKey{pod.UID, c.Name}
		restart := Restart{Pod: client.RefOf(pod), Container: c.Name, Count: r.restarts[key].Count + c.RestartCount - before[c.Name]}
		if last != nil {
			restart.LastExit = evidence.DescribeExit(last)
		}
		r.restarts[key] = restart
	}
}

// saveFailedRuns reads a failed run's log at once, before the pod can go. It reads it again when it
// has become the previous one, since the first reading may have caught the next run.
func (r *Recorder) saveFailedRuns(pod *corev1.Pod) {
	for _, c := range evidence.ContainersOf(pod) {
		if run := c.State.Terminated; run != nil && run.ExitCode != 0 && (pod.DeletionTimestamp == nil || !evidence.StoppedPolitely(run)) {
			r.saveLog(askedLog{evidence.LogKey{Pod: client.RefOf(pod), Container: c.Name}, c.RestartCount})
		}
		if run, ok := c.PreviousRun(); ok {
			if asked := (askedLog{evidence.LogKey{Pod: client.RefOf(pod), Container: c.Name, Previous: true}, run}); r.began || !c.Ready {
				r.saveLog(asked)
			} else {
				r.logsAsked[asked] = true // it had recovered before the trace began
			}
		}
	}
}

func (r *Recorder) saveLog(asked askedLog) {
	if r.logsAsked[asked] {
		return
	}
	r.logsAsked[asked] = true
	slots := r.logSlots
	if !r.began {
		slots = r.backlogSlots
	}
	r.logReads.Go(func() {
		slots <- struct{}{}
		defer func() { <-slots }()
		ctx, cancel := context.WithTimeout(r.background, dumpLogDeadline/2)
		defer cancel()
		opts := client.LogOptions{Container: asked.Container, Previous: asked.Previous, Tail: traceLogLines}
		if text, _ := r.client.LogText(ctx, asked.Pod, opts, traceLogBytes); text != "" {
			r.out.WriteLog(evidence.RunLog{Pod: asked.Pod, Container: asked.Container, Run: asked.run, Text: text}, asked.Previous)
		}
	})
}

func (r *Recorder) onEvent(change client.Change[corev1.Event]) {
	if !change.Deleted && r.fresh(change.New, &r.summary.Events) {
		r.out.WriteObject(files.RecordEvent, actionOf(change), change.New)
	}
}

// onNode leaves out heartbeats.
func (r *Recorder) onNode(change client.Change[corev1.Node]) {
	essence := func(node *corev1.Node) *corev1.Node {
		out := &corev1.Node{Spec: node.Spec}
		out.Labels, out.Status.Allocatable, out.Status.NodeInfo = node.Labels, node.Status.Allocatable, node.Status.NodeInfo
		for _, c := range node.Status.Conditions {
			out.Status.Conditions = append(out.Status.Conditions, corev1.NodeCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
		}
		return out
	}
	if change.Old == nil || change.Deleted || !equality.Semantic.DeepEqual(essence(change.Old), essence(change.New)) {
		node := *change.New
		node.Status.Images = nil
		r.out.WriteObject(files.RecordNode, actionOf(change), &node)
	}
}
