package evidence

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// IsRevision reports a ReplicaSet that a Deployment speaks for.
func IsRevision(obj Object) bool {
	_, isSet := obj.(*appsv1.ReplicaSet)
	return isSet && Controller(obj).Kind == DeploymentKind
}

// isTimer reports the Job by whose deadline kubectl khjob ends a run on Kuberhealthy v3. It never
// has a pod, and fails by design.
func isTimer(obj Object) bool {
	job, isJob := obj.(*batchv1.Job)
	return isJob && job.Labels["kubectl-trio.io/expires"] != "" && ptr.Deref(job.Spec.Parallelism, 1) == 0
}

// InScope returns the test of whether an object is a workload whose pods a query would select, if
// it had any.
func InScope(query client.Query) func(Object) bool {
	selector, err := labels.Parse(query.LabelSelector)
	return func(obj Object) bool {
		rollout, isWorkload := RolloutOf(obj)
		if err != nil || !isWorkload || IsRevision(obj) || isTimer(obj) {
			return false
		}
		inNamespace := query.Namespace == "" || obj.GetNamespace() == query.Namespace
		return inNamespace && selector.Matches(labels.Set(rollout.Template.Labels))
	}
}

// Settled reports a workload whose own status leaves nothing to wait for or to explain.
func Settled(obj Object) bool {
	rollout, isWorkload := RolloutOf(obj)
	return isWorkload && JobFailure(obj) == nil && (JobComplete(obj) || rollout.Complete() || rollout.Idle())
}

// Superseded reports a Job whose failures no longer matter: it completed after all, or a later run
// of its CronJob did.
func Superseded(s *Store, obj Object) bool {
	job, ok := obj.(*batchv1.Job)
	if !ok || job == nil {
		return false
	}
	cron := Controller(job)
	if cron.Kind != CronJobKind || JobFailure(job) == nil {
		return JobComplete(job)
	}
	runs := Select[*batchv1.Job](s, Query{Kind: JobKind, Namespace: job.Namespace})
	return slices.ContainsFunc(runs, func(run *batchv1.Job) bool {
		return Controller(run) == cron && JobComplete(run) && job.CreationTimestamp.Before(&run.CreationTimestamp)
	})
}

// WorkloadOf returns the workload that a pod belongs to, or nil if the store has none.
func WorkloadOf(s *Store, pod *corev1.Pod) Object {
	for _, key := range s.Owners(pod) {
		if obj := s.Object(key); obj != nil && slices.Contains(WorkloadKinds, key.Kind) && !IsRevision(obj) {
			return obj
		}
	}
	return nil
}
