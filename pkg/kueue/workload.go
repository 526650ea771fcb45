package kueue

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// Kueue's API group, and the marks that it reads or leaves on objects.
const (
	Group = "kueue.x-k8s.io"

	LabelQueue         = Group + "/queue-name"
	LabelPriorityClass = Group + "/priority-class"
	LabelJobUID        = Group + "/job-uid"
	LabelPodGroup      = Group + "/pod-group-name"
	LabelPrebuilt      = Group + "/prebuilt-workload-name"
	// AdmissionGate is the scheduling gate with which Kueue holds a pod.
	AdmissionGate = Group + "/admission"
	// ElasticJob is both the annotation of an object that may be resized while it runs, and the
	// scheduling gate that holds its new pods. Kueue does not put that gate on a JobSet.
	ElasticJob = Group + "/elastic-job"
	// AnnotationResizing holds, in RFC 3339, when a Workload was deactivated only to be resized.
	// For a while, that is no reason to stop waiting for it.
	AnnotationResizing = "kubectl-trio.io/resizing-since"
)

// The types of a Workload's conditions.
const (
	ConditionQuotaReserved = "QuotaReserved"
	conditionAdmitted      = "Admitted"
	ConditionEvicted       = "Evicted"
	conditionFinished      = "Finished"
)

// Workload is Kueue's record of one object that wants quota.
type Workload struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              WorkloadSpec   `json:"spec"`
	Status            WorkloadStatus `json:"status"`
}

// WorkloadSpec is what a Workload asks for.
type WorkloadSpec struct {
	Active    *bool    `json:"active,omitempty"`
	QueueName string   `json:"queueName"`
	Priority  int32    `json:"priority"`
	PodSets   []PodSet `json:"podSets"`
}

// PodSet is a number of like pods. A JobSet has one for each replicated job, under its name.
type PodSet struct {
	Name  string `json:"name"`
	Count int32  `json:"count"`
	// MinCount is set if Kueue may admit fewer pods.
	MinCount *int32                 `json:"minCount,omitempty"`
	Template corev1.PodTemplateSpec `json:"template"`
}

// WorkloadStatus is what Kueue has decided.
type WorkloadStatus struct {
	Conditions      []metav1.Condition `json:"conditions"`
	Admission       *Admission         `json:"admission"`
	AdmissionChecks []AdmissionCheck   `json:"admissionChecks"`
	// ResourceRequests is what all pods of each pod set of a pending Workload need, as Kueue counts it.
	ResourceRequests []struct {
		Name      string              `json:"name"`
		Resources corev1.ResourceList `json:"resources"`
	} `json:"resourceRequests"`
	// RequeueState says when an evicted Workload goes back in line.
	RequeueState struct {
		RequeueAt *metav1.Time `json:"requeueAt"`
	} `json:"requeueState"`
	// SchedulingStats outlive a readmission.
	SchedulingStats struct {
		Evictions []struct {
			Reason string `json:"reason"`
			Count  int32  `json:"count"`
		} `json:"evictions"`
	} `json:"schedulingStats"`
}

// Admission is the quota that a Workload holds.
type Admission struct {
	ClusterQueue string       `json:"clusterQueue"`
	PodSets      []Assignment `json:"podSetAssignments"`
}

// Assignment is the quota that one pod set was given.
type Assignment struct {
	Name    string                         `json:"name"`
	Count   int32                          `json:"count"`
	Flavors map[corev1.ResourceName]string `json:"flavors"`
	Usage   corev1.ResourceList            `json:"resourceUsage"`
}

// AdmissionCheck is another controller's answer to a Workload.
type AdmissionCheck struct {
	Name    string `json:"name"`
	State   string `json:"state"`
	Message string `json:"message"`
}

// Active reports whether Kueue may admit the Workload.
func (w *Workload) Active() bool { return ptr.Deref(w.Spec.Active, true) }

