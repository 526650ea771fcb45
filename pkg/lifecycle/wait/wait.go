// Package wait follows pods and other objects until they reach a goal, or never will.
package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// Goal is the state that [Wait] waits for.
type Goal string

// The goals.
const (
	Ready     Goal = "ready"
	Succeeded Goal = "succeeded"
	Deleted   Goal = "deleted"
)

// Options say what to wait for. Give Names or Workload, or neither for all pods of Query.
type Options struct {
	Query client.Query
	// Names are pods in Query.Namespace. They need not exist yet.
	Names    []string
	Workload *evidence.Key
	// For is GoalReady if empty.
	For Goal
	// Min is how many pods must reach the goal. With 0, all must, and there must be at least one.
	Min int
	// KeepWaiting goes on through causes that waiting is not expected to mend.
	KeepWaiting bool
	// NoRestarts fails the wait if a container of one of the pods has restarted.
	NoRestarts bool
	// OnProgress is called after each change, and about once a second.
	OnProgress func(Progress)
}

// Validate reports options that contradict each other.
func (o Options) Validate() error {
	switch {
	case !slices.Contains([]Goal{"", Ready, Succeeded, Deleted}, o.For):
		return fmt.Errorf("cannot wait for %q: use ready, succeeded or deleted", o.For)
	case o.Min < 0:
		return errors.New("the minimum number of pods cannot be negative")
	case o.For == Deleted && (o.Min > 0 || o.NoRestarts):
		return errors.New("a wait for deletion takes neither a minimum nor a check for restarts")
	case len(o.Names) > 0 && o.Min > len(o.Names):
		return fmt.Errorf("a minimum of %d can never be met by %s", o.Min, text.Count(len(o.Names), "named pod"))
	case o.Workload == nil:
		return nil
	case len(o.Names) > 0:
		return errors.New("give pods or a workload, not both")
	case !slices.Contains(workload.Kinds, o.Workload.Kind):
		return fmt.Errorf("%s has no pods to wait for", o.Workload)
	case o.For == Succeeded && o.Workload.Kind != evidence.JobKind:
		return fmt.Errorf("the pods of %s run for ever, so they cannot succeed: wait for ready", o.Workload)
	}
	return nil
}

// Progress says how far a wait has come.
type Progress struct {
	Done, Total int
	// State is a phrase such as "1/3 pods ready (2 image-pulling)".
	State string
}

// Result is the state in which a wait ended.
type Result struct {
	Met bool
	// Reason says why the wait failed, or else how far it had come.
	Reason string
	// Pods are the pods that were waited for. Blocking are those that did not reach the goal.
	Pods, Blocking []*corev1.Pod
	// Absent are the named pods that do not exist.
	Absent []string
	// Workload is the workload's last state; nil if none was given or it does not exist.
	Workload runtime.Object
	// Evidence is what the wait saw: the pods, their events and the workload.
	Evidence *lifecycle.Snapshot
}

// Until returns when the pods have reached the goal, or when waiting longer is of no use; then Met
// is false. If ctx ends first, the error wraps ctx.Err() and the result is the last state seen,
// or nil if there was none.
func Until(ctx context.Context, c *client.Client, opts Options) (*Result, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	w := &waiter{waitState: newWaitState(opts), watcher: client.NewWatcher(ctx, c), tracked: map[string]bool{}}
	defer w.watcher.Stop()
	if opts.Workload != nil {
		w.Query = client.Query{Namespace: opts.Workload.Namespace}
		w.track(opts.Workload.Kind, client.Query{Namespace: opts.Workload.Namespace, Name: opts.Workload.Name}, false, w.onOwner)
	}
	events := client.Query{Namespace: w.Query.Namespace, FieldSelector: "involvedObject.kind=Pod"}
	if len(opts.Names) == 1 {
		w.Query.Name = opts.Names[0]
		events.FieldSelector += "," + fields.OneTermEqualSelector("involvedObject.name", opts.Names[0]).String()
	}
	if w.For != Deleted {
		client.Track(w.watcher, client.Events, events, client.TrackOptions[corev1.Event]{Optional: true, OnChange: w.onEvent})
	}
	w.trackMore()

	var result *Result
	err := w.watcher.Until(ctx, func() (bool, error) {
		if w.trackMore() {
			return false, nil // judge once the new streams have been listed
		}
		judged := w.judge(time.Now())
		result = &judged.Result
		if opts.OnProgress != nil {
			opts.OnProgress(judged.progress)
		}
		return judged.Met || judged.hopeless, nil
	})
	return result, err
}

