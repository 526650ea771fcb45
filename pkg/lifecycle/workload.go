package lifecycle

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// WorkloadKind is a kind of object that stands for pods.
type WorkloadKind string

// The kinds of workload.
const (
	Deployment  WorkloadKind = "Deployment"
	ReplicaSet  WorkloadKind = "ReplicaSet"
	StatefulSet WorkloadKind = "StatefulSet"
	DaemonSet   WorkloadKind = "DaemonSet"
	Job         WorkloadKind = "Job"
	// Reservation is Koordinator's. It has no namespace, and can be diagnosed but not waited for.
	Reservation WorkloadKind = "Reservation"
)

// Workload names a workload.
type Workload struct {
	Kind            WorkloadKind
	Namespace, Name string
}

// String is the form that kubectl accepts, such as "deployment/web".
func (w Workload) String() string { return strings.ToLower(string(w.Kind)) + "/" + w.Name }

func (w Workload) in(s *Snapshot) object {
	if w.Kind == Reservation {
		w.Namespace = ""
	}
	return lookup[object](s, string(w.Kind), w.Namespace, w.Name)
}

// Object returns a workload's object, or nil if the snapshot lacks it.
func (s *Snapshot) Object(w Workload) runtime.Object { return w.in(s) }

// Workloads returns the workloads in the snapshot that no other workload controls.
func (s *Snapshot) Workloads() []Workload {
	var out []Workload
	for _, kind := range []WorkloadKind{Deployment, ReplicaSet, StatefulSet, DaemonSet, Job, Reservation} {
		for _, obj := range all[object](s, string(kind)) {
			if ref := metav1.GetControllerOfNoCopy(obj); ref == nil || ref.Kind != string(Deployment) {
				out = append(out, Workload{kind, obj.GetNamespace(), obj.GetName()})
			}
		}
	}
	return out
}

// PodsOf returns the snapshot's pods that belong to a workload, which need not be in the snapshot.
func (s *Snapshot) PodsOf(w Workload) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, pod := range s.pods {
		if w.owns(pod, s) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, comparePods)
	return pods
}

// owns goes by UID where it can, so that the pods of an earlier namesake do not count.
func (w Workload) owns(pod *corev1.Pod, s *Snapshot) bool {
	ref := metav1.GetControllerOfNoCopy(pod)
	if ref == nil || pod.Namespace != w.Namespace {
		return false
	}
	if w.Kind == Deployment && ref.Kind == string(ReplicaSet) {
		set := lookup[*appsv1.ReplicaSet](s, ref.Kind, pod.Namespace, ref.Name)
		if set == nil {
			return ownerOf(pod, s) == "Deployment/"+w.Name
		}
		ref = metav1.GetControllerOfNoCopy(set)
	}
	return w.is(ref, s)
}

func (w Workload) is(ref *metav1.OwnerReference, s *Snapshot) bool {
	obj := w.in(s)
	return ref != nil && ref.Kind == string(w.Kind) && ref.Name == w.Name && (obj == nil || obj.GetUID() == ref.UID)
}

// rollout is what the kinds of workload have in common.
type rollout struct {
	selector      *metav1.LabelSelector
	wanted, ready int32
	// outdated counts the pods that still have to be replaced by ones of the current template.
	outdated int32
	// unobserved is set until the controller has seen the current spec.
	unobserved bool
	suspended  bool
	// current reports whether a pod has the current template.
	current func(*corev1.Pod) bool
}

func (r rollout) complete() bool {
	return !r.unobserved && r.wanted > 0 && r.ready >= r.wanted && r.outdated <= 0
}

func (r rollout) String() string {
	state := fmt.Sprintf("%d of %s ready", r.ready, text.Count(r.wanted, "pod"))
	if r.outdated > 0 {
		state += fmt.Sprintf(", %d not yet updated", r.outdated)
	}
	return state
}

func (w Workload) rollout(s *Snapshot) rollout {
	r := rollout{current: func(*corev1.Pod) bool { return true }}
	switch obj := w.in(s).(type) {
	case *appsv1.Deployment:
		const revision = "deployment.kubernetes.io/revision"
		r.selector, r.wanted, r.ready = obj.Spec.Selector, ptr.Deref(obj.Spec.Replicas, 1), obj.Status.ReadyReplicas
		r.unobserved, r.suspended = obj.Status.ObservedGeneration < obj.Generation, obj.Spec.Paused
		r.outdated = obj.Status.Replicas - obj.Status.UpdatedReplicas
		r.current = func(pod *corev1.Pod) bool {
			set := lookup[*appsv1.ReplicaSet](s, string(ReplicaSet), pod.Namespace, metav1.GetControllerOfNoCopy(pod).Name)
			return set == nil || set.Annotations[revision] == obj.Annotations[revision]
		}
	case *appsv1.ReplicaSet:
		r.selector, r.wanted, r.ready = obj.Spec.Selector, ptr.Deref(obj.Spec.Replicas, 1), obj.Status.ReadyReplicas
		r.unobserved = obj.Status.ObservedGeneration < obj.Generation
	case *appsv1.StatefulSet:
		r.selector, r.wanted, r.ready = obj.Spec.Selector, ptr.Deref(obj.Spec.Replicas, 1), obj.Status.ReadyReplicas
		r.unobserved = obj.Status.ObservedGeneration < obj.Generation
		if strategy := obj.Spec.UpdateStrategy; strategy.Type != appsv1.OnDeleteStatefulSetStrategyType {
			partition := ptr.Deref(ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
			// The current and the update revision are equal while a rollout is being undone.
			r.outdated = min(r.wanted, obj.Status.Replicas) - partition - obj.Status.UpdatedReplicas
			r.current = func(pod *corev1.Pod) bool {
				return obj.Status.UpdateRevision == obj.Status.CurrentRevision || pod.Labels[appsv1.StatefulSetRevisionLabel] == obj.Status.UpdateRevision
			}
		}
	case *appsv1.DaemonSet:
		r.selector, r.wanted, r.ready = obj.Spec.Selector, obj.Status.DesiredNumberScheduled, obj.Status.NumberReady
		r.unobserved = obj.Status.ObservedGeneration < obj.Generation
		if obj.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
			r.outdated = obj.Status.CurrentNumberScheduled - obj.Status.UpdatedNumberScheduled
			r.current = func(pod *corev1.Pod) bool {
				return pod.Labels["pod-template-generation"] == obj.Annotations[appsv1.DeprecatedTemplateGeneration]
			}
		}
	case *batchv1.Job:
		r.selector, r.wanted, r.ready = obj.Spec.Selector, ptr.Deref(obj.Spec.Parallelism, 1), ptr.Deref(obj.Status.Ready, 0)
		if obj.Spec.Completions != nil {
			r.wanted = max(min(r.wanted, *obj.Spec.Completions-obj.Status.Succeeded), 0)
		}
		r.suspended = ptr.Deref(obj.Spec.Suspend, false)
	}
	return r
}

// jobCondition returns the first of the conditions that is true, or nil. The Job may be nil.
func jobCondition(job *batchv1.Job, kinds ...batchv1.JobConditionType) *batchv1.JobCondition {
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

func jobFailure(job *batchv1.Job) *batchv1.JobCondition {
	return jobCondition(job, batchv1.JobFailed, batchv1.JobFailureTarget)
}

func jobComplete(job *batchv1.Job) bool { return jobCondition(job, batchv1.JobComplete) != nil }
