package jobset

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
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// The first failures are the ones that matter, so the limits drop later ones.
const (
	witnessedPods       = 100
	witnessedPodsPerJob = 3
	witnessedLogLines   = 2000
)

// logPatience keeps a node that never answers from holding up the result of a wait.
const logPatience = 15 * time.Second

// witness keeps failing pods, their logs and their Jobs as they are seen, because a restart
// deletes them within a second or two.
type witness struct {
	ctx    context.Context
	client *client.Client

	pods   []*corev1.Pod
	perJob map[types.UID]int
	jobs   []*batchv1.Job

	fetches sync.WaitGroup
	mu      sync.Mutex
	logs    []lifecycle.Log
}

// testimony is what a witness saw of one JobSet.
type testimony struct {
	failedJobs []*batchv1.Job
	pods       []*corev1.Pod
	logs       []lifecycle.Log
}

func newWitness(ctx context.Context, c *client.Client) *witness {
	return &witness{ctx: ctx, client: c, perJob: map[types.UID]int{}}
}

func (w *witness) hooks() hooks { return hooks{job: w.seeJob, pod: w.seePod} }

func (w *witness) seeJob(change client.Change[batchv1.Job]) {
	if jobFailed(change.New) && (change.Old == nil || !jobFailed(change.Old)) && len(w.jobs) < witnessedPods {
		w.jobs = append(w.jobs, change.New)
	}
}

func (w *witness) seePod(change client.Change[corev1.Pod]) {
	pod := change.New
	if _, failed := failureTime(pod); !failed {
		return
	}
	if i := slices.IndexFunc(w.pods, func(kept *corev1.Pod) bool { return kept.UID == pod.UID }); i >= 0 {
		// The phase follows the container's exit by a moment. Later runs would not match the log.
		if pod.Status.Phase == corev1.PodFailed && pod.DeletionTimestamp == nil && containerRestarts(pod) == containerRestarts(w.pods[i]) {
			w.pods[i] = pod
		}
		return
	}
	job := controllerUID(pod)
	if len(w.pods) >= witnessedPods || w.perJob[job] >= witnessedPodsPerJob {
		return
	}
	w.pods = append(w.pods, pod)
	w.perJob[job]++
	for _, status := range containerStatuses(pod) {
		if crash(status) != nil {
			w.fetches.Go(func() { w.fetch(pod, status) })
		}
	}
}

func (w *witness) fetch(pod *corev1.Pod, status corev1.ContainerStatus) {
	previous := status.State.Terminated == nil
	var log strings.Builder
	ctx, cancel := context.WithTimeout(w.ctx, logPatience)
	defer cancel()
	err := w.client.Logs(ctx, client.RefOf(pod), client.LogOptions{Container: status.Name, Previous: previous, Tail: witnessedLogLines},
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

// testimony must not be called while the hooks may run.
func (w *witness) testimony(one *tracked) *testimony {
	w.fetches.Wait()
	t := &testimony{}
	for _, job := range w.jobs {
		if one.made(job.Labels) {
			t.failedJobs = append(t.failedJobs, job)
		}
	}
	for _, pod := range w.pods {
		if !one.made(pod.Labels) && !slices.ContainsFunc(t.failedJobs, func(job *batchv1.Job) bool { return job.UID == controllerUID(pod) }) {
			continue
		}
		t.pods = append(t.pods, pod)
		for _, log := range w.logs {
			if log.PodUID == pod.UID {
				t.logs = append(t.logs, log)
			}
		}
	}
	return t
}

// dump writes the JobSets with their Jobs and pods, and the failed ones that are gone.
func dump(ctx context.Context, c *client.Client, dir string, snapshots []*snapshot, testimonies []*testimony) error {
	opts := lifecycle.DumpOptions{Dir: dir}
	for i, s := range snapshots {
		seen := testimonies[i]
		opts.Pods = append(opts.Pods, union(seen.pods, s.allPods())...)
		opts.Logs = append(opts.Logs, seen.logs...)
		for _, job := range union(s.jobs, seen.failedJobs) {
			opts.Objects = append(opts.Objects, job)
		}
		if js, err := get(ctx, c, s.js.target()); err == nil && js.UID == s.js.UID {
			opts.Objects = append(opts.Objects, js.Raw)
		}
	}
	_, err := lifecycle.Dump(ctx, c, opts)
	return err
}

// union adds to first the objects of second that it lacks.
func union[T interface{ GetUID() types.UID }](first, second []T) []T {
	all := slices.Clone(first)
	have := map[types.UID]bool{}
	for _, obj := range first {
		have[obj.GetUID()] = true
	}
	for _, obj := range second {
		if !have[obj.GetUID()] {
			all = append(all, obj)
		}
	}
	return all
}
