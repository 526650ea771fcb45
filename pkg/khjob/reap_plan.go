package khjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// ReapOptions say which runs a plan takes. Ages count from when a run finished.
type ReapOptions struct {
	ListOptions
	// OlderThan is the age from which a finished run is taken; zero takes them all.
	OlderThan time.Duration
	// FailedOlderThan takes its place for runs that did not pass.
	FailedOlderThan *time.Duration
	// KeepLast keeps that many of the newest finished runs of each check, however old.
	KeepLast int
	// Stuck also takes runs that are over but were never completed by the controller.
	Stuck bool
	// Orphans also takes states and checker pods whose owner is gone.
	Orphans bool
}

// ReapItem is one run, or what is left of one, and what a plan does with it.
type ReapItem struct {
	metav1.TypeMeta `json:",inline"`
	client.Ref      `json:"metadata"`

	// Verdict is empty for an orphan.
	Verdict Verdict `json:"verdict,omitempty"`
	// Reason says why it is taken or kept.
	Reason string `json:"reason"`
	// Objects are what is deleted, in order.
	Objects []Object `json:"objects"`
	// Result is set by Reap, and Error with it unless the item was Deleted.
	Result ReapResult `json:"result"`
	Error  string     `json:"error,omitempty"`

	api  API
	run  *CheckRun
	pods []*corev1.Pod
	// state is an orphan's.
	state *state
}

// ReapPlan is what a sweep would delete, and what it would leave.
type ReapPlan struct {
	Take, Keep []*ReapItem

	namespace string
}

// PlanReap decides what to delete, and deletes nothing. It fails if it cannot list khchecks or pods.
func (k *Cluster) PlanReap(ctx context.Context, opts ReapOptions) (*ReapPlan, error) {
	selector, err := labels.Parse(opts.Selector)
	if err != nil {
		return nil, err
	}
	if opts.OlderThan < 0 || opts.KeepLast < 0 || opts.FailedOlderThan != nil && *opts.FailedOlderThan < 0 {
		return nil, errors.New("ages and counts cannot be negative")
	}
	// The clock is read first, so that a slow list cannot make a run look overdue.
	at := k.moment()
	var inventories []inventory
	for _, api := range k.apis {
		in, err := k.collect(ctx, api, opts.Namespace, "", complete)
		if err != nil {
			return nil, err
		}
		inventories = append(inventories, in)
	}
	return planReap(inventories, selector, opts, at), nil
}

func planReap(inventories []inventory, selector labels.Selector, opts ReapOptions, at moment) *ReapPlan {
	plan := &ReapPlan{namespace: opts.Namespace}
	var records []record
	for _, in := range inventories {
		records = append(records, in.records()...)
	}
	runs := judgeSelected(records, selector, at)
	newest := newestOfEachCheck(runs, opts.KeepLast)
	for _, run := range runs {
		item := &ReapItem{Ref: run.Ref, Verdict: run.Verdict, api: run.API, run: run}
		take, reason := decideRun(run, newest[run], opts, at.now)
		if take {
			item.Objects, item.pods = runObjects(run.record)
		}
		plan.add(item, take, reason)
	}
	for _, in := range inventories {
		for _, item := range orphans(in, selector) {
			take, reason := decideOrphan(item, opts, at.now)
			plan.add(item, take, reason)
		}
	}
	return plan
}

func (p *ReapPlan) add(item *ReapItem, take bool, reason string) {
	item.TypeMeta, item.Reason, item.Result = client.TypeMeta("ReapItem"), reason, Planned
	if take {
		p.Take = append(p.Take, item)
	} else {
		item.Objects, item.Result = nil, Kept
		p.Keep = append(p.Keep, item)
	}
}

