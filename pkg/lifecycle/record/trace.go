package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/logkeeper"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
)

// linger lets changes made just before Stop arrive through the watches.
const linger = 300 * time.Millisecond

var watchGap = diagnosis.Gap{What: "pods", Why: "the watch was interrupted, and short-lived pods may have been missed"}

// TraceOptions say what a [Recorder] records.
type TraceOptions struct {
	// Query selects the pods. All nodes are recorded, and all workloads and events in its namespace.
	Query client.Query
	// Out gets one Write for each line, and none before the pods have been listed.
	Out io.Writer
	// ShowEnv keeps the literal values of environment variables.
	ShowEnv bool
}

// TraceSummary says what a [Recorder] saw.
type TraceSummary struct {
	Pods, Workloads, Events, Logs int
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

// Recorder writes changes of pods, workloads, nodes and events as JSON Lines.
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
	versions map[types.UID]string      // of each object, as last recorded
	summary  TraceSummary
	restarts map[restartKey]Restart
	logs     *logkeeper.Keeper
	// workloads are the kinds of workload that the cluster serves.
	workloads []client.Kind[unstructured.Unstructured]
}

type restartKey struct {
	pod       types.UID
	container string
}

// StartTrace returns once the current state has been recorded and every later change will be.
// ctx bounds only that; the recording goes on until [Recorder.Stop].
func StartTrace(ctx context.Context, c *client.Client, opts TraceOptions) (*Recorder, error) {
	r := &Recorder{
		client: c, query: opts.Query, out: newTraceWriter(opts, c.Now), done: make(chan struct{}),
		pods: map[types.UID]*corev1.Pod{}, versions: map[types.UID]string{}, restarts: map[restartKey]Restart{},
	}
	r.background, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	r.logs = logkeeper.New(r.background, c, r.out.writeLog)
	r.watcher = client.NewWatcher(r.background, c)
	if err := r.start(ctx); err != nil {
		r.cancel()
		r.watcher.Stop()
		r.logs.Wait()
		return nil, err
	}
	go func() {
		defer close(r.done)
		r.err = r.watcher.Until(r.background, func() (bool, error) { return false, r.check() })
	}()
	return r, nil
}

func (r *Recorder) start(ctx context.Context) error {
	listed := func() (bool, error) { return true, r.check() }
	onPod := func(change client.Change[corev1.Pod]) {
		if change.Listed && r.began {
			r.noteMissing(watchGap)
		}
		r.onPod(change)
	}
	client.Track(r.watcher, client.Pods, r.query, client.TrackOptions[corev1.Pod]{OnChange: onPod})
	if err := r.watcher.Until(ctx, listed); err != nil {
		return err
	}
	r.began = true
	r.out.begin()
	inNamespace := client.Query{Namespace: r.query.Namespace}
	onEvent := client.TrackOptions[corev1.Event]{Optional: true, OnChange: r.onEvent}
	onNode := client.TrackOptions[corev1.Node]{Optional: true, OnChange: r.onNode}
	r.optional = map[string]func() error{
		"events": client.Track(r.watcher, client.Events, inNamespace, onEvent).Err,
		"nodes":  client.Track(r.watcher, client.Nodes, client.Query{}, onNode).Err,
	}
	if r.query.Namespace != "" && r.query.Namespace != corev1.NamespaceDefault {
		aboutNodes := client.Query{Namespace: corev1.NamespaceDefault, FieldSelector: "involvedObject.kind=Node"}
		r.optional["node events"] = client.Track(r.watcher, client.Events, aboutNodes, onEvent).Err
	}
	r.workloads = r.servedWorkloads(ctx)
	onWorkload := client.TrackOptions[unstructured.Unstructured]{Optional: true, OnChange: r.onWorkload}
	for _, kind := range r.workloads {
		r.optional[kind.Resource.Resource] = client.Track(r.watcher, kind, inNamespace, onWorkload).Err
	}
	return r.watcher.Until(ctx, listed)
}

// tracedKinds are those that can fail with no pod to show for it, and those of a JobSet's timeline.
var tracedKinds = []schema.GroupKind{
	evidence.DeploymentKind, evidence.ReplicaSetKind, evidence.StatefulSetKind, evidence.DaemonSetKind, evidence.JobKind,
	{Group: "jobset.x-k8s.io", Kind: "JobSet"}, {Group: "kueue.x-k8s.io", Kind: "Workload"},
}

func (r *Recorder) servedWorkloads(ctx context.Context) (kinds []client.Kind[unstructured.Unstructured]) {
	finder := apitype.NewFinder(r.client)
	for _, kind := range tracedKinds {
		if served, err := finder.Kind(ctx, kind); err == nil {
			kinds = append(kinds, client.Kind[unstructured.Unstructured]{Resource: served.Resource})
		} else if !errors.Is(err, apitype.ErrNotServed) {
			r.noteUnread(evidence.TypeName(kind), err)
		}
	}
	return kinds
}

func (r *Recorder) check() error {
	for _, what := range slices.Sorted(maps.Keys(r.optional)) {
		if err := r.optional[what](); err != nil && !client.IsTransient(err) {
			r.noteUnread(what, err)
		}
	}
	return r.out.failure()
}

func (r *Recorder) noteUnread(what string, err error) {
	r.noteMissing(diagnosis.Gap{What: what, Why: diagnosis.ReasonOf(err)})
}

func (r *Recorder) noteMissing(what diagnosis.Gap) {
	if !slices.Contains(r.summary.Missing, what) {
		r.summary.Missing = append(r.summary.Missing, what)
		r.out.write(format.Record{Type: format.RecordMissing, Text: what.String()})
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
	r.logs.Wait()
	if err == nil {
		r.out.write(format.Record{Type: format.RecordEnd})
	}
	r.summary.Logs = len(r.out.logs)
	r.summary.Restarts = slices.SortedFunc(maps.Values(r.restarts), func(a, b Restart) int {
		return cmp.Or(cmp.Compare(a.Pod.String(), b.Pod.String()), cmp.Compare(a.Container, b.Container))
	})
	if err := cmp.Or(err, r.out.failure()); err != nil {
		return r.summary, fmt.Errorf("the trace is incomplete: %w", err)
	}
	return r.summary, nil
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
	relist(ctx, r, client.Events, r.onEvent)
	for _, kind := range r.workloads {
		relist(ctx, r, kind, r.onWorkload)
	}
	return nil
}

// relist records the objects of a kind that the trace can do without.
func relist[T any](ctx context.Context, r *Recorder, kind client.Kind[T], onChange func(client.Change[T])) {
	err := client.Each(ctx, r.client, kind, client.Query{Namespace: r.query.Namespace}, func(obj *T) error {
		onChange(client.Change[T]{New: obj, Listed: true})
		return nil
	})
	if err != nil {
		r.noteUnread(kind.Resource.Resource, err)
	}
}
