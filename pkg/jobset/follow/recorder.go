package follow

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/why"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
)

// The first failures are the ones that matter, so the limits drop later ones.
const (
	recordedPods       = 100
	recordedPodsPerJob = 3
	recordedLogLines   = 2000
)

// logPatience keeps a node that never answers from holding up the result of a wait.
const logPatience = 15 * time.Second

// recorder keeps failing pods, their logs and their Jobs as they are seen, because a restart
// deletes them within a second or two.
type recorder struct {
	ctx    context.Context
	client *client.Client

	pods   []*corev1.Pod
	perJob map[types.UID]int
	jobs   []*batchv1.Job

	fetches sync.WaitGroup
	mu      sync.Mutex
	logs    []lifecycle.Log
}

func newRecorder(ctx context.Context, c *client.Client) *recorder {
	return &recorder{ctx: ctx, client: c, perJob: map[types.UID]int{}}
}

func (w *recorder) hooks() Hooks { return Hooks{Job: w.seeJob, pod: w.seePod} }

func (w *recorder) seeJob(change client.Change[batchv1.Job]) {
	if model.JobFailed(change.New) && (change.Old == nil || !model.JobFailed(change.Old)) && len(w.jobs) < recordedPods {
		w.jobs = append(w.jobs, change.New)
	}
}

func (w *recorder) seePod(change client.Change[corev1.Pod]) {
	pod := change.New
	if _, failed := model.FailureTime(pod); !failed {
		return
	}
	if i := slices.IndexFunc(w.pods, func(kept *corev1.Pod) bool { return kept.UID == pod.UID }); i >= 0 {
		// The phase follows the container's exit by a moment. Later runs would not match the log.
		if pod.Status.Phase == corev1.PodFailed && pod.DeletionTimestamp == nil && model.ContainerRestarts(pod) == model.ContainerRestarts(w.pods[i]) {
			w.pods[i] = pod
		}
		return
	}
	job := model.ControllerUID(pod)
	if len(w.pods) >= recordedPods || w.perJob[job] >= recordedPodsPerJob {
		return
	}
	w.pods = append(w.pods, pod)
	w.perJob[job]++
	for _, status := range model.ContainerStatuses(pod) {
		if model.Crash(status) != nil {
			w.fetches.Go(func() { w.fetch(pod, status) })
		}
	}
}

func (w *recorder) fetch(pod *corev1.Pod, status corev1.ContainerStatus) {
	previous := status.State.Terminated == nil
	var log strings.Builder
	ctx, cancel := context.WithTimeout(w.ctx, logPatience)
	defer cancel()
	err := w.client.Logs(ctx, client.RefOf(pod), client.LogOptions{Container: status.Name, Previous: previous, Tail: recordedLogLines},
		func(line client.LogLine) error {
			log.WriteString(line.Text + "\n")
			return nil
		})
	if err != nil && log.Len() == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.logs = append(w.logs, lifecycle.Log{
		Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.UID, Container: status.Name, Previous: previous, Text: log.String(),
	})
}

// observed must not be called while the hooks may run.
func (w *recorder) observed(one *tracked) *why.Observed {
	w.fetches.Wait()
	t := &why.Observed{}
	for _, job := range w.jobs {
		if one.owns(job.Labels) {
			t.FailedJobs = append(t.FailedJobs, job)
		}
	}
	for _, pod := range w.pods {
		if !one.owns(pod.Labels) && !slices.ContainsFunc(t.FailedJobs, func(job *batchv1.Job) bool { return job.UID == model.ControllerUID(pod) }) {
			continue
		}
		t.Pods = append(t.Pods, pod)
		for _, log := range w.logs {
			if log.PodUID == pod.UID {
				t.Logs = append(t.Logs, log)
			}
		}
	}
	return t
}

// dump writes the JobSets with their Jobs and pods, and the failed ones that are gone.
func dump(ctx context.Context, c *client.Client, dir string, snapshots []*model.Snapshot, testimonies []*why.Observed) error {
	opts := record.DumpOptions{Dir: dir}
	for i, s := range snapshots {
		seen := testimonies[i]
		opts.Pods = append(opts.Pods, model.Union(seen.Pods, s.AllPods())...)
		opts.Logs = append(opts.Logs, seen.Logs...)
		for _, job := range model.Union(s.Jobs, seen.FailedJobs) {
			opts.Objects = append(opts.Objects, job)
		}
		if js, err := model.Get(ctx, c, s.JobSet.Target()); err == nil && js.UID == s.JobSet.UID {
			opts.Objects = append(opts.Objects, js.Raw)
		}
	}
	_, err := record.Dump(ctx, c, opts)
	return err
}
