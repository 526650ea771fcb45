package kueue

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// The causes of an object that had been admitted.
var (
	CausePreempted = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-preempted", Area: diagnosis.Queueing, Verdict: diagnosis.Waiting,
		Meaning: "Kueue stopped the object to give its quota to another Workload, and admits it again when there is room.",
		Fix:     "Wait, or use a higher priority class. A queue that only borrows its quota can lose it at any time.",
	})
	CauseEvicted = diagnosis.Declare(diagnosis.Declaration{
		ID: "queue-evicted", Area: diagnosis.Queueing, Verdict: diagnosis.Waiting,
		Meaning: "Kueue stopped the object and will try it again: its pods were not ready in time, a node failed, " +
			"or an admission check asked for a retry.",
		Fix: "Mend what kept the pods from being ready, or it is evicted again.",
	})
)

const reasonPodsReadyTimeout = "PodsReadyTimeout"

// EvictedForUnreadyPods reports whether Kueue last stopped the Workload since its pods were not
// ready in time. The root cause then lay in those pods.
func (w *Workload) EvictedForUnreadyPods() bool {
	reason := w.Condition(ConditionEvicted).Reason
	return w.Holds(ConditionEvicted) && (reason == reasonPodsReadyTimeout ||
		strings.HasSuffix(reason, "RequeuingLimitExceeded"))
}

var preemptor = regexp.MustCompile(`\(UID: ([^\s,)]+)[^)]*\)(?: due to ([^;]+))?`)

func (e *explainer) evicted() (diagnosis.Finding, bool) {
	c := e.w.Condition(ConditionEvicted)
	if !e.w.Holds(ConditionEvicted) || strings.HasPrefix(c.Reason, "Deactivated") ||
		strings.HasSuffix(c.Reason, "QueueStopped") {
		return diagnosis.Finding{}, false
	}
	at := text.Stamp(c.LastTransitionTime.Time)
	var f diagnosis.Finding
	switch c.Reason {
	case "Preempted":
		f = diagnosis.Found(CausePreempted, "Kueue preempted it at %s for %s", at, e.Queues.Preemptor(c.Message, e.w.Namespace))
	case reasonPodsReadyTimeout:
		f = diagnosis.Found(CauseEvicted, "Kueue evicted it at %s, since its pods were not ready in time", at)
	default:
		f = e.withChecks(diagnosis.Found(CauseEvicted, "Kueue evicted it at %s: %s", at, c.Message))
	}
	if again := e.w.Status.RequeueState.RequeueAt; again != nil && again.After(e.now) {
		f = f.Becausef(diagnosis.SourceQueue, "it goes back into queue %q in %s", e.Queue(),
			text.Duration(again.Sub(e.now).Round(time.Second)))
	}
	return f, true
}

// Preemptor names who preempted, and why, from a message of Kueue's that has only a UID.
func (q *Queues) Preemptor(message, namespace string) string {
	match := preemptor.FindStringSubmatch(message)
	if match == nil {
		return "another Workload"
	}
	who := "the Workload with UID " + match[1]
	for _, w := range q.Workloads {
		if string(w.UID) == match[1] {
			who = fmt.Sprintf("%s (priority %d)", w.owner(namespace), w.Spec.Priority)
		}
	}
	if match[2] != "" {
		who += ", due to " + match[2]
	}
	return who
}

// History counts a Workload's evictions by reason. It is empty if there were none.
func History(w *Workload) string {
	var parts []string
	for _, evictions := range w.Status.SchedulingStats.Evictions {
		parts = append(parts, fmt.Sprintf("%s (%s)", text.Count(evictions.Count, "time"), evictions.Reason))
	}
	if len(parts) == 0 {
		return ""
	}
	return "Kueue has evicted it " + strings.Join(parts, ", ")
}

// NotReadyInTime rewords the finding of a pod that is gone since Kueue evicted its owner for it.
func NotReadyInTime(pod string, f diagnosis.Finding) diagnosis.Finding {
	f.Summary = diagnosis.Found(f.Cause, "Kueue evicted it, since pod %s was not ready in time: %s", pod, f.Summary).Summary
	f.Next = nil
	return f
}

// BehindEviction puts the cause in a pod before the eviction that only follows from it. An eviction
// that is final needs mending too, and so stays a finding.
func BehindEviction(cause, eviction diagnosis.Finding) []diagnosis.Finding {
	if eviction.Permanent {
		return []diagnosis.Finding{cause, eviction}
	}
	return cause.Because(diagnosis.SourceQueue, eviction.Summary).Citing(eviction.Evidence...).Try(eviction.Next...).Alone()
}
