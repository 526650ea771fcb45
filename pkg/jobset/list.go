package jobset

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// ListOptions choose JobSets.
type ListOptions struct {
	// Namespace is empty for all namespaces.
	Namespace     string
	LabelSelector string
	// Names narrows the choice. Each must exist.
	Names []string
}

func (o ListOptions) query() client.Query {
	query := model.Named(o.Namespace, o.Names...)
	query.LabelSelector = o.LabelSelector
	return query
}

func (o ListOptions) records() client.Query {
	return client.Query{Namespace: o.Namespace, LabelSelector: model.LabelRecord}
}

var podNames = client.As[metav1.PartialObjectMetadata](client.Pods)

func (o ListOptions) runningPods() client.Query {
	query := model.Children(o.Namespace, o.Names...)
	query.FieldSelector = "status.phase=" + string(corev1.PodRunning)
	return query
}

// List summarises JobSets with at most five list requests, however many there are. It includes a JobSet
// that exists only as the saved copy of an unfinished replacement.
func List(ctx context.Context, c *client.Client, opts ListOptions) ([]*model.Summary, error) {
	var (
		all inventory
		err error
	)
	if all.jobSets, err = client.List(ctx, c, model.JobSets, opts.query()); err != nil {
		return nil, err
	}
	all.jobsErr = client.Each(ctx, c, client.Jobs, model.Children(opts.Namespace, opts.Names...), func(job *batchv1.Job) error {
		// Pod templates are most of a Job, and no part of a summary.
		job.ManagedFields, job.Annotations, job.Spec.Template = nil, nil, corev1.PodTemplateSpec{}
		all.jobs = append(all.jobs, job)
		return nil
	})
	all.records, all.recordsErr = client.List(ctx, c, client.ConfigMaps, opts.records())
	if all.anySuspended() {
		all.workloads, all.workloadsErr = kueue.List(ctx, c, kueue.Workloads, client.Query{Namespace: opts.Namespace})
	}
	if all.anyUnready() {
		// Without them, such a JobSet is only called Pending.
		all.running, _ = client.List(ctx, c, podNames, opts.runningPods())
	}
	all.now = c.Now()
	summaries, err := all.summarize(opts)
	if err != nil {
		return nil, err
	}
	return summaries, checkAllFound(opts.Names, summaries)
}

func checkAllFound(names []string, summaries []*model.Summary) error {
	for _, name := range names {
		if !slices.ContainsFunc(summaries, func(s *model.Summary) bool { return s.Metadata.Name == name }) {
			return apierrors.NewNotFound(model.Resource.GroupResource(), name)
		}
	}
	return nil
}

// Watch calls changed with what List would give, and again whenever that may have changed, until
// ctx ends or changed fails. A JobSet that goes is included once more, in StateDeleted.
func Watch(ctx context.Context, c *client.Client, opts ListOptions, changed func([]*model.Summary) error) error {
	w := client.NewWatcher(ctx, c)
	defer w.Stop()
	stale := true
	sets := client.Track(w, model.JobSets, opts.query(),
		client.TrackOptions[model.JobSet]{OnChange: mark[model.JobSet](&stale)})
	jobs := trackOptional(w, client.Jobs, model.Children(opts.Namespace, opts.Names...), &stale)
	records := trackOptional(w, client.ConfigMaps, opts.records(), &stale)
	running := trackOptional(w, podNames, opts.runningPods(), &stale)
	workloads := trackOptional(w, kueue.Workloads, client.Query{Namespace: opts.Namespace}, &stale)
	triedOlder := false

	var shown map[model.Target]*model.Summary
	return w.Until(ctx, func() (bool, error) {
		if client.IsNotInstalled(workloads.Err()) && !triedOlder {
			workloads = trackOptional(w, kueue.Older(kueue.Workloads), client.Query{Namespace: opts.Namespace}, &stale)
			triedOlder = true
			return false, nil
		}
		if !stale || client.IsTransient(jobs.Err()) || client.IsTransient(records.Err()) {
			return false, nil
		}
		stale = false
		summaries, err := inventory{
			now: c.Now(), jobSets: sets.Items(), running: running.Items(),
			jobs: jobs.Items(), jobsErr: jobs.Err(), records: records.Items(), recordsErr: records.Err(),
			workloads: workloads.Items(), workloadsErr: workloads.Err(),
		}.summarize(opts)
		if err == nil && shown == nil {
			err = checkAllFound(opts.Names, summaries)
		}
		if err != nil {
			return false, err
		}
		gone := shown
		shown = map[model.Target]*model.Summary{}
		for _, summary := range summaries {
			key := model.Target{Namespace: summary.Metadata.Namespace, Name: summary.Metadata.Name}
			shown[key] = summary
			delete(gone, key)
		}
		for _, last := range gone {
			deleted := *last
			deleted.State = model.StateDeleted
			summaries = append(summaries, &deleted)
		}
		return false, changed(summaries)
	})
}

func mark[T any](stale *bool) func(client.Change[T]) { return func(client.Change[T]) { *stale = true } }

func trackOptional[T any](w *client.Watcher, kind client.Kind[T], query client.Query, stale *bool) *client.Store[T] {
	return client.Track(w, kind, query, client.TrackOptions[T]{Optional: true, OnChange: mark[T](stale)})
}
