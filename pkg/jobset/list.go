package jobset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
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

// List summarises JobSets with three list requests, however many there are. It includes a JobSet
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
	sets := client.Track(w, model.JobSets, opts.query(), client.TrackOptions[model.JobSet]{OnChange: func(client.Change[model.JobSet]) { stale = true }})
	jobs := client.Track(w, client.Jobs, model.Children(opts.Namespace, opts.Names...),
		client.TrackOptions[batchv1.Job]{Optional: true, OnChange: func(client.Change[batchv1.Job]) { stale = true }})
	records := client.Track(w, client.ConfigMaps, opts.records(),
		client.TrackOptions[corev1.ConfigMap]{Optional: true, OnChange: func(client.Change[corev1.ConfigMap]) { stale = true }})

	var shown map[model.Target]*model.Summary
	return w.Until(ctx, func() (bool, error) {
		if !stale || client.IsTransient(jobs.Err()) || client.IsTransient(records.Err()) {
			return false, nil
		}
		stale = false
		all := inventory{jobSets: sets.Items(), jobs: jobs.Items(), jobsErr: jobs.Err(), records: records.Items(), recordsErr: records.Err()}
		summaries, err := all.summarize(opts)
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

// inventory is everything that a list is made from.
type inventory struct {
	jobSets             []*model.JobSet
	jobs                []*batchv1.Job
	records             []*corev1.ConfigMap
	jobsErr, recordsErr error
}

func (all inventory) summarize(opts ListOptions) ([]*model.Summary, error) {
	var missing diagnosis.Gaps
	jobsErr := missing.Tolerate("jobs", all.jobsErr)
	recordsErr := missing.Tolerate(model.RecordsNoun, all.recordsErr)
	selector, err := labels.Parse(opts.LabelSelector)
	if err := errors.Join(err, jobsErr, recordsErr); err != nil {
		return nil, err
	}

	sets := map[model.Target]*model.JobSet{}
	for _, js := range all.jobSets {
		sets[js.Target()] = js
	}
	records := map[model.Target]*model.Record{}
	for _, saved := range all.records {
		rec, err := model.ParseRecord(saved)
		if err != nil {
			missing.Add(diagnosis.Gap{What: fmt.Sprintf("in namespace %s, %s", saved.Namespace, err)})
			continue
		}
		key := rec.Old.Target()
		if records[key] = rec; sets[key] == nil && selector.Matches(labels.Set(rec.Old.Labels)) {
			sets[key] = rec.Old
		}
	}
	jobs := map[model.Target][]*batchv1.Job{}
	for _, job := range all.jobs {
		key := model.Target{Namespace: job.Namespace, Name: job.Labels[model.LabelName]}
		jobs[key] = append(jobs[key], job)
	}

	summaries := make([]*model.Summary, 0, len(sets))
	for key, js := range sets {
		if len(opts.Names) > 0 && !slices.Contains(opts.Names, key.Name) {
			continue
		}
		s := model.NewSnapshot(js, jobs[key], nil)
		s.JobsUnknown = all.jobsErr != nil
		s.SetUnfinished(records[key])
		summary := s.Summarize()
		summary.Missing = missing
		summaries = append(summaries, summary)
	}
	slices.SortFunc(summaries, func(a, b *model.Summary) int {
		return cmp.Or(cmp.Compare(a.Metadata.Namespace, b.Metadata.Namespace), cmp.Compare(a.Metadata.Name, b.Metadata.Name))
	})
	return summaries, nil
}
