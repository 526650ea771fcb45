package wait

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// replacementAllowance is how long a controller gets to replace a pod before the remaining ones
// are taken to be all of them.
const replacementAllowance = time.Second

// selection waits for the pods of a query, and for all that their workloads want.
type selection struct{ *state }

func (s selection) needs() []need {
	needs := []need{{kind: evidence.PodKind, query: s.Query}}
	if s.For == Deleted {
		return needs
	}
	needs = append(needs, eventsOf(evidence.PodKind, s.Query.Namespace, ""))
	kinds := evidence.WorkloadKinds
	if s.For == Succeeded {
		kinds = []schema.GroupKind{evidence.JobKind}
	}
	namespace := client.Query{Namespace: s.Query.Namespace}
	for _, kind := range kinds {
		needs = append(needs, optional(kind, namespace))
	}
	// Without its Job there is no telling whether a pod that has succeeded was the last.
	if s.jobsDecide() && slices.ContainsFunc(s.snapshot.Pods(), madeByJob) {
		needs = append(needs, need{kind: evidence.JobKind, query: namespace})
	}
	return needs
}

func madeByJob(pod *corev1.Pod) bool { return evidence.Controller(pod).Kind == evidence.JobKind }

func (s selection) judge() outcome {
	selected := evidence.Query{Namespace: s.Query.Namespace, Labels: s.Query.LabelSelector}.Matcher()
	pods := s.pods(func(pod *corev1.Pod) bool { return selected(pod) })
	if s.For == Deleted {
		return untilGone(pods)
	}
	newest := s.newestPods(pods)
	t := s.count(pods, s.For, func(v podView) position { return s.position(v, newest) })
	var o outcome
	if s.Min > 0 {
		o = t.atLeast(s.Min, 0)
	} else {
		o = s.judgeAll(t)
	}
	if len(pods)+len(o.workloads) == 0 && !o.met {
		o.State = "no pods match"
	}
	return o
}

func (s selection) position(v podView, newest map[string]*corev1.Pod) position {
	owner := evidence.WorkloadOf(s.store(), v.Pod)
	controller := evidence.Controller(v.Pod)
	// A workload's stream may lag behind its pods', and the pods of one that is gone are about to follow it.
	orphaned := owner == nil && slices.Contains(evidence.WorkloadKinds, controller.Kind) &&
		(s.jobsDecide() && madeByJob(v.Pod) || s.For == Ready && s.readsAllWorkloads())
	stored := s.snapshot.Pod(client.RefOf(v.Pod))
	switch {
	case orphaned && (stored == nil || stored.DeletionTimestamp != nil):
		return v.is(irrelevant)
	case orphaned:
		return position{underWay, "whose owner is yet to be seen"}
	}
	at := s.ownedPosition(v, owner)
	// Where the workload may not be read, a newer pod of another revision shows a rollout.
	other := newest[s.ownerID(v.Pod)]
	if owner == nil && other != nil && revisionOf(other) != revisionOf(v.Pod) {
		if at.standing == willFail && !podfacts.Ended(v.Pod) || at.standing == reached && s.Min > 0 {
			at.standing = underWay
		}
	}
	return at
}

func (s selection) readsAllWorkloads() bool {
	return !slices.ContainsFunc(evidence.WorkloadKinds, func(kind schema.GroupKind) bool {
		return !s.snapshot.Listed(evidence.Query{Kind: kind, Namespace: s.Query.Namespace})
	})
}

func (s selection) ownerID(pod *corev1.Pod) string {
	return pod.Namespace + "/" + s.snapshot.OwnerName(pod)
}

// newestPods holds the newest pod of each owner that has revisions.
func (s selection) newestPods(pods []*corev1.Pod) map[string]*corev1.Pod {
	newest := map[string]*corev1.Pod{}
	for _, pod := range pods {
		id := s.ownerID(pod)
		if revisionOf(pod) != "" && (newest[id] == nil || !pod.CreationTimestamp.Before(&newest[id].CreationTimestamp)) {
			newest[id] = pod
		}
	}
	return newest
}

func revisionOf(pod *corev1.Pod) string {
	return pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] + pod.Labels[appsv1.ControllerRevisionHashLabelKey]
}

// judgeAll is met when every pod has reached the goal, and no workload wants more.
func (s selection) judgeAll(t tally) outcome {
	counted := s.podsPerWorkload(t.counted)
	var open []evidence.Object
	var notes []string
	var lacking, completed int
	for _, obj := range s.workloads(slices.Concat(t.counted, t.leftovers)) {
		if evidence.Superseded(s.store(), obj) {
			completed++
			continue
		}
		due := s.outstanding(obj, counted[obj.GetUID()])
		if due.what == "" {
			continue
		}
		open = append(open, obj)
		lacking += due.pods
		t.failure = cmp.Or(t.failure, due.failure)
		// While its pods are under way, they say what it waits for.
		if due.pods > 0 || t.done == t.total() || t.labels[oldRevision] > 0 {
			notes = append(notes, text.Labelled(evidence.KeyOf(obj).String(), due.what))
		}
	}
	some := t.done > 0 || s.For == Succeeded && completed > 0
	settling := s.For == Ready && s.now.Sub(s.lastDeparture) < replacementAllowance
	if len(notes) > 0 {
		notes = []string{text.Few(notes)}
	}
	o := t.outcome(some && t.done == t.total() && len(open) == 0 && !settling, t.total()+lacking, notes...)
	o.workloads = open
	return o
}

// outstanding is what a workload has yet to do. The zero value is nothing.
type outstanding struct {
	what, failure string
	// pods is how many it lacks.
	pods int
}

func (s selection) outstanding(obj evidence.Object, pods int) outstanding {
	rollout, _ := evidence.RolloutOf(obj)
	lacking := max(int(rollout.Wanted)-pods, 0)
	if !evidence.InScope(s.Query)(obj) {
		lacking = 0 // the query selects only some of its pods
	}
	switch c := evidence.JobFailure(obj); {
	case c != nil:
		return outstanding{what: "failed", failure: fmt.Sprintf("%s has failed: %s", evidence.KeyOf(obj), c.Reason)}
	case isSuspendedJob(obj):
		cause, failure := s.whySuspended(obj)
		return outstanding{cause, failure, lacking}
	case s.For == Succeeded:
		return outstanding{what: "not completed"}
	case obj.GetDeletionTimestamp() != nil, rollout.Idle(), rollout.Complete() && lacking == 0:
		return outstanding{}
	}
	return outstanding{what: whyIncomplete(rollout), pods: lacking}
}

// workloads returns those whose template the query selects, and those that own one of the pods.
func (s selection) workloads(pods []*corev1.Pod) []evidence.Object {
	owned, inScope := s.podsPerWorkload(pods), evidence.InScope(s.Query)
	return slices.DeleteFunc(s.snapshot.Objects(), func(obj evidence.Object) bool {
		return owned[obj.GetUID()] == 0 && (!inScope(obj) || s.removed.Has(obj.GetUID()) && !evidence.JobComplete(obj))
	})
}

func (s selection) podsPerWorkload(pods []*corev1.Pod) map[types.UID]int {
	counts := map[types.UID]int{}
	for _, pod := range pods {
		if owner := evidence.WorkloadOf(s.store(), pod); owner != nil {
			counts[owner.GetUID()]++
		}
	}
	return counts
}
