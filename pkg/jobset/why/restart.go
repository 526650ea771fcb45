package why

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// CauseRestartLoop is the JobSet's counterpart of a container's crash loop.
var CauseRestartLoop = diagnosis.Declare(diagnosis.Declaration{
	ID: "restart-loop", Area: diagnosis.JobSets, Verdict: diagnosis.Failing,
	Meaning: "The JobSet, or one of its Jobs, keeps failing within minutes of each restart. " +
		"It is final once five restarts that do not count towards maxRestarts have come less than two minutes apart.",
	Fix: "Catch the next failure and its log with `kubectl jobset wait --dump`, and limit the rule that ignores maxRestarts.",
})

// restartBlocked finds the pod that keeps a Job from being made anew. The controller waits until
// the old Job has no pod left, and a Job counts as failed only once its pods have stopped.
func restartBlocked(f *facts) []diagnosis.Finding {
	waiter := "the restart"
	if f.JobSet.Spec.FailurePolicy == nil && !slices.ContainsFunc(f.Jobs, f.Outdated) {
		waiter = "the failed Job"
	}
	findings := f.stuckPods(waiter, func(pod *corev1.Pod) bool {
		job := f.jobOf(pod)
		return f.Outdated(job) || model.JobFailed(job)
	})
	if len(findings) > 0 {
		findings[0] = f.withHistory(findings[0])
	}
	return findings
}

// beingRestarted covers a JobSet that has not yet recovered from a failure.
func beingRestarted(f *facts) []diagnosis.Finding {
	restarting := f.JobSet.Condition("RestartingJobSet")
	jobFailed := slices.ContainsFunc(f.Jobs, model.JobFailed)
	if !jobFailed && (restarting == nil || f.Converge("").Reached()) {
		return nil
	}
	findings := f.failureFindings()
	if len(findings) == 0 {
		findings = f.goneFailure(history.BlamedJob(restarting.Message), "restarted the JobSet").Alone()
	}
	last := &findings[len(findings)-1]
	*last = f.withHistory(*last)
	if len(f.leaving) > 0 {
		*last = last.Becausef(diagnosis.SourcePod, "the restart waits for pods to stop, the longest for %s on node %s",
			f.leaving[0].Name, f.leaving[0].Spec.NodeName)
	}
	// What holds up the new pods comes next, if anything does.
	if now := podsNotReady(f); !jobFailed && diagnosis.VerdictOf(now) == diagnosis.Failing {
		findings = append(findings, now...)
	}
	return findings
}

// LoopEnds is the time without a restart after which no loop of restarts is thought to go on.
const LoopEnds = 10 * time.Minute

// loop is a run of restarts in quick succession.
type loop struct {
	// job is empty if the whole JobSet restarts.
	job         string
	restarts    int32
	first, last time.Time
	// endless is set if the latest restart did not count towards maxRestarts.
	endless bool
}

func (l loop) pace() time.Duration { return l.last.Sub(l.first) / time.Duration(max(l.restarts-1, 1)) }

// loops reads the recent restarts from events. Without those, the status gives their number.
func (f *facts) loops() (loops []*loop) {
	const recent = 20 * time.Minute
	for _, event := range f.events.Restarts() {
		if f.now.Sub(podfacts.LastSeen(event)) > recent {
			continue
		}
		job := history.BlamedJob(event.Message)
		if strings.HasPrefix(event.Reason, "RestartJobSet") {
			job = ""
		}
		i := slices.IndexFunc(loops, func(l *loop) bool { return l.job == job })
		if i < 0 {
			i = len(loops)
			loops = append(loops, &loop{job: job, first: podfacts.FirstSeen(event)})
		}
		l := loops[i]
		l.restarts += podfacts.Occurrences(event)
		l.last = podfacts.Latest(l.last, podfacts.LastSeen(event))
		l.endless = strings.Contains(event.Reason, "IgnoreMaxRestarts")
	}
	js := f.JobSet
	all := js.Restarts()
	// A restart by hand raises the count too, but sets no condition.
	byPolicy := all > js.Status.Restarts || meta.FindStatusCondition(js.Status.Conditions, "RestartingJobSet") != nil
	if len(loops) == 0 && byPolicy {
		loops = append(loops, &loop{restarts: all, first: js.Resizes().Since, endless: js.CountedRestarts() < all})
	}
	// Events can lag: one that repeats is written only now and then.
	for _, l := range loops {
		for _, job := range f.Jobs {
			if l.job == job.Name || l.job == "" {
				l.last = podfacts.Latest(l.last, job.CreationTimestamp.Time)
			}
		}
	}
	return loops
}

// restartLoop holds until an attempt has lasted twice as long as those before it.
func restartLoop(f *facts) []diagnosis.Finding {
	const (
		slowest, fastest     = LoopEnds / 2, 10 * time.Second
		suspect, sure, final = 2, 3, 5
		finalPace            = 2 * time.Minute
	)
	loops := f.loops()
	i := slices.IndexFunc(loops, func(l *loop) bool {
		enough := l.restarts >= sure || l.endless && l.restarts >= suspect
		return enough && l.pace() < slowest && f.now.Sub(l.last) < 2*max(l.pace(), fastest)
	})
	if i < 0 {
		return nil
	}
	l, who := loops[i], "the JobSet"
	if l.job != "" {
		who = "Job " + l.job
	}
	finding := diagnosis.Found(CauseRestartLoop, "%s has failed and been restarted %s, about every %s",
		who, text.Count(l.restarts, "time"), text.Duration(max(l.pace().Round(time.Second), time.Second)))
	if l.endless {
		finding.Summary += ", and its failure policy sets no limit to that"
	} else if policy := f.JobSet.Spec.FailurePolicy; policy != nil {
		counted := f.JobSet.CountedRestarts()
		finding = finding.Becausef(diagnosis.SourceStatus, "it has used %d of maxRestarts %d", counted, policy.MaxRestarts)
	}
	causes := f.failureFindings()
	switch {
	case l.restarts < sure && len(causes) == 0:
		finding = finding.As(diagnosis.Waiting)
	case l.endless && l.restarts >= final && l.pace() < finalPace && !f.lastFailureWasEviction():
		finding = finding.Final()
	}
	if len(causes) == 0 {
		finding = finding.Try(f.JobSet.Command("wait", "--dump", "evidence"))
	}
	return append(causes, f.withHistory(finding).Try(f.JobSet.Command("timeline")))
}

// lastFailureWasEviction tells lost Spot nodes, which a rule that ignores maxRestarts is meant for.
func (f *facts) lastFailureWasEviction() bool {
	if len(f.failures) == 0 {
		return false
	}
	pod := f.failures[len(f.failures)-1].Pod
	return pod == nil || podfacts.Holds(pod, corev1.DisruptionTarget)
}
