package wait

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// standing is where one pod is on its way to the goal.
type standing int

const (
	reached standing = iota
	underWay
	willFail
	// irrelevant pods are leftovers, whose place another pod takes.
	irrelevant
)

// position is a pod's standing, with the word that the progress line has for it.
type position struct {
	standing
	label string
}

const oldRevision = "of an old revision"

// podView is what all kinds of wait ask about a pod.
type podView struct {
	*corev1.Pod
	// atGoal is set if the pod has reached the goal.
	atGoal bool
	// leaving is set if it is being deleted, or was before it ended.
	leaving   bool
	permanent bool
	cause     diagnosis.Cause
	label     string
}

func (v podView) is(s standing) position { return position{s, v.label} }

// ownStanding is the standing of a pod that nothing will take the place of.
func (v podView) ownStanding() position {
	switch {
	case v.atGoal:
		return v.is(reached)
	case !podfacts.Ended(v.Pod) && podfacts.Holds(v.Pod, corev1.DisruptionTarget):
		return v.is(underWay) // it is about to be deleted, and perhaps replaced
	case podfacts.Ended(v.Pod) || v.permanent:
		return v.is(willFail)
	}
	return v.is(underWay)
}

func (s *state) view(pod *corev1.Pod, goal Goal) podView {
	v := podView{Pod: pod}
	r := s.snapshot.Reader(s.now)
	if len(pod.Spec.SchedulingGates) > 0 {
		r.Wants = s.wants // only the queue that holds it can tell whether it will ever run
	}
	d, _ := r.ExplainPod(pod)
	// A pod serves just as well while a resize is outstanding.
	first, _ := d.Findings[0].Cause.Declaration()
	if goal == Ready && steadilyReady(pod, s.now) && (d.Verdict() == diagnosis.Healthy || first.Area == diagnosis.Resizing) {
		v.atGoal, v.label = s.Stable.Remaining(pod, s.now) == 0, s.unprovenLabel()
		return v
	}
	finding, permanent := diagnosis.FirstPermanent(d.Findings)
	if !permanent {
		finding = d.Findings[0]
	}
	v.permanent, v.cause, v.label = permanent, finding.Cause, string(finding.Cause)
	v.leaving = pod.DeletionTimestamp != nil || s.snapshot.Pod(client.RefOf(pod)) == nil && !podfacts.Ended(pod)
	switch finding.Cause {
	case diagnosis.CauseHealthy:
		v.label = "running"
	case diagnosis.CauseSucceeded:
		// A pod that did its work in less time than it had to stay up has not let anyone down.
		v.atGoal = goal == Succeeded || s.wasReady.Has(pod.UID) && !s.Stable.Explicit && s.ranBriefly(pod)
	}
	return v
}

func (s *state) unprovenLabel() string { return "not yet up for " + text.Duration(s.Stable.For) }

func (s *state) ranBriefly(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		run := c.State.Terminated
		return run == nil || s.Stable.After(run.StartedAt.Time, run.FinishedAt.Add(-time.Second)) == 0
	})
}

// steadilyReady reports whether a pod is ready, and nothing in it says that this is about to end.
func steadilyReady(pod *corev1.Pod, now time.Time) bool {
	if pod.Status.Phase != corev1.PodRunning || !podfacts.Ready(pod) || pod.DeletionTimestamp != nil ||
		podfacts.Holds(pod, corev1.DisruptionTarget) {
		return false
	}
	return !slices.ContainsFunc(evidence.ContainersOf(pod), func(c evidence.Container) bool {
		return c.Role != evidence.RoleInit && (c.State.Terminated != nil || c.State.Waiting != nil || c.OnProbation(now))
	})
}

