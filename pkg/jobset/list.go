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
	query := client.Query{Namespace: o.Namespace, LabelSelector: o.LabelSelector}
	if len(o.Names) == 1 {
		query.Name = o.Names[0]
	}
	return query
}

func (o ListOptions) records() client.Query {
	return client.Query{Namespace: o.Namespace, LabelSelector: labelRecord}
}

// List summarises JobSets with three list requests, however many there are. It includes a JobSet
// that exists only as the saved copy of an unfinished replacement.
func List(ctx context.Context, c *client.Client, opts ListOptions) ([]*Summary, error) {
	var (
		all inventory
		err error
	)
	if all.jobSets, err = client.List(ctx, c, jobSets, opts.query()); err != nil {
		return nil, err
	}
	all.jobsErr = client.Each(ctx, c, client.Jobs, children(opts.Namespace, opts.Names...), func(job *batchv1.Job) error {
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

func checkAllFound(names []string, summaries []*Summary) error {
	for _, name := range names {
		if !slices.ContainsFunc(summaries, func(s *Summary) bool { return s.Metadata.Name == name }) {
			return apierrors.NewNotFound(jobSetResource.GroupResource(), name)
		}
	}
	return nil
}

// Watch calls changed with what List would give, and again whenever that may have changed, until
// ctx ends or changed fails. A JobSet that goes is included once more, in StateDeleted.
func Watch(ctx context.Context, c *client.Client, opts ListOptions, changed func([]*Summary) error) error {
	w := client.NewWatcher(ctx, c)
	defer w.Stop()
	stale := true
	sets := client.Track(w, jobSets, opts.query(), client.TrackOptions[object]{OnChange: func(client.Change[object]) { stale = true }})
	jobs := client.Track(w, client.Jobs, children(opts.Namespace, opts.Names...),
		client.TrackOptions[batchv1.Job]{Optional: true, OnChange: func(client.Change[batchv1.Job]) { stale = true }})
	records := client.Track(w, client.ConfigMaps, opts.records(),
		client.TrackOptions[corev1.ConfigMap]{Optional: true, OnChange: func(client.Change[corev1.ConfigMap]) { stale = true }})

	var shown map[Target]*Summary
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
		shown = map[Target]*Summary{}
		for _, summary := range summaries {
			key := Target{Namespace: summary.Metadata.Namespace, Name: summary.Metadata.Name}
			shown[key] = summary
			delete(gone, key)
		}
		for _, last := range gone {
			deleted := *last
			deleted.State = StateDeleted
			summaries = append(summaries, &deleted)
		}
		return false, changed(summaries)
	})
}

// inventory is everything that a list is made from.
type inventory struct {
	jobSets             []*object
	jobs                []*batchv1.Job
	records             []*corev1.ConfigMap
	jobsErr, recordsErr error
}

func (all inventory) summarize(opts ListOptions) ([]*Summary, error) {
	var missing diagnosis.Gaps
	jobsErr := missing.Tolerate("jobs", all.jobsErr)
	recordsErr := missing.Tolerate(recordsNoun, all.recordsErr)
	selector, err := labels.Parse(opts.LabelSelector)
	if err := errors.Join(err, jobsErr, recordsErr); err != nil {
		return nil, err
	}

	sets := map[Target]*object{}
	for _, js := range all.jobSets {
		sets[js.target()] = js
	}
	records := map[Target]*record{}
	for _, saved := range all.records {
		rec, err := parseRecord(saved)
		if err != nil {
			missing.Add(diagnosis.Gap{What: fmt.Sprintf("in namespace %s, %s", saved.Namespace, err)})
			continue
		}
		key := rec.old.target()
		if records[key] = rec; sets[key] == nil && selector.Matches(labels.Set(rec.old.Labels)) {
			sets[key] = rec.old
		}
	}
	jobs := map[Target][]*batchv1.Job{}
	for _, job := range all.jobs {
		key := Target{Namespace: job.Namespace, Name: job.Labels[labelName]}
		jobs[key] = append(jobs[key], job)
	}

	summaries := make([]*Summary, 0, len(sets))
	for key, js := range sets {
		if len(opts.Names) > 0 && !slices.Contains(opts.Names, key.Name) {
			continue
		}
		s := newSnapshot(js, jobs[key], nil)
		s.jobsUnknown = all.jobsErr != nil
		s.setUnfinished(records[key])
		summary := s.summarize()
		summary.Missing = missing
		summaries = append(summaries, summary)
	}
	slices.SortFunc(summaries, func(a, b *Summary) int {
		return cmp.Or(cmp.Compare(a.Metadata.Namespace, b.Metadata.Namespace), cmp.Compare(a.Metadata.Name, b.Metadata.Name))
	})
	return summaries, nil
}