// waiter keeps a waitState up to date.
type waiter struct {
	*waitState
	watcher *client.Watcher
	tracked map[string]bool
}

// trackMore starts the streams that have turned out to be needed, and reports whether there were any.
func (w *waiter) trackMore() (started bool) {
	once := func(id string, start func()) {
		if !w.tracked[id] {
			w.tracked[id], started = true, true
			start()
		}
	}
	query := w.Query
	if w.Workload != nil {
		if !w.tracked["workload"] {
			w.tracked["workload"] = true
			return true
		}
		// Until the workload exists there is no selector, and only leftovers matter.
		if query.LabelSelector = w.rollout().Pods.Labels; w.snapshot.Object(*w.Workload) == nil && (w.For != Deleted || len(w.tracked) > 1) {
			return false
		}
		if w.Workload.Kind == evidence.DeploymentKind {
			once("replicasets "+query.LabelSelector, func() { w.track(evidence.ReplicaSetKind, query, true, w.onOwner) })
		}
	}
	once("pods "+query.LabelSelector, func() {
		client.Track(w.watcher, client.Pods, query, client.TrackOptions[corev1.Pod]{OnChange: w.onPod})
	})
	if w.sawJobPod && w.Workload == nil && len(w.Names) == 0 && w.For != Deleted {
		once("jobs", func() {
			w.track(evidence.JobKind, client.Query{Namespace: query.Namespace}, !w.jobsDecide(), w.onOwner)
		})
	}
	return started
}

// onOwner keeps the last state of a deleted Job where that is the answer: one that is cleaned up as
// it completes has completed, and one that is deleted halfway has not.
func (w *waitState) onOwner(obj evidence.Object, deleted bool) {
	job, isJob := obj.(*batchv1.Job)
	if !deleted || isJob && w.For == Succeeded && (w.jobsDecide() || workload.JobComplete(job) || workload.JobFailure(job) != nil) {
		w.snapshot.Put(obj)
	} else {
		w.snapshot.Remove(obj)
	}
}

func (w *waitState) onEvent(change client.Change[corev1.Event]) {
	if !change.Deleted {
		w.snapshot.Put(change.New)
	}
}

func (w *waitState) onPod(change client.Change[corev1.Pod]) {
	pod := change.New
	if len(w.Names) > 0 && !slices.Contains(w.Names, pod.Name) {
		return
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	w.sawJobPod = w.sawJobPod || evidence.Controller(pod).Kind == evidence.JobKind
	name := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	if !w.judged {
		w.original[pod.UID] = true
	}
	if leaving := pod.DeletionTimestamp != nil || change.Deleted || pod.Status.Phase == corev1.PodFailed; leaving && owner != nil && w.judged {
		w.lastDeparture = time.Now()
	}
	// A pod that ends and is deleted in one breath has still ended. One that ends because it is
	// being deleted has not.
	if podfacts.Ended(pod) && pod.DeletionTimestamp == nil {
		w.ended[pod.UID] = pod
	}
	delete(w.departed, name)
	if w.snapshot.Put(pod); change.Deleted {
		w.snapshot.Remove(pod)
		if w.For == Succeeded {
			w.departed[name] = pod
		} else {
			delete(w.ended, pod.UID)
		}
	}
}

func (w *waiter) track(kind schema.GroupKind, query client.Query, optional bool, onChange func(evidence.Object, bool)) {
	t, _ := apitype.CommonKind(kind)
	t.Track(w.watcher, query, apitype.TrackOptions{Optional: optional, OnChange: onChange})
}
