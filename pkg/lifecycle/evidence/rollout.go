package evidence

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// WorkloadKinds are the built-in kinds that make pods.
var WorkloadKinds = []schema.GroupKind{
	DeploymentKind, StatefulSetKind, DaemonSetKind, ReplicaSetKind, JobKind,
}

// RevisionAnnotation numbers the ReplicaSets of a Deployment.
const RevisionAnnotation = "deployment.kubernetes.io/revision"

// Rollout is what the [WorkloadKinds] have in common, read from a workload's spec and status.
type Rollout struct {
	// Pods selects the workload's pods, and perhaps others.
	Pods     Query
	Template *corev1.PodTemplateSpec
	// Available counts the pods that have been ready for MinReadySeconds.
	Wanted, Ready, Available, MinReadySeconds int32
	// Outdated counts the pods that have yet to be replaced by ones of the current template.
	Outdated int32
	// Kept counts the pods that a partition leaves on the old template while others get the new one.
	Kept int32
	// HeldBy names the setting that keeps the controller from replacing any pod.
	HeldBy string
	// Unobserved is set until the controller has seen the current spec.
	Unobserved bool
	Suspended  bool
}

// Complete is never true where "kubectl rollout status" would go on waiting.
func (r Rollout) Complete() bool {
	return !r.Unobserved && r.Wanted > 0 && min(r.Ready, r.Available) >= r.Wanted && r.Outdated <= 0
}

// Idle reports a workload that is meant to have no pods.
func (r Rollout) Idle() bool { return !r.Unobserved && r.Wanted == 0 }

func (r Rollout) String() string {
	state := fmt.Sprintf("%d of %s ready", r.Ready, text.Count(r.Wanted, "pod"))
	if r.Available < min(r.Ready, r.Wanted) {
		state += fmt.Sprintf(", %d of them for the minReadySeconds of %d", r.Available, r.MinReadySeconds)
	}
	if r.Outdated > 0 {
		state += fmt.Sprintf(", %d not yet updated", r.Outdated)
	}
	if r.Kept > 0 {
		state += fmt.Sprintf(", %d kept on the old revision by its partition", r.Kept)
	}
	return state
}

// RolloutOf returns false for an object that is not of one of the [WorkloadKinds].
func RolloutOf(obj Object) (Rollout, bool) {
	var r Rollout
	var selector *metav1.LabelSelector
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		selector, r = obj.Spec.Selector, Rollout{
			Template: &obj.Spec.Template, Wanted: ptr.Deref(obj.Spec.Replicas, 1), Ready: obj.Status.ReadyReplicas,
			Available: obj.Status.AvailableReplicas, MinReadySeconds: obj.Spec.MinReadySeconds,
			Outdated:   obj.Status.Replicas - obj.Status.UpdatedReplicas,
			Unobserved: obj.Status.ObservedGeneration < obj.Generation, Suspended: obj.Spec.Paused,
		}
	case *appsv1.ReplicaSet:
		selector, r = obj.Spec.Selector, Rollout{
			Template: &obj.Spec.Template, Wanted: ptr.Deref(obj.Spec.Replicas, 1), Ready: obj.Status.ReadyReplicas,
			Available: obj.Status.AvailableReplicas, MinReadySeconds: obj.Spec.MinReadySeconds,
			Unobserved: obj.Status.ObservedGeneration < obj.Generation,
		}
	case *appsv1.StatefulSet:
		selector, r = obj.Spec.Selector, statefulRollout(obj)
	case *appsv1.DaemonSet:
		selector, r = obj.Spec.Selector, Rollout{
			Template: &obj.Spec.Template, Wanted: obj.Status.DesiredNumberScheduled, Ready: obj.Status.NumberReady,
			Available: obj.Status.NumberAvailable, MinReadySeconds: obj.Spec.MinReadySeconds,
			Outdated:   obj.Status.CurrentNumberScheduled - obj.Status.UpdatedNumberScheduled,
			Unobserved: obj.Status.ObservedGeneration < obj.Generation,
		}
		if obj.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
			r.HeldBy = HeldByOnDelete
		}
	case *batchv1.Job:
		selector, r = obj.Spec.Selector, jobRollout(obj)
	default:
		return Rollout{}, false
	}
	if r.MinReadySeconds == 0 {
		r.Available = r.Ready
	}
	r.Pods = Query{Kind: PodKind, Namespace: obj.GetNamespace(), Owner: obj.GetName()}
	if parsed, err := metav1.LabelSelectorAsSelector(selector); err == nil {
		r.Pods.Labels = parsed.String()
	}
	return r, true
}

