package logs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// endedReads caps the reads of containers that have ended. They are brief, so they have places
// of their own, and a failing pod never waits behind streams that may last for hours.
const endedReads = 8

// follower reads each run of each container exactly once.
type follower struct {
	client *client.Client
	opts   Options
	since  time.Time
	wake   func()

	// These belong to the goroutine that watches.
	begun   map[runID]bool
	ownJobs map[types.UID]bool
	// old holds the runs of the first look at the pods, to which alone Tail and OnlyNew apply.
	old                           map[runID]bool
	looked, draining, warnedOfCap bool

	readers sync.WaitGroup
	// mu guards the rest, and serialises emit and Warn.
	mu             sync.Mutex
	emit           func(Line) error
	pods           []*corev1.Pod
	streams, reads int
	lastLine       time.Time
	err            error
}

func followLogs(ctx context.Context, c *client.Client, js *model.JobSet, opts Options, emit func(Line) error) error {
	opts.MaxStreams = cmp.Or(opts.MaxStreams, DefaultMaxStreams)
	f := &follower{client: c, opts: opts, since: opts.since(c), emit: emit, begun: map[runID]bool{}, old: map[runID]bool{},
		ownJobs: map[types.UID]bool{}}
	ctx, stop := context.WithCancel(ctx)
	defer f.readers.Wait()
	defer stop()
	t := follow.Track(ctx, c, []*model.JobSet{js}, follow.Hooks{Job: func(change client.Change[batchv1.Job]) {
		if model.ControllerUID(change.New) == js.UID {
			f.ownJobs[change.New.UID] = true
		}
	}})
	defer t.Stop()
	f.wake = t.Wake

	err := t.Until(ctx, func() (bool, error) {
		if err := t.Pods.Err(); err != nil && !client.IsTransient(err) {
			return false, err
		}
		one := t.All[0]
		if _, err := t.Replacing(ctx, one); err != nil {
			return false, err
		}
		_, err := f.start(ctx, f.own(one.JobSet, t.Pods.Items(), t.Jobs.Err() != nil))
		return one.JobSet.Finished(), err
	})
	if err != nil && !errors.Is(err, follow.ErrDeleted) {
		return err
	}
	return cmp.Or(f.drain(ctx, t), err)
}

// own drops the pods of an earlier JobSet of the same name.
func (f *follower) own(js *model.JobSet, pods []*corev1.Pod, jobsUnknown bool) []*corev1.Pod {
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		uid := pod.Labels[model.LabelUID]
		mine := jobsUnknown || f.ownJobs[model.ControllerUID(pod)] || uid == "" || uid == string(js.UID) ||
			uid == js.Annotations[model.AnnotationReplaces]
		f.ownJobs[model.ControllerUID(pod)] = mine
		return !mine
	})
}

// drain reads what is left once the JobSet is over. Containers that still run are about to be
// stopped, and get a moment for their final output.
func (f *follower) drain(ctx context.Context, t *follow.Tracker) error {
	const finalOutput = 3 * time.Second
	js := t.All[0].JobSet
	// The watch on pods may be behind the one on the JobSet.
	pods, err := client.List(ctx, f.client, client.Pods, model.Children(js.Namespace, js.Name))
	if err != nil {
		return err
	}
	pods = f.own(js, pods, t.Jobs.Err() != nil)
	f.draining = true
	ended := time.Now()
	return t.Until(ctx, func() (bool, error) {
		waiting, err := f.start(ctx, pods)
		f.mu.Lock()
		defer f.mu.Unlock()
		quiet := time.Since(ended) > finalOutput && time.Since(f.lastLine) > time.Second
		return waiting+f.reads == 0 && (f.streams == 0 || quiet), err
	})
}

// start begins to read each run that has a place, and counts those that have none.
func (f *follower) start(ctx context.Context, pods []*corev1.Pod) (waiting int, err error) {
	var runs []run
	for _, r := range f.opts.runs(pods) {
		// A container can crash and start again between two looks.
		missed := r
		missed.restarts, missed.previous, missed.ended, missed.failed = r.restarts-1, true, true, true
		if !f.looked {
			f.begun[missed.runID], f.old[r.runID] = true, true
		} else if r.hasPrevious && !r.ended {
			runs = append(runs, missed)
		}
		runs = append(runs, r)
	}
	f.looked = true
	// Failed ones go first: a restart is about to delete them.
	failed := slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return !r.failed })

	f.mu.Lock()
	defer f.mu.Unlock()
	f.pods = pods
	for _, r := range slices.Concat(failed, runs) {
		if !f.begun[r.runID] && !f.begin(ctx, r) {
			waiting++
		}
	}
	return waiting, f.err
}

// begin needs mu, and reports whether the run had a place.
func (f *follower) begin(ctx context.Context, r run) bool {
	opts := client.LogOptions{Since: f.since, Follow: !f.draining && !r.ended}
	opts.Watched = func() *corev1.Pod { return f.watched(r.podUID) }
	if f.old[r.runID] {
		opts.Tail, opts.OnlyNew = f.opts.Tail, f.opts.OnlyNew
	}
	count, limit := &f.reads, endedReads
	if opts.Follow {
		count, limit = &f.streams, f.opts.MaxStreams
	}
	if *count >= limit {
		if opts.Follow && !f.warnedOfCap {
			f.warnedOfCap = true
			f.opts.warn("following only %s at a time; the others are shown when they end or a place is free",
				text.Count(limit, "container"))
		}
		return false
	}
	*count++
	f.begun[r.runID] = true
	f.readers.Go(func() {
		err := r.read(ctx, f.client, opts, f.deliver)
		f.mu.Lock()
		defer f.mu.Unlock()
		*count--
		switch {
		case err == nil, ctx.Err() != nil, f.err != nil:
		case apierrors.IsForbidden(err):
			f.err = err
		default:
			f.opts.warn("cannot read the log of %s: %s", r, err)
		}
		f.wake()
	})
	return true
}

func (f *follower) deliver(line Line) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		f.err, f.lastLine = f.emit(line), time.Now()
	}
	return f.err
}

func (f *follower) watched(uid types.UID) *corev1.Pod {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.pods, func(pod *corev1.Pod) bool { return pod.UID == uid }); i >= 0 {
		return f.pods[i]
	}
	return nil
}
