package why

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Observed is what a wait saw of one JobSet before it was deleted.
type Observed struct {
	FailedJobs []*batchv1.Job
	// Pods had failed, and Logs are theirs.
	Pods []*corev1.Pod
	Logs []evidence.Log
	// Unready are pods in their last state before they were told to stop.
	Unready []*corev1.Pod
}

// facts is all that a diagnosis is decided from.
type facts struct {
	*model.Snapshot
	now      time.Time
	observed Observed
	events   history.Events
	// run is empty unless a failure or an eviction called for the events of what is gone.
	run history.Run
	// failures holds the first and the latest.
	failures []Failure
	// unready are pods that should be ready, leaving are pods that should be gone, and evicted are
	// pods that were not ready when Kueue stopped them.
	unready, leaving, evicted []*corev1.Pod
	diagnoses                 map[types.UID]lifecycle.PodDiagnosis
	missing                   diagnosis.Gaps
}

func gather(ctx context.Context, c *client.Client, s *model.Snapshot, opts Options) *facts {
	own := *s
	f := &facts{Snapshot: &own, observed: opts.Observed}
	if !s.JobSet.Finished() {
		f.readQueue(ctx, c, opts)
	}
	var err error
	if f.events, err = history.ReadEvents(ctx, c, s); err != nil {
		f.missing.Note("events", err)
	} else if f.evictedForPods() || !opts.Brief && f.hasPast() {
		all, err := history.ReadAllEvents(ctx, c, s.JobSet)
		if err != nil {
			f.missing.Note("events of earlier pods", err)
		}
		f.rebuildRun(all)
	}
	if !opts.Brief {
		f.observed.Logs = ReadFailedPodLogs(ctx, c, s, f.observed)
	}
	f.now = c.Now()
	pods := f.choosePods()
	if len(pods) == 0 {
		return f
	}
	diagnoses, err := collect.Explain(ctx, c, pods, collect.Options{Logs: f.observed.Logs, SkipLogs: opts.Brief})
	if err != nil {
		f.missing.Note("evidence about pods", err)
	}
	for _, d := range diagnoses {
		f.diagnoses[d.Metadata.UID] = d
		f.missing.Add(d.Missing...)
	}
	return f
}

func (f *facts) readQueue(ctx context.Context, c *client.Client, opts Options) {
	f.Queue, f.missing = model.ReadQueueState(ctx, c, f.JobSet)
	w := f.Workload()
	switch {
	case f.Queue == nil:
	case w == nil && f.Queue.WorkloadsKnown && f.JobSet.Spec.Suspend:
		f.Queue.MissingClass = kueue.MissingClass(ctx, c, f.JobSet, f.JobSet.PodSets())
	case w != nil && !w.Admitted() && !opts.Brief:
		if err := f.Queue.Queues.ReadHolders(ctx, c); err != nil {
			f.missing.Note("workloads of other namespaces", err)
		}
	}
}

// hasPast reports whether pods that bear on the diagnosis may be gone.
func (f *facts) hasPast() bool {
	podGone := func(failure Failure) bool { return failure.Pod == nil }
	return f.JobSet.Restarts() > 0 || slices.ContainsFunc(FirstFailures(f.Snapshot, f.observed), podGone)
}

func (f *facts) evictedForPods() bool {
	w := f.Workload()
	return w != nil && w.EvictedForUnreadyPods()
}

func (f *facts) rebuildRun(events history.Events) {
	f.run = history.Build(history.Evidence{
		JobSet: f.JobSet, Events: events,
		Jobs: model.Union(f.Jobs, f.observed.FailedJobs), Pods: model.Union(f.observed.Pods, f.AllPods()),
	})
}

// choosePods picks the pods that are worth a closer look, and judges them by their status.
func (f *facts) choosePods() (pods []*corev1.Pod) {
	f.failures = FirstFailures(f.Snapshot, f.observed)
	if n := len(f.failures); n > 2 {
		f.failures = []Failure{f.failures[0], f.failures[n-1]}
	}
	for _, failure := range f.failures {
		if failure.Pod != nil {
			pods = append(pods, failure.Pod)
		}
	}
	if !f.JobSet.Finished() {
		f.unready, f.leaving, f.evicted = unreadyPods(f.Snapshot), leavingPods(f.Snapshot), f.evictedPods()
	}
	for _, more := range [][]*corev1.Pod{f.evicted, f.unready, f.leaving} {
		pods = model.Union(pods, more)
	}
	var logs lifecycle.Snapshot
	for _, log := range f.observed.Logs {
		logs.AddLog(log)
	}
	f.diagnoses = map[types.UID]lifecycle.PodDiagnosis{}
	for _, pod := range pods {
		f.diagnoses[pod.UID] = lifecycle.Diagnose(pod, &logs, f.now)
	}
	return pods
}

// jobOf returns the Job of a pod that is one of AllPods.
func (f *facts) jobOf(pod *corev1.Pod) *batchv1.Job {
	return f.Jobs[slices.IndexFunc(f.Jobs, func(job *batchv1.Job) bool { return job.UID == model.ControllerUID(pod) })]
}

// exists reports whether commands about a pod can still work.
func exists(s *model.Snapshot, pod *corev1.Pod) bool {
	return slices.ContainsFunc(s.Pods[model.ControllerUID(pod)], func(other *corev1.Pod) bool { return other.UID == pod.UID })
}

// prefixed puts words before a finding's summary.
func prefixed(finding diagnosis.Finding, format string, args ...any) diagnosis.Finding {
	finding.Summary = diagnosis.Found(finding.Cause, format+": %s", append(args, finding.Summary)...).Summary
	return finding
}