// ownedPosition is that of a pod that was not named, whose controller may put another in its place.
// owner is its workload, and nil if that is not known.
func (s *state) ownedPosition(v podView, owner evidence.Object) position {
	rollout, known := evidence.RolloutOf(owner)
	outdated := known && (rollout.Unobserved || !evidence.UpToDate(s.store(), owner, v.Pod))
	controller := evidence.Controller(v.Pod)
	switch {
	case v.atGoal && outdated && (s.Min > 0 || rollout.Kept == 0):
		return position{underWay, oldRevision}
	case v.atGoal:
		return v.is(reached)
	case v.leaving && controller.Name == "" && s.For == Succeeded:
		return v.is(underWay) // only a new pod of this name can mend it
	case v.leaving, v.cause == diagnosis.CauseSucceeded, podfacts.Ended(v.Pod) && s.replaces(controller.Kind, owner):
		return v.is(irrelevant)
	case outdated && (rollout.Unobserved || !workload.Stranded(s.store(), owner, v.Pod)):
		return v.is(underWay)
	}
	return v.ownStanding()
}

// replaces reports whether a controller makes up for a pod that has failed.
func (s *state) replaces(controller schema.GroupKind, owner evidence.Object) bool {
	if controller == evidence.JobKind {
		return owner != nil && (evidence.JobFailure(owner) == nil || evidence.Superseded(s.store(), owner))
	}
	// What other controllers do is not known, and a guess could turn a failure into a success.
	return slices.Contains(evidence.WorkloadKinds, controller) || controller == schema.GroupKind{Kind: "ReplicationController"}
}

// tally counts pods by their standing.
type tally struct {
	goal              Goal
	done, alive, lost int
	labels            map[string]int
	failure, restart  string
	// blocking holds the pods that keep the wait from being met, and leftovers the irrelevant ones.
	counted, blocking, leftovers []*corev1.Pod
}

func (s *state) count(pods []*corev1.Pod, goal Goal, positionOf func(podView) position) tally {
	t := tally{goal: goal, labels: map[string]int{}}
	for _, pod := range pods {
		at := positionOf(s.view(pod, goal))
		if at.standing == irrelevant {
			t.leftovers = append(t.leftovers, pod)
			continue
		}
		t.counted = append(t.counted, pod)
		restarts := evidence.RestartsOf(pod)
		restarted := s.NoRestarts && restarts > 0 && pod.DeletionTimestamp == nil
		if restarted {
			t.restart = cmp.Or(t.restart, fmt.Sprintf("pod %s has had %s", pod.Name, text.Count(restarts, "restart")))
		}
		if restarted || at.standing != reached {
			t.blocking = append(t.blocking, pod)
		}
		switch at.standing {
		case reached:
			t.done++
			continue
		case willFail:
			t.lost++
			t.failure = cmp.Or(t.failure, fmt.Sprintf("pod %s will not %s: %s", pod.Name, verbs[goal], at.label))
		default:
			t.alive++
		}
		t.labels[at.label]++
	}
	return t
}

var verbs = map[Goal]string{Ready: "become ready", Succeeded: "succeed"}

func (t tally) total() int { return t.done + t.alive + t.lost }

// outcome words the tally as so many of total, with the notes after the pods' labels.
func (t tally) outcome(met bool, total int, notes ...string) outcome {
	var details []string
	for _, label := range slices.Sorted(maps.Keys(t.labels)) {
		details = append(details, fmt.Sprintf("%d %s", t.labels[label], label))
	}
	details = append(details, notes...)
	state := fmt.Sprintf("%d/%d pods %s", t.done, total, t.goal)
	if len(details) > 0 {
		state += " (" + strings.Join(details, ", ") + ")"
	}
	o := outcome{
		Progress: Progress{Done: min(t.done, total), Total: total, State: state},
		met:      met, failure: t.failure, restart: t.restart, pods: t.counted, blocking: t.blocking,
	}
	if !met {
		o.pods = append(o.pods, t.leftovers...)
	}
	if !met && len(o.blocking) == 0 {
		o.blocking = t.leftovers // all that there is to explain the wait by
	}
	return o
}

// atLeast is the outcome where some of the pods are enough. coming is how many more are expected.
func (t tally) atLeast(least, coming int, notes ...string) outcome {
	if t.done+t.alive-t.labels[oldRevision]+coming >= least {
		t.failure = ""
	}
	return t.outcome(t.done >= least, least, notes...)
}

// untilGone is the outcome of a wait for the deletion of pods.
func untilGone(pods []*corev1.Pod) outcome {
	state := text.Count(len(pods), "pod") + " left"
	return outcome{Progress: Progress{State: state}, met: len(pods) == 0, pods: pods, blocking: pods}
}
