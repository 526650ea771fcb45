package history

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Run is what is known of a JobSet's run.
type Run struct {
	// Jobs holds the Jobs of all attempts, oldest first.
	Jobs []*Job
	// Attempts holds the latest attempts, oldest first. Earlier ones may have left no trace.
	Attempts []*Attempt
}

// Attempt is the time from one restart to the next, whether of all Jobs or of one.
type Attempt struct {
	// Number counts from 1.
	Number int32
	Start  time.Time
	// Failure is nil if the attempt goes on, completed, or was restarted by hand.
	Failure *Failure
}

// Failure is what ended an attempt.
type Failure struct {
	Job *Job
	At  time.Time
	// Pod is nil, and Node empty, unless the evidence singles one out.
	Pod  *Pod
	Node string
	// Deleted is set if Pod did not fail, but was deleted by someone other than its Job.
	Deleted bool
}

// Build sorts the evidence into attempts.
func Build(e Evidence) Run {
	e.Events = e.Events.Sorted()
	x := indexJobs(e)
	restarts := e.JobSet.Restarts()
	run := Run{Jobs: x.all, Attempts: splitAttempts(x, int(restarts)+1)}
	if len(run.Attempts) > 0 && awaitsNewJobs(e.JobSet, x) {
		restarts--
	}
	for i, attempt := range run.Attempts {
		attempt.Number = max(restarts+1-int32(len(run.Attempts)-1-i), int32(i)+1)
	}
	return run
}

// awaitsNewJobs reports whether the status counts a restart whose Jobs do not exist yet.
func awaitsNewJobs(js *model.JobSet, x *jobIndex) bool {
	newest := x.all[len(x.all)-1].Object
	return newest != nil && model.LabelNumber(newest.Labels, model.LabelAttempt) < js.Status.Restarts
}

// splitAttempts begins an attempt with the first Job that takes the name of one in the last.
func splitAttempts(x *jobIndex, most int) []*Attempt {
	var attempts []*Attempt
	began := map[*Job]int{}
	for _, job := range x.all {
		namesakes := x.byName[job.Name]
		i := slices.Index(namesakes, job)
		// The Jobs of one restart come one by one, as their predecessors go. Of the Jobs that are
		// restarted alone, each is an attempt of its own.
		last := len(attempts) - 1
		if last < 0 || i > 0 && (began[namesakes[i-1]] == last || !attempts[last].covers(namesakes[i-1])) {
			attempts = append(attempts, &Attempt{Start: job.Created})
		}
		began[job] = len(attempts) - 1
	}
	for _, job := range x.all {
		if job.Failed.IsZero() {
			continue
		}
		i := len(attempts) - 1
		for i > began[job] && !attempts[i].Start.Before(job.Failed) {
			i--
		}
		if f := failureOf(job); attempts[i].Failure == nil || f.At.Before(attempts[i].Failure.At) {
			attempts[i].Failure = f
		}
	}
	// A Job that a resize dropped and brought back has its old name too.
	for i := len(attempts) - 2; i >= 0 && len(attempts) > most; i-- {
		if attempts[i].Failure == nil {
			attempts[i].Failure = attempts[i+1].Failure
			attempts = slices.Delete(attempts, i+1, i+2)
		}
	}
	return attempts
}

// covers reports whether the restart that began the attempt also accounts for the end of a Job.
func (a *Attempt) covers(job *Job) bool { return job.Failed.IsZero() || !job.Failed.After(a.Start) }

// failureOf finds the pod that brought a Job down.
func failureOf(job *Job) *Failure {
	f := &Failure{Job: job, At: job.Failed}
	if job.Reason == batchv1.JobReasonDeadlineExceeded {
		return f
	}
	var endedAlone, deleted []*Pod
	for _, pod := range job.Pods {
		at, failed := pod.failure()
		switch {
		case failed && (f.Pod == nil || at.Before(f.At)):
			f.Pod, f.At = pod, at
		case failed || pod.removedByJob || pod.Events == nil || pod.Events.Started().IsZero():
		case pod.Object == nil && pod.Events.Stopped().IsZero():
			endedAlone = append(endedAlone, pod)
		case !pod.Events.Stopped().IsZero() && !pod.Events.Stopped().After(job.Failed):
			deleted = append(deleted, pod)
		}
	}
	switch {
	case f.Pod != nil:
	case len(endedAlone) == 1:
		f.Pod = endedAlone[0]
	case len(endedAlone) > 1 && !slices.ContainsFunc(endedAlone, func(pod *Pod) bool { return pod.Node != endedAlone[0].Node }):
		f.Node = endedAlone[0].Node
	case len(endedAlone) == 0 && len(deleted) == 1:
		f.Pod, f.Deleted = deleted[0], true
	}
	if f.Pod != nil {
		f.Node = f.Pod.Node
	}
	return f
}

func (p *Pod) failure() (time.Time, bool) {
	if p.Object != nil {
		return model.FailureTime(p.Object)
	}
	if event := p.Events.Disruption(); event != nil {
		return podfacts.FirstSeen(event), true
	}
	return time.Time{}, false
}

// SharedNode returns the node on which the most attempts failed, if that is more than one, with their numbers.
func (r Run) SharedNode() (node string, attempts []string) {
	byNode := map[string][]string{}
	for _, attempt := range r.Attempts {
		if f := attempt.Failure; f != nil && f.Node != "" && !f.Deleted {
			byNode[f.Node] = append(byNode[f.Node], fmt.Sprint(attempt.Number))
			if len(byNode[f.Node]) > max(len(attempts), 1) {
				node, attempts = f.Node, byNode[f.Node]
			}
		}
	}
	return node, attempts
}

// FailureBefore returns the last failure up to a time, or nil.
func (r Run) FailureBefore(at time.Time) *Failure {
	for _, attempt := range slices.Backward(r.Attempts) {
		if attempt.Failure != nil && !attempt.Failure.At.After(at) {
			return attempt.Failure
		}
	}
	return nil
}

// Describe says what became of the pod, as far as events and its status show.
func (f *Failure) Describe() string {
	if f.Pod == nil {
		return strings.TrimSuffix("Job "+f.Job.Name+" failed: "+f.Job.Reason, ": ")
	}
	pod := "pod " + f.Pod.Name
	if f.Node != "" {
		pod += " on node " + f.Node
	}
	if f.Deleted {
		return pod + " was deleted at " + text.Stamp(f.Pod.Events.Stopped())
	}
	if f.Pod.Events == nil || f.Pod.Events.Disruption() == nil {
		return pod + " failed"
	}
	event := f.Pod.Events.Disruption()
	if event.Reason == "NodeNotReady" {
		return "node " + f.Node + " was lost, and with it pod " + f.Pod.Name
	}
	return fmt.Sprintf("%s was evicted (%s: %s)", pod, event.Reason, event.Message)
}
