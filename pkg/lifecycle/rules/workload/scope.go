package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// isRevision reports a ReplicaSet that a Deployment speaks for.
func isRevision(obj evidence.Object) bool {
	_, isSet := obj.(*appsv1.ReplicaSet)
	return isSet && evidence.Controller(obj).Kind == evidence.DeploymentKind
}

// isTimer reports the Job by whose deadline kubectl khjob ends a run on Kuberhealthy v3. It never
// has a pod, and fails by design.
func isTimer(obj evidence.Object) bool {
	job, isJob := obj.(*batchv1.Job)
	return isJob && job.Labels["kubectl-trio.io/expires"] != "" && ptr.Deref(job.Spec.Parallelism, 1) == 0
}

// InScope returns the test of whether an object is a workload whose pods a query would select, if
// it had any.
func InScope(query client.Query) func(evidence.Object) bool {
	selector, err := labels.Parse(query.LabelSelector)
	return func(obj evidence.Object) bool {
		template := templateOf(obj)
		if err != nil || template == nil || isRevision(obj) || query.Namespace != "" && obj.GetNamespace() != query.Namespace {
			return false
		}
		return !isTimer(obj) && selector.Matches(labels.Set(template.Labels))
	}
}

func templateOf(obj evidence.Object) *corev1.PodTemplateSpec {
	rollout, _ := RolloutOf(obj)
	return rollout.Template
}

// Settled reports a workload whose own status leaves nothing to wait for or to explain.
func Settled(obj evidence.Object) bool {
	rollout, isWorkload := RolloutOf(obj)
	return isWorkload && JobFailure(obj) == nil && (JobComplete(obj) || rollout.Complete() || rollout.Idle())
}

// Superseded reports a Job whose failures no longer matter: it completed after all, or a later run
// of its CronJob did.
func Superseded(s *evidence.Store, obj evidence.Object) bool {
	job, ok := obj.(*batchv1.Job)
	if !ok || job == nil {
		return false
	}
	cron := evidence.Controller(job)
	if cron.Kind != evidence.CronJobKind || JobFailure(job) == nil {
		return JobComplete(job)
	}
	runs := evidence.Select[*batchv1.Job](s, evidence.Query{Kind: evidence.JobKind, Namespace: job.Namespace})
	return slices.ContainsFunc(runs, func(run *batchv1.Job) bool {
		return evidence.Controller(run) == cron && JobComplete(run) && job.CreationTimestamp.Before(&run.CreationTimestamp)
	})
}

// Of returns the workload that a pod belongs to, or nil if the store has none.
func Of(s *evidence.Store, pod *corev1.Pod) evidence.Object {
	for _, key := range s.Owners(pod) {
		if obj := s.Object(key); obj != nil && slices.Contains(Kinds, key.Kind) && !isRevision(obj) {
			return obj
		}
	}
	return nil
}
