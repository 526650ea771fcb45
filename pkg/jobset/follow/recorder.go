package follow

import (
	"context"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/logkeeper"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/why"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The first failures are the ones that matter, so these limits drop later ones.
const (
	recordedPods       = 100
	recordedPodsPerJob = 8
)

// recordedUnready is how many of the latest pods are kept that were stopped before they were ready.
const recordedUnready = 20

// recorder keeps failing pods, their logs and their Jobs as they are seen, because a restart
// deletes them within a second or two.
type recorder struct {
	keeper  *logkeeper.Keeper
	pods    []*corev1.Pod
	perJob  map[types.UID]int
	jobs    []*batchv1.Job
	unready []*corev1.Pod

	// mu guards logs, which come in the background.
	mu   sync.Mutex
	logs []evidence.Log
}

func newRecorder(ctx context.Context, c *client.Client) *recorder {
	r := &recorder{perJob: map[types.UID]int{}}
	r.keeper = logkeeper.New(ctx, c, func(run logkeeper.Run, log string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.logs = append(r.logs, why.LogOf(run, log))
	})
	return r
}

func (r *recorder) hooks() Hooks { return Hooks{Job: r.seeJob, pod: r.seePod} }

func (r *recorder) seeJob(change client.Change[batchv1.Job]) {
	if model.JobFailed(change.New) && (change.Old == nil || !model.JobFailed(change.Old)) && len(r.jobs) < recordedPods {
		r.jobs = append(r.jobs, change.New)
	}
}

func (r *recorder) seePod(change client.Change[corev1.Pod]) {
	pod, old := change.New, change.Old
	stopped := change.Deleted || pod.DeletionTimestamp != nil
	if stopped && old != nil && old.DeletionTimestamp == nil && !podfacts.Ready(old) && !podfacts.Ended(old) {
		r.unready = append(r.unready[max(len(r.unready)-recordedUnready+1, 0):], old)
	}
	if _, failed := model.FailureTime(pod); !failed {
		return
	}
	if i := slices.IndexFunc(r.pods, func(kept *corev1.Pod) bool { return kept.UID == pod.UID }); i >= 0 {
		// The phase follows the container's exit by a moment. Later runs would not match the log.
		if pod.Status.Phase == corev1.PodFailed && !stopped &&
			model.ContainerRestarts(pod) == model.ContainerRestarts(r.pods[i]) {
			r.pods[i] = pod
		}
		return
	}
	job := model.ControllerUID(pod)
	if len(r.pods) < recordedPods && r.perJob[job] < recordedPodsPerJob {
		r.pods = append(r.pods, pod)
		r.perJob[job]++
		r.keeper.Observe(pod)
	}
}

// observed waits for the logs that are being read. Like soFar, it must not run beside the hooks.
func (r *recorder) observed(one *tracked) why.Observed {
	r.keeper.Wait()
	return r.soFar(one)
}

func (r *recorder) soFar(one *tracked) (seen why.Observed) {
	for _, job := range r.jobs {
		if one.owns(job.Labels) {
			seen.FailedJobs = append(seen.FailedJobs, job)
		}
	}
	foreign := func(pod *corev1.Pod) bool {
		ofFailedJob := slices.ContainsFunc(seen.FailedJobs, func(job *batchv1.Job) bool {
			return job.UID == model.ControllerUID(pod)
		})
		return !ofFailedJob && !one.owns(pod.Labels)
	}
	seen.Pods = slices.DeleteFunc(slices.Clone(r.pods), foreign)
	seen.Unready = slices.DeleteFunc(slices.Clone(r.unready), foreign)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, log := range r.logs {
		if slices.ContainsFunc(seen.Pods, func(pod *corev1.Pod) bool { return pod.UID == log.PodUID }) {
			seen.Logs = append(seen.Logs, log)
		}
	}
	return seen
}
