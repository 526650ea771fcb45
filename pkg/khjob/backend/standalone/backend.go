// Package standalone runs checks as plain Jobs, with no operator. A busybox sidecar takes the
// checker's report and leaves it in the pod's status.
package standalone

import (
	"context"
	"errors"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

const parallel = 100

var (
	kind     = backend.Kind{Name: "Job", Noun: "job", Resource: client.Jobs.Resource}
	podMarks = backend.PodMarks{NameLabel: check.RunLabel, IDLabel: verdictLabel, Genuine: func(pod *corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(pod)
		return owner != nil && owner.Kind == kind.Name
	}}
)

// Backend is the Job controller.
type Backend struct{ client *client.Client }

// New sends no request.
func New(c *client.Client) *Backend { return &Backend{c} }

// Traits implements [backend.Backend].
func (*Backend) Traits() backend.Traits {
	return backend.Traits{API: backend.None, Runs: kind, Parallel: parallel, OwnContainer: receiverName}
}

// Object implements [backend.Backend].
func (b *Backend) Object(run *check.Check, terms backend.Terms) (*unstructured.Unstructured, error) {
	job, err := newJob(run, terms, b.client.Now())
	if err != nil {
		return nil, err
	}
	return check.Unstructured(job)
}

// Start implements [backend.Backend].
func (b *Backend) Start(ctx context.Context, run *check.Check, terms backend.Terms) (backend.Record, error) {
	object, err := b.Object(run, terms)
	if err != nil {
		return nil, err
	}
	job, err := client.Create(ctx, b.client, client.Jobs, object, client.CreateOptions{DryRun: terms.DryRun, FreshName: true})
	if err != nil {
		return nil, err
	}
	return newRecord(job), nil
}

// Remove leaves the pod to the garbage collector.
func (b *Backend) Remove(ctx context.Context, r backend.Record) error {
	if err := kind.Object(r.Base().Meta).Delete(ctx, b.client, client.DryRunNone); !errors.Is(err, client.ErrChanged) {
		return err
	}
	return nil // a namesake has taken its place, so it is gone
}

// Explain says whose the receiver is, to someone who finds it at fault.
func (*Backend) Explain(_ context.Context, _ backend.Record, o backend.Outcome, _ *diagnosis.Gaps) []diagnosis.Evidence {
	if o.Pod == nil || o.Cause != backend.CausePodNotStarted {
		return nil
	}
	for _, status := range o.Pod.Status.InitContainerStatuses {
		if status.Name == receiverName && status.State.Waiting != nil && strings.Contains(status.State.Waiting.Reason, "Image") {
			fact := "kubectl khjob adds " + receiverName + " to take the report; --receiver-image names another busybox"
			return []diagnosis.Evidence{{Source: diagnosis.SourceSpec, Text: fact}}
		}
	}
	return nil
}

// record is a Job with its pod.
type record struct {
	backend.Run
	job *batchv1.Job
	// refusal is the Job controller's last word on why it could not create the pod.
	refusal *corev1.Event
}

func newRecord(job *batchv1.Job) *record {
	return &record{job: job, Run: backend.Run{
		API: backend.None, Kind: kind, Meta: &job.ObjectMeta, Node: job.Spec.Template.Spec.NodeName,
	}}
}

func refusalsIn(scope backend.Scope) client.Query {
	return client.Query{Namespace: scope.Namespace, FieldSelector: "involvedObject.kind=Job,reason=FailedCreate"}
}

// Collect finds no orphans, since the garbage collector takes them.
func (b *Backend) Collect(ctx context.Context, scope backend.Scope, need backend.Need) (backend.Inventory, error) {
	var in backend.Inventory
	jobs, err := client.List(ctx, b.client, client.Jobs, podMarks.Query(scope))
	if err != nil || len(jobs) == 0 {
		return in, err
	}
	pods, err := client.List(ctx, b.client, client.Pods, podMarks.Query(scope))
	if err := need.Tolerate(&in.Missing, "pods", err); err != nil {
		return in, err
	}
	var refusals []*corev1.Event
	if len(pods) < len(jobs) {
		refusals, err = client.List(ctx, b.client, client.Events, refusalsIn(scope))
		if err := in.Missing.Tolerate("events", err); err != nil {
			return in, err
		}
	}
	in.Records = records(jobs, pods, refusals, in.Missing)
	return in, nil
}

func records(jobs []*batchv1.Job, pods []*corev1.Pod, refusals []*corev1.Event, missing diagnosis.Gaps) []backend.Record {
	groups, refused := podMarks.Group(pods), map[types.UID]*corev1.Event{}
	for _, event := range refusals {
		refused[event.InvolvedObject.UID] = event
	}
	var all []backend.Record
	for _, job := range jobs {
		r := newRecord(job)
		r.Pods, r.refusal, r.Missing = backend.ControlledBy(groups[backend.NameOf(job)], job), refused[job.UID], missing
		// A copy under another name is somebody's own Job.
		if r.Managed() {
			all = append(all, r)
		}
	}
	return all
}

type tracker struct {
	backend.Memory[*batchv1.Job]
	jobs     *client.Store[batchv1.Job]
	refusals *client.Store[corev1.Event]
}

// Track implements [backend.Backend].
func (*Backend) Track(w *client.Watcher, scope backend.Scope) backend.Tracker {
	t := &tracker{}
	t.Pods = backend.WatchPods(w, podMarks, scope)
	t.jobs = client.Track(w, client.Jobs, podMarks.Query(scope), client.TrackOptions[batchv1.Job]{OnChange: t.changed})
	t.refusals = client.Track(w, client.Events, refusalsIn(scope), client.TrackOptions[corev1.Event]{Optional: true})
	return t
}

func (t *tracker) changed(change client.Change[batchv1.Job]) {
	if change.Deleted {
		t.Deleted = append(t.Deleted, change.New)
	}
}

func (t *tracker) Records() []backend.Record {
	deleted := records(t.Deleted, nil, nil, nil)
	for _, r := range deleted {
		r.Base().Gone = true
	}
	return append(records(t.jobs.Items(), t.Pods.Items(), t.refusals.Items(), t.Pods.Gaps()), deleted...)
}

func (t *tracker) Recall(r backend.Record) {
	run := r.Base()
	t.Pods.Recall(run)
	run.Pods = backend.ControlledBy(run.Pods, run.Meta)
}
