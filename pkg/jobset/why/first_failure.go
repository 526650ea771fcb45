package why

import (
	"cmp"
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/logkeeper"
	"github.com/kubectl-trio/kubectl-trio/internal/logtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Failure is a failed Job and the pod that brought it down, if that is still known.
type Failure struct {
	Job *batchv1.Job
	Pod *corev1.Pod
	// others are the pods that also failed in this attempt, by time.
	others []Failure
	at     time.Time
}

// A rank that dies can take longer to exit than the peers that notice.
const slowExit = time.Minute

// FirstFailures returns the failure that began the end of each attempt that left evidence, oldest first.
func FirstFailures(s *model.Snapshot, seen Observed) []Failure {
	var all []Failure
	for _, job := range model.Union(s.Jobs, seen.FailedJobs) {
		all = append(all, failuresOf(job, s, seen)...)
	}
	// Times have whole seconds. In a tie, a pod that was sent a signal is the less likely cause;
	// then come the controller's own choice, and the order in which a wait saw them.
	var blamed string
	if c := s.JobSet.Condition("Failed"); c != nil {
		blamed = history.BlamedJob(c.Message)
	}
	unlikely := func(f Failure) (n int) {
		if f.Pod == nil || model.Signalled(f.Pod) {
			n += 2
		}
		if f.Job.Name != blamed {
			n++
		}
		return n
	}
	slices.SortStableFunc(all, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(a.attempt(), b.attempt()), a.at.Compare(b.at), unlikely(a)-unlikely(b))
	})
	var firsts []Failure
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].attempt() == all[0].attempt() {
			n++
		}
		firsts, all = append(firsts, origin(all[:n], seen.Logs)), all[n:]
	}
	return firsts
}

func failuresOf(job *batchv1.Job, s *model.Snapshot, seen Observed) (failures []Failure) {
	condition := model.JobFailure(job)
	if condition == nil {
		return nil
	}
	recorded := slices.DeleteFunc(slices.Clone(seen.Pods), func(pod *corev1.Pod) bool {
		return model.ControllerUID(pod) != job.UID
	})
	for _, pod := range model.Union(recorded, s.Pods[job.UID]) {
		// A pod that crashed long before the Job ran out of time is not why it did.
		at, failed := model.FailureTime(pod)
		if failed && condition.Reason != batchv1.JobReasonDeadlineExceeded {
			failures = append(failures, Failure{Job: job, Pod: pod, at: at})
		}
	}
	if len(failures) == 0 {
		return []Failure{{Job: job, at: condition.LastTransitionTime.Time}}
	}
	return failures
}

// origin takes the earliest of one attempt's failures, unless its log only says that a peer failed.
func origin(failures []Failure, logs []evidence.Log) Failure {
	first := 0
	for i, f := range failures {
		if f.at.Sub(failures[0].at) > slowExit {
			break
		}
		if !f.lostPeer(logs) && (i == 0 || f.Pod == nil || f.ownFault(logs)) {
			first = i
			break
		}
	}
	chosen := failures[first]
	for i, f := range failures {
		if i != first && f.Pod != nil {
			chosen.others = append(chosen.others, f)
		}
	}
	return chosen
}

func (f Failure) lostPeer(logs []evidence.Log) bool {
	return f.Pod != nil && !f.killed() && logKind(f.Pod.UID, logs) == logtext.Consequence
}

// ownFault needs evidence, since a log that was not read may well be one more about a lost peer.
func (f Failure) ownFault(logs []evidence.Log) bool {
	return f.killed() || hasLog(f.Pod, logs)
}

func hasLog(pod *corev1.Pod, logs []evidence.Log) bool {
	return slices.ContainsFunc(logs, func(log evidence.Log) bool { return log.PodUID == pod.UID })
}

// killed reports whether the pod was evicted, ran out of memory or died of a signal other than
// those that end a rank which has lost its peers.
func (f Failure) killed() bool {
	const firstSignal, abort, terminate = 129, 134, 143
	_, ended := model.FirstCrash(f.Pod)
	return ended == nil || ended.Reason == "OOMKilled" ||
		ended.ExitCode >= firstSignal && ended.ExitCode != abort && ended.ExitCode != terminate
}

func logKind(pod types.UID, logs []evidence.Log) (kind logtext.Kind) {
	for _, log := range logs {
		if log.PodUID == pod {
			kind = max(kind, logtext.Explain(logtext.Lines(log.Text)).Kind)
		}
	}
	return kind
}

// Jobs lists the Job of the failure, and those of the pods that failed with it.
func (f Failure) Jobs() []*batchv1.Job {
	jobs := []*batchv1.Job{f.Job}
	for _, other := range f.others {
		jobs = append(jobs, other.Job)
	}
	return jobs
}

// attempt counts from 1, and takes in the restarts of the Job alone.
func (f Failure) attempt() int32 {
	labels := f.Job.Labels
	return max(model.LabelNumber(labels, model.LabelAttempt), 0) + max(model.LabelNumber(labels, model.LabelJobAttempt), 0) + 1
}

// ReadFailedPodLogs adds to the logs that were seen those that tell the first of several failed pods
// from those that followed. Of many, it reads those whose exit code is the rarest.
func ReadFailedPodLogs(ctx context.Context, c *client.Client, s *model.Snapshot, seen Observed) []evidence.Log {
	const most = 32
	failures := FirstFailures(s, seen)
	if len(failures) == 0 || len(failures[len(failures)-1].others) == 0 {
		return seen.Logs
	}
	last := failures[len(failures)-1]
	candidates := slices.DeleteFunc(append([]Failure{last}, last.others...), func(f Failure) bool {
		return f.Pod == nil || hasLog(f.Pod, seen.Logs) || f.at.Sub(last.at) > slowExit || !exists(s, f.Pod)
	})
	alike := map[int32]int{}
	for _, candidate := range candidates {
		alike[exitCode(candidate.Pod)]++
	}
	if len(candidates) > most {
		slices.SortStableFunc(candidates[1:], func(a, b Failure) int { return alike[exitCode(a.Pod)] - alike[exitCode(b.Pod)] })
	}
	logs := slices.Clone(seen.Logs)
	keeper := logkeeper.New(ctx, c, func(run logkeeper.Run, log string) { logs = append(logs, LogOf(run, log)) })
	for _, candidate := range candidates[:min(len(candidates), most)] {
		keeper.Observe(candidate.Pod)
	}
	keeper.Wait()
	return logs
}

// LogOf makes evidence of a log that was kept.
func LogOf(run logkeeper.Run, log string) evidence.Log {
	return evidence.Log{
		Namespace: run.Pod.Namespace, Pod: run.Pod.Name, PodUID: run.Pod.UID,
		Container: run.Container, Previous: run.Previous, Text: log,
	}
}

func exitCode(pod *corev1.Pod) int32 {
	_, ended := model.FirstCrash(pod)
	return ptr.Deref(ended, corev1.ContainerStateTerminated{}).ExitCode
}
