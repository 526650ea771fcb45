package jobset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// inventory is everything that a list is made from.
type inventory struct {
	now                 time.Time
	jobSets             []*model.JobSet
	jobs                []*batchv1.Job
	records             []*corev1.ConfigMap
	jobsErr, recordsErr error
	// workloads are read only if a JobSet is suspended, and running only if one seems to have no pods up.
	workloads    []*kueue.Workload
	workloadsErr error
	running      []*metav1.PartialObjectMetadata
}

func (all inventory) anySuspended() bool {
	return slices.ContainsFunc(all.jobSets, func(js *model.JobSet) bool { return js.Spec.Suspend && !js.Finished() })
}

// anyUnready reports whether a Job has pods and none is ready. They may be starting, or have run
// and lost their node.
func (all inventory) anyUnready() bool {
	return slices.ContainsFunc(all.jobs, func(job *batchv1.Job) bool {
		return job.Status.Active+ptr.Deref(job.Status.Terminating, 0) > 0 && ptr.Deref(job.Status.Ready, 0) == 0
	})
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
		records[key] = rec
		if sets[key] == nil && selector.Matches(labels.Set(rec.Old.Labels)) {
			sets[key] = rec.Old
		}
	}
	var running []*corev1.Pod
	for _, pod := range all.running {
		running = append(running, &corev1.Pod{ObjectMeta: pod.ObjectMeta, Status: corev1.PodStatus{Phase: corev1.PodRunning}})
	}
	jobs, pods := model.ByJobSet(all.jobs), model.ByJobSet(running)
	workloads := map[types.UID][]*kueue.Workload{}
	for _, w := range all.workloads {
		for _, owner := range w.OwnerReferences {
			workloads[owner.UID] = append(workloads[owner.UID], w)
		}
	}
	queueStateOf := func(obj metav1.Object) *kueue.State {
		return &kueue.State{Object: obj, Workloads: workloads[obj.GetUID()], WorkloadsKnown: all.workloadsErr == nil}
	}

	summaries := make([]*model.Summary, 0, len(sets))
	for key, js := range sets {
		if len(opts.Names) > 0 && !slices.Contains(opts.Names, key.Name) {
			continue
		}
		s := model.NewSnapshot(js, jobs[key], pods[key])
		s.JobsUnknown = all.jobsErr != nil
		if js.Spec.Suspend {
			s.Queue = js.QueueState(queueStateOf)
		}
		s.SetUnfinished(records[key])
		summary := s.Summarize()
		summary.ExplainQueue(s, all.now)
		summary.Missing = missing
		if s.Queued() && all.workloadsErr != nil && !client.IsNotInstalled(all.workloadsErr) {
			summary.Missing.Note("workloads", all.workloadsErr)
		}
		summaries = append(summaries, summary)
	}
	slices.SortFunc(summaries, func(a, b *model.Summary) int {
		return cmp.Or(cmp.Compare(a.Metadata.Namespace, b.Metadata.Namespace), cmp.Compare(a.Metadata.Name, b.Metadata.Name))
	})
	return summaries, nil
}