func decideRun(run *CheckRun, newest bool, opts ReapOptions, now time.Time) (take bool, reason string) {
	limit := opts.OlderThan
	if run.Verdict != Passed && !halfDeleted(run) && opts.FailedOlderThan != nil {
		limit = *opts.FailedOlderThan
	}
	age := max(now.Sub(run.outcome.finished), 0)

	switch {
	case run.API == V3 && !run.Managed:
		return false, "not created by kubectl khjob"
	case awaitsRelease(run.record):
		return false, "already deleted, and waiting for a controller to release it"
	case inProgress(run, now):
		return false, "in progress"
	case isStuck(run) && !opts.Stuck:
		return false, "stuck (see --stuck)"
	case newest:
		return false, fmt.Sprintf("among the newest %d of their check", opts.KeepLast)
	case age < limit:
		return false, "finished less than " + text.Duration(limit) + " ago"
	case isStuck(run):
		return true, fmt.Sprintf("stuck for %s: %s", duration.HumanDuration(age), run.outcome.cause)
	case run.record.shared:
		return true, fmt.Sprintf("finished %s ago; a khcheck keeps the rest", duration.HumanDuration(age))
	}
	return true, fmt.Sprintf("finished %s ago", duration.HumanDuration(age))
}

// awaitsRelease recognises a HealthCheck that only its finalizer holds, with no pod left to take.
func awaitsRelease(r record) bool {
	return r.healthCheck != nil && r.healthCheck.DeletionTimestamp != nil &&
		!slices.ContainsFunc(r.pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
}

// halfDeleted recognises what an interrupted sweep leaves: a khjob that is over, without its state.
func halfDeleted(run *CheckRun) bool {
	return run.API == V2 && run.record.state == nil && run.outcome.cause == causeResultLost
}

// inProgress is stricter than the verdict: it also holds while anything may still be written.
func inProgress(run *CheckRun, now time.Time) bool {
	r := run.record
	if !run.Verdict.Over() || run.outcome.early {
		return true
	}
	if check := r.healthCheck; check != nil {
		repeating := check.Status.CurrentUUID != "" && check.Status.results() > 0
		return repeating && now.Before(lastWrite(check).Add(timeoutOf(V3, check.Spec.Timeout)+abandonGrace))
	}
	return run.Verdict == Unknown && !r.shared && !halfDeleted(run) && slices.ContainsFunc(r.pods, func(pod *corev1.Pod) bool {
		return mayStillReport(pod, run.outcome.deadline, now)
	})
}

func mayStillReport(pod *corev1.Pod, fallbackDeadline, now time.Time) bool {
	return !podfacts.Ended(pod) && pod.DeletionTimestamp == nil && now.Before(cmp.Or(podDeadline(pod), fallbackDeadline))
}

// isStuck reports whether the controller never marked the run as finished.
func isStuck(run *CheckRun) bool {
	if run.API == V2 {
		return run.record.job.Spec.Phase != phaseCompleted
	}
	return run.record.healthCheck.Status.results() == 0
}

// newestOfEachCheck marks the n runs of each check that finished last.
func newestOfEachCheck(runs []*CheckRun, n int) map[*CheckRun]bool {
	type check struct{ namespace, name string }
	counts, newest := map[check]int{}, map[*CheckRun]bool{}
	for _, run := range slices.Backward(slices.SortedStableFunc(slices.Values(runs), func(a, b *CheckRun) int {
		return a.outcome.finished.Compare(b.outcome.finished)
	})) {
		// A run whose result is lost must not push out one that has its result.
		if !run.Verdict.Over() || run.outcome.early || run.outcome.cause == causeResultLost {
			continue
		}
		key := check{run.Namespace, run.Check}
		counts[key]++
		newest[run] = counts[key] <= n
	}
	return newest
}

// runObjects puts a khjob last, so that the next sweep finds whatever this one leaves. A
// HealthCheck goes first, since its pods follow it in any case.
func runObjects(r record) ([]Object, []*corev1.Pod) {
	if r.healthCheck != nil {
		return append([]Object{unchanged(healthCheckKind, r.healthCheck)}, podObjects(r.pods)...), r.pods
	}
	if r.shared {
		return []Object{unchanged(jobKind, r.job)}, nil
	}
	return append(stateAndPods(r.state, r.pods), unchanged(jobKind, r.job)), r.pods
}

// stateAndPods puts the state first: if it has changed, the run is not what the plan saw.
func stateAndPods(state *state, pods []*corev1.Pod) []Object {
	if state == nil {
		return podObjects(pods)
	}
	return append([]Object{unchanged(stateKind, state)}, podObjects(pods)...)
}

func unchanged(kind string, object metav1.Object) Object {
	guarded := objectOf(kind, object)
	guarded.version = object.GetResourceVersion()
	return guarded
}