// HeldByOnDelete is a value of [Rollout.HeldBy].
const HeldByOnDelete = "update strategy OnDelete"

func statefulRollout(set *appsv1.StatefulSet) Rollout {
	r := Rollout{
		Template: &set.Spec.Template, Wanted: ptr.Deref(set.Spec.Replicas, 1), Ready: set.Status.ReadyReplicas,
		Available: set.Status.AvailableReplicas, MinReadySeconds: set.Spec.MinReadySeconds,
		Unobserved: set.Status.ObservedGeneration < set.Generation,
	}
	// The revisions do not tell: the current and the update revision are equal while a rollout is being undone.
	r.Outdated = min(r.Wanted, set.Status.Replicas) - set.Status.UpdatedReplicas
	switch partition := PartitionOf(set); {
	case set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		r.HeldBy = HeldByOnDelete
	case partition >= r.Wanted:
		r.HeldBy = fmt.Sprintf("partition %d", partition)
	default:
		r.Kept = max(min(r.Outdated, partition), 0)
		r.Outdated -= r.Kept
	}
	return r
}

// PartitionOf is the ordinal below which pods keep their revision.
func PartitionOf(set *appsv1.StatefulSet) int32 {
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		return ptr.Deref(rolling.Partition, 0)
	}
	return 0
}

func jobRollout(job *batchv1.Job) Rollout {
	r := Rollout{
		Template: &job.Spec.Template, Wanted: ptr.Deref(job.Spec.Parallelism, 1), Ready: ptr.Deref(job.Status.Ready, 0),
		Suspended: ptr.Deref(job.Spec.Suspend, false),
	}
	switch {
	case job.Spec.Completions != nil:
		r.Wanted = max(min(r.Wanted, *job.Spec.Completions-job.Status.Succeeded), 0)
	case job.Status.Succeeded > 0:
		r.Wanted = job.Status.Active // the first success ends a work queue: no more pods are made
	}
	return r
}

// UpToDate reports whether a pod of the workload has its current template, as far as the store shows.
func UpToDate(s *Store, owner Object, pod *corev1.Pod) bool {
	switch owner := owner.(type) {
	case *appsv1.Deployment:
		set := s.Object(Controller(pod))
		// A Deployment that is paused gets no ReplicaSet for its new template.
		if set == nil || owner.Spec.Paused && owner.Status.UpdatedReplicas == 0 {
			return owner.Status.UpdatedReplicas >= owner.Status.Replicas
		}
		return set.GetAnnotations()[RevisionAnnotation] == owner.Annotations[RevisionAnnotation]
	case *appsv1.StatefulSet:
		return pod.Labels[appsv1.StatefulSetRevisionLabel] == owner.Status.UpdateRevision
	case *appsv1.DaemonSet:
		// After a rollback the pods that were never replaced are current again, with their old label.
		return pod.Labels["pod-template-generation"] == owner.Annotations[appsv1.DeprecatedTemplateGeneration] ||
			owner.Status.UpdatedNumberScheduled >= owner.Status.CurrentNumberScheduled
	}
	return true
}

// jobCondition returns the first of the conditions that is true, or nil. obj may be anything, or nil.
func jobCondition(obj Object, kinds ...batchv1.JobConditionType) *batchv1.JobCondition {
	job, _ := obj.(*batchv1.Job)
	if job == nil {
		return nil
	}
	for i, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && slices.Contains(kinds, c.Type) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// JobFailure returns the condition of a Job that has failed, and nil for anything else.
func JobFailure(obj Object) *batchv1.JobCondition {
	return jobCondition(obj, batchv1.JobFailed, batchv1.JobFailureTarget)
}

// JobComplete reports whether obj is a Job that has completed.
func JobComplete(obj Object) bool { return jobCondition(obj, batchv1.JobComplete) != nil }

// JobFinished reports whether obj is a Job that has completed or failed.
func JobFinished(obj Object) bool { return JobComplete(obj) || JobFailure(obj) != nil }
