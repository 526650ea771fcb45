package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Options choose which logs Read reads. The zero value reads all of every container, once.
type Options struct {
	ReplicatedJob string
	// JobIndexes and PodIndexes are empty for all.
	JobIndexes, PodIndexes []int32
	Container              string
	// Previous reads the run before the current one of each container. It excludes Follow.
	Previous bool
	// Follow keeps reading, from new pods too, until the JobSet has finished.
	Follow bool
	// Tail is the number of last lines to start from; 0 is all of them.
	Tail int64
	// OnlyNew skips all that has been written so far.
	OnlyNew bool
	// Since, if set, skips lines that are older than that by the server's clock.
	Since time.Duration
	// MaxStreams caps how many running containers are followed at once; the default is
	// DefaultMaxStreams. The others wait their turn, and are read at once when they end.
	MaxStreams int
	// Warn is told of logs that are left out.
	Warn func(string)
}

// DefaultMaxStreams is the default of Options.MaxStreams.
const DefaultMaxStreams = 50

// Line is one line of one container, as the container wrote it.
type Line struct {
	client.LogLine
	Pod, Container string
	// Prefix is short and tells the containers of a JobSet apart: the replicated job, the Job's
	// and the pod's index, and the container if the pod has several.
	Prefix string
}

// Read calls emit for each line, never concurrently. An error from emit ends it.
func Read(ctx context.Context, c *client.Client, target model.Target, opts Options, emit func(Line) error) error {
	if opts.Follow && opts.Previous {
		return errors.New("a previous run cannot be followed")
	}
	seen, err := model.Find(ctx, c, target)
	if err != nil {
		return err
	}
	js := seen.JobSet
	if err := opts.validate(js); err != nil {
		return err
	}
	if opts.Follow {
		return followLogs(ctx, c, js, opts, emit)
	}

	pods, err := client.List(ctx, c, client.Pods, model.Children(js.Namespace, js.Name))
	if err != nil {
		return err
	}
	jobs, err := client.List(ctx, c, client.Jobs, model.Children(js.Namespace, js.Name))
	if err == nil {
		s := model.NewSnapshot(js, jobs, pods)
		s.SetUnfinished(seen.Record)
		pods = s.AllPods()
	} else if !apierrors.IsForbidden(err) {
		return err
	}
	return readLogs(ctx, c, js, opts.runs(pods), opts, emit)
}

func readLogs(ctx context.Context, c *client.Client, js *model.JobSet, runs []run, opts Options, emit func(Line) error) error {
	if opts.Previous {
		runs = slices.DeleteFunc(runs, func(r run) bool { return !r.hasPrevious })
	}
	if len(runs) == 0 {
		return fmt.Errorf("no container of JobSet %q that matches has a log; see `%s`", js.Name, js.Command("why"))
	}
	unread, since := 0, opts.since(c)
	for _, r := range runs {
		var emitErr error
		r.previous = opts.Previous
		err := r.read(ctx, c, client.LogOptions{Tail: opts.Tail, OnlyNew: opts.OnlyNew, Since: since}, func(line Line) error {
			emitErr = emit(line)
			return emitErr
		})
		if emitErr != nil || ctx.Err() != nil || apierrors.IsForbidden(err) {
			return err
		}
		if err != nil {
			unread++
			opts.warn("cannot read the log of %s: %s", r, err)
		}
	}
	if unread > 0 {
		return fmt.Errorf("%d of %s could not be read", unread, text.Count(len(runs), "log"))
	}
	return nil
}

func (o Options) since(c *client.Client) time.Time {
	if o.Since <= 0 {
		return time.Time{}
	}
	return c.Now().Add(-o.Since)
}

func (o Options) warn(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}

// validate catches a filter that could never match. An index may, after a scale.
func (o Options) validate(js *model.JobSet) error {
	if o.ReplicatedJob != "" {
		if _, err := model.ChooseReplicatedJob(js, o.ReplicatedJob); err != nil {
			return err
		}
	}
	var containers []string
	for _, rjob := range js.Spec.ReplicatedJobs {
		if o.ReplicatedJob == "" || o.ReplicatedJob == rjob.Name {
			for _, container := range rjob.Containers() {
				containers = append(containers, container.Name)
			}
		}
	}
	if o.Container != "" && !slices.Contains(containers, o.Container) {
		// A webhook may add containers that the template does not have.
		slices.Sort(containers)
		o.warn("the templates have no container %q, only: %s", o.Container, text.Few(slices.Compact(containers)))
	}
	return nil
}

// run is one start of one container.
type run struct {
	runID
	pod    client.Ref
	prefix string
	// previous is set where a later run has begun, and hasPrevious where an earlier one left a log.
	previous, hasPrevious bool
	ended, failed         bool
}

type runID struct {
	podUID    types.UID
	container string
	restarts  int32
}

func (r run) String() string { return r.pod.Name + "/" + r.container }

// runs returns the latest run of each matching container that has started.
func (o Options) runs(pods []*corev1.Pod) (runs []run) {
	chosen := func(indexes []int32, index int32) bool { return len(indexes) == 0 || slices.Contains(indexes, index) }
	for _, pod := range pods {
		if o.ReplicatedJob != "" && pod.Labels[model.LabelReplicatedJob] != o.ReplicatedJob ||
			!chosen(o.JobIndexes, model.LabelNumber(pod.Labels, model.LabelJobIndex)) ||
			!chosen(o.PodIndexes, model.PodIndex(pod)) {
			continue
		}
		statuses := podfacts.ContainerStatuses(pod)
		for _, status := range statuses {
			hasPrevious := status.LastTerminationState.Terminated != nil
			started := status.State.Running != nil || status.State.Terminated != nil || hasPrevious
			if !started || o.Container != "" && status.Name != o.Container {
				continue
			}
			r := run{
				runID: runID{podUID: pod.UID, container: status.Name, restarts: status.RestartCount},
				pod:   client.RefOf(pod), prefix: logPrefix(pod), hasPrevious: hasPrevious,
				ended: status.State.Running == nil,
			}
			r.failed = r.ended && model.Crash(status) != nil
			if len(statuses) > 1 && o.Container == "" {
				r.prefix += "/" + status.Name
			}
			runs = append(runs, r)
		}
	}
	return runs
}

func logPrefix(pod *corev1.Pod) string {
	job := pod.Labels[model.LabelReplicatedJob] + "-" + pod.Labels[model.LabelJobIndex]
	if index := model.PodIndex(pod); index >= 0 {
		return fmt.Sprintf("%s-%d", job, index)
	}
	const randomSuffix = 5
	return job + "-" + pod.Name[max(len(pod.Name)-randomSuffix, 0):]
}

func (r run) read(ctx context.Context, c *client.Client, opts client.LogOptions, emit func(Line) error) error {
	opts.Container, opts.Previous = r.container, r.previous
	return c.Logs(ctx, r.pod, opts, func(line client.LogLine) error {
		return emit(Line{LogLine: line, Pod: r.pod.Name, Container: r.container, Prefix: r.prefix})
	})
}
