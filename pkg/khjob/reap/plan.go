// Package reap removes finished runs of checks, what is left of them, and the pods that installed
// checks pile up. [MakePlan] decides and [Sweep] deletes, so a dry run and a real one share a plan.
package reap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

// Options say what a plan takes. Ages count from when a run finished.
type Options struct {
	khjob.ListOptions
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
	// CheckPods also takes the finished pods of installed checks, but for the newest.
	CheckPods bool
}

func (o Options) limit(failed bool) time.Duration {
	if failed && o.FailedOlderThan != nil {
		return *o.FailedOlderThan
	}
	return o.OlderThan
}

// Item is one run, what is left of one, or the old pods of an installed check.
type Item struct {
	metav1.TypeMeta `json:",inline"`
	// Ref names the run or check.
	client.Ref `json:"metadata"`

	// Verdict is set only for a run.
	Verdict khjob.Verdict `json:"verdict,omitempty"`
	// Reason says why it is taken or kept.
	Reason string `json:"reason"`
	// Objects are what is deleted, in order.
	Objects []backend.Object `json:"objects"`
	// Result is Deleted, Skipped, Incomplete, or Planned if it was not swept.
	Result Result `json:"result"`
	// Error says why it was Skipped or is Incomplete.
	Error string `json:"error,omitempty"`

	api khjob.API
	// record is nil for an orphan.
	record backend.Record
	// archived are the results to keep of it.
	archived []entry
}

// entry is a result for the archive, with the pods whose logs belong to it.
type entry struct {
	run  *khjob.CheckRun
	pods []*corev1.Pod
}

// Plan is what a sweep would delete, and what it would leave.
type Plan struct {
	Take, Keep []*Item

	namespace string
}

// MakePlan decides what to delete, and deletes nothing. It fails if it cannot list khchecks or pods.
func MakePlan(ctx context.Context, cluster *khjob.Cluster, opts Options) (*Plan, error) {
	selector, err := labels.Parse(opts.Selector)
	if err != nil {
		return nil, err
	}
	if opts.OlderThan < 0 || opts.KeepLast < 0 || opts.limit(true) < 0 {
		return nil, errors.New("ages and counts cannot be negative")
	}
	// The clock is read first, so that a slow list cannot make a run look overdue.
	at := cluster.Moment()
	inventories, err := cluster.Collect(ctx, backend.Scope{Namespace: opts.Namespace, Recurring: true}, backend.Complete)
	if err != nil {
		return nil, err
	}
	return decide(inventories, selector, opts, at), nil
}

func decide(inventories map[khjob.API]backend.Inventory, selector labels.Selector, opts Options, at backend.Moment) *Plan {
	plan, records := &Plan{namespace: opts.Namespace}, khjob.Records(inventories)
	runs := khjob.JudgeRuns(records, selector, at)
	newest := newestOfEachCheck(runs, opts.KeepLast)
	for _, run := range runs {
		item := &Item{Ref: run.Ref, Verdict: run.Verdict, Objects: run.Record().Parts(), api: run.API, record: run.Record()}
		item.archived = []entry{{run, item.podsAmong(run.Record().Base().Pods)}}
		plan.add(item, decideRun(run, newest[run], opts, at.Now))
	}
	for _, api := range slices.Sorted(maps.Keys(inventories)) {
		plan.addOrphans(api, inventories[api].Orphans, selector, opts, at.Now)
	}
	for _, record := range records {
		if opts.CheckPods && record.Base().Recurring && selector.Matches(record.Base().Labels()) {
			plan.addCheckPods(record, opts, at)
		}
	}
	return plan
}

func (item *Item) podsAmong(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(item.Objects, func(object backend.Object) bool { return object.UID == pod.UID })
	})
}

type decision struct {
	take   bool
	reason string
}

func take(format string, args ...any) decision { return decision{true, fmt.Sprintf(format, args...)} }
func keep(format string, args ...any) decision { return decision{false, fmt.Sprintf(format, args...)} }

func (p *Plan) add(item *Item, d decision) {
	item.TypeMeta, item.Reason, item.Result = client.TypeMeta("ReapItem"), d.reason, Planned
	if d.take {
		p.Take = append(p.Take, item)
	} else {
		item.Objects, item.Result = nil, Kept
		p.Keep = append(p.Keep, item)
	}
}

func decideRun(run *khjob.CheckRun, newest bool, opts Options, now time.Time) decision {
	o, base := run.Outcome(), run.Record().Base()
	limit := opts.limit(run.Verdict != khjob.Passed && !o.HalfDeleted)
	age := max(now.Sub(o.Finished), 0)
	hasPods := slices.ContainsFunc(base.Pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })

	switch {
	// Any khjob is a run, but a HealthCheck that asks to run once may be installed for good.
	case run.API != khjob.V2 && !run.Managed:
		return keep("not created by kubectl khjob")
	case base.Meta.DeletionTimestamp != nil && run.API != khjob.V2 && !hasPods:
		return keep("already deleted, and waiting for a controller to release it")
	case !run.Verdict.Over() || o.Busy:
		return keep("in progress")
	case o.Stuck && !opts.Stuck:
		return keep("stuck (see --stuck)")
	case newest:
		return keep("among the newest %d of their check", opts.KeepLast)
	case age < limit:
		return keep("finished less than %s ago", text.Duration(limit))
	case o.Stuck:
		return take("stuck for %s: %s", duration.HumanDuration(age), o.Cause)
	}
	return take("finished %s ago", duration.HumanDuration(age))
}

// newestOfEachCheck marks the n runs of each check that finished last. A check that is pinned to a
// node counts by that node.
func newestOfEachCheck(runs []*khjob.CheckRun, n int) map[*khjob.CheckRun]bool {
	type check struct{ namespace, name, node string }
	counts, newest := map[check]int{}, map[*khjob.CheckRun]bool{}
	byEnd := func(a, b *khjob.CheckRun) int { return a.FinishedAt.Compare(b.FinishedAt.Time) }
	for _, run := range slices.Backward(slices.SortedStableFunc(slices.Values(runs), byEnd)) {
		// A run whose result is lost or may yet change must not push out one that has its result.
		if o := run.Outcome(); !run.Verdict.Over() || o.Busy || o.Cause == backend.CauseResultLost {
			continue
		}
		key := check{run.Namespace, run.Check, run.Record().Base().Node}
		counts[key]++
		newest[run] = counts[key] <= n
	}
	return newest
}