// QuotaReserved reports whether the Workload holds quota, which it does until its pods have stopped.
func (w *Workload) QuotaReserved() bool { return w.Holds(ConditionQuotaReserved) && !w.Finished() }

// Admitted reports whether the Workload's pods may run.
func (w *Workload) Admitted() bool {
	return w.Holds(conditionAdmitted) && w.Active() && !w.Holds(ConditionEvicted) && !w.Finished()
}

// Refusal is Kueue's latest word on why the Workload, as it is now, has no quota. It may be empty.
func (w *Workload) Refusal() string {
	c := w.Condition(ConditionQuotaReserved)
	if c.Status != metav1.ConditionFalse || c.ObservedGeneration != 0 && c.ObservedGeneration < w.Generation {
		return ""
	}
	return c.Message
}

// keepsQuota is QuotaReserved for a Workload that is not about to give its quota back.
func (w *Workload) keepsQuota() bool { return w.QuotaReserved() && !w.Holds(ConditionEvicted) }

func (w *Workload) openChecks() []AdmissionCheck {
	return slices.DeleteFunc(slices.Clone(w.Status.AdmissionChecks), func(c AdmissionCheck) bool { return c.State == "Ready" })
}

// Elastic reports whether the Workload's object may be resized while it runs. Kueue copies the
// annotation only if its feature is on, so on the object itself it proves nothing.
func (w *Workload) Elastic() bool { return w.Annotations[ElasticJob] == "true" }

// HasElasticGate reports whether a pod, or those of a template, wait for Kueue to admit their number.
func HasElasticGate(pod *corev1.PodSpec) bool {
	return slices.Contains(pod.SchedulingGates, corev1.PodSchedulingGate{Name: ElasticJob})
}

// PodSet returns the pod set of that name. It is nil if there is none, or no Workload.
func (w *Workload) PodSet(name string) *PodSet {
	if w == nil {
		return nil
	}
	i := slices.IndexFunc(w.Spec.PodSets, func(set PodSet) bool { return set.Name == name })
	if i < 0 {
		return nil
	}
	return &w.Spec.PodSets[i]
}

// Finished reports whether the Workload's object has ended, or another Workload has taken its place.
func (w *Workload) Finished() bool { return w.Holds(conditionFinished) }

// Holds reports whether a condition is true.
func (w *Workload) Holds(condition string) bool {
	return w.Condition(condition).Status == metav1.ConditionTrue
}

// Condition returns the zero value for a condition that the Workload lacks.
func (w *Workload) Condition(condition string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(w.Status.Conditions, condition), metav1.Condition{})
}

// BelongsTo reports whether the Workload stands for the object. A group of pods shares one.
func (w *Workload) BelongsTo(uid types.UID) bool {
	return slices.ContainsFunc(w.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == uid })
}

// owner names what a Workload stands for, as someone in the namespace from would write it.
func (w *Workload) owner(from string) string {
	kind, name := "Workload", w.Name
	if len(w.OwnerReferences) == 1 {
		kind, name = w.OwnerReferences[0].Kind, w.OwnerReferences[0].Name
	}
	if w.Namespace != from {
		name = w.Namespace + "/" + name
	}
	return kind + " " + name
}

// Unfinished drops the finished Workloads, and puts the newest last. An object has one, or two
// while an elastic job grows: the admitted one, and the one that asks for more.
func Unfinished(workloads []*Workload) []*Workload {
	workloads = slices.DeleteFunc(slices.Clone(workloads), (*Workload).Finished)
	waits := func(w *Workload) int {
		if w.QuotaReserved() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(workloads, func(a, b *Workload) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), waits(a)-waits(b))
	})
	return workloads
}

// Current is the newest unfinished Workload, or nil.
func Current(workloads []*Workload) *Workload {
	if unfinished := Unfinished(workloads); len(unfinished) > 0 {
		return unfinished[len(unfinished)-1]
	}
	return nil
}
