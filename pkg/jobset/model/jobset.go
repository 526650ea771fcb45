package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

var (
	Resource = schema.GroupVersionResource{Group: "jobset.x-k8s.io", Version: "v1alpha2", Resource: "jobsets"}
	Kind     = Resource.GroupVersion().WithKind("JobSet")
)

// Labels and annotations of the JobSet controller and of this package.
const (
	LabelName          = "jobset.sigs.k8s.io/jobset-name"
	LabelUID           = "jobset.sigs.k8s.io/jobset-uid"
	LabelReplicatedJob = "jobset.sigs.k8s.io/replicatedjob-name"
	LabelJobIndex      = "jobset.sigs.k8s.io/job-index"
	LabelAttempt       = "jobset.sigs.k8s.io/restart-attempt"
	LabelJobAttempt    = "jobset.sigs.k8s.io/job-restart-attempt"

	AnnotationExclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology"
	// AnnotationReplaces holds the UID of the JobSet that this one took over from.
	AnnotationReplaces = "kubectl-trio.io/replaces"

	builtInController = "jobset.sigs.k8s.io/jobset-controller"
	multiKueue        = "kueue.x-k8s.io/multikueue"
)

// JobSet is the part of a JobSet that this package reads. Writes start from Raw, so that
// fields unknown here survive.
type JobSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status"`

	// Raw is set only by Get and Decode. The converter cannot skip an unexported field.
	Raw *unstructured.Unstructured `json:"-"`
}

// Spec is what a JobSet asks for. It has every field of v0.12, for a check without a cluster.
type Spec struct {
	ReplicatedJobs []ReplicatedJob `json:"replicatedJobs"`
	Suspend        bool            `json:"suspend"`
	ManagedBy      string          `json:"managedBy"`
	Network        Network         `json:"network"`
	Coordinator    *Coordinator    `json:"coordinator"`
	SuccessPolicy  SuccessPolicy   `json:"successPolicy"`
	FailurePolicy  *FailurePolicy  `json:"failurePolicy"`
	StartupPolicy  StartupPolicy   `json:"startupPolicy"`
	ClaimPolicies  []ClaimPolicy   `json:"volumeClaimPolicies"`
	TTL            int32           `json:"ttlSecondsAfterFinished"`
}

// ReplicatedJob is a number of Jobs from one template.
type ReplicatedJob struct {
	Name      string                  `json:"name"`
	GroupName string                  `json:"groupName"`
	Replicas  *int32                  `json:"replicas"`
	Template  batchv1.JobTemplateSpec `json:"template"`
	DependsOn []Dependency            `json:"dependsOn"`
}

// Dependency holds Jobs back until another replicated job is Ready or Complete.
type Dependency struct {
	Name   string `json:"name"`
	Status string `json:"status"`
}

// Network names the headless Service, if that differs from the JobSet.
type Network struct {
	Subdomain                string `json:"subdomain"`
	EnableDNSHostnames       bool   `json:"enableDNSHostnames"`
	PublishNotReadyAddresses bool   `json:"publishNotReadyAddresses"`
}

// Coordinator names the pod whose address every pod is told.
type Coordinator struct {
	ReplicatedJob string `json:"replicatedJob"`
	JobIndex      int32  `json:"jobIndex"`
	PodIndex      int32  `json:"podIndex"`
}

// SuccessPolicy says which Jobs complete the JobSet.
type SuccessPolicy struct {
	Operator string   `json:"operator"`
	Targets  []string `json:"targetReplicatedJobs"`
}

// FailurePolicy bounds the restarts.
type FailurePolicy struct {
	MaxRestarts     int32  `json:"maxRestarts"`
	RestartStrategy string `json:"restartStrategy"`
	Rules           []struct {
		Name     string   `json:"name"`
		Action   string   `json:"action"`
		Reasons  []string `json:"onJobFailureReasons"`
		Patterns []string `json:"onJobFailureMessagePatterns"`
		Targets  []string `json:"targetReplicatedJobs"`
	} `json:"rules"`
}

// StartupPolicy may start replicated jobs in order.
type StartupPolicy struct {
	Order string `json:"startupPolicyOrder"`
}

// ClaimPolicy has the controller create claims.
type ClaimPolicy struct {
	Templates []corev1.PersistentVolumeClaim `json:"templates"`
	Retention ClaimRetention                 `json:"retentionPolicy"`
}

// ClaimRetention says whether claims outlive the JobSet.
type ClaimRetention struct {
	WhenDeleted string `json:"whenDeleted"`
}

// Status is what the controller has recorded.
type Status struct {
	Conditions      []metav1.Condition    `json:"conditions"`
	Restarts        int32                 `json:"restarts"`
	CountedRestarts int32                 `json:"restartsCountTowardsMax"`
	ReplicatedJobs  []ReplicatedJobStatus `json:"replicatedJobsStatus"`
}

// ReplicatedJobStatus counts the restarts of single Jobs.
type ReplicatedJobStatus struct {
	Name               string  `json:"name"`
	JobRestarts        []int32 `json:"jobRestarts"`
	CountedJobRestarts []int32 `json:"jobRestartsCountTowardsMax"`
}

// Decode reads a JobSet, and keeps raw as its Raw.
func Decode(raw *unstructured.Unstructured) (*JobSet, error) {
	js := &JobSet{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, js); err != nil {
		return nil, fmt.Errorf("cannot read JobSet %q: %w", raw.GetName(), err)
	}
	js.Raw = raw
	return js, nil
}

// Condition returns the condition of that type if it is true.
func (js *JobSet) Condition(conditionType string) *metav1.Condition {
	if !meta.IsStatusConditionTrue(js.Status.Conditions, conditionType) {
		return nil
	}
	return meta.FindStatusCondition(js.Status.Conditions, conditionType)
}

func (js *JobSet) Completed() bool { return js.Condition("Completed") != nil }

func (js *JobSet) Failed() bool { return js.Condition("Failed") != nil }

// End is the condition with which the JobSet completed or failed, or nil.
func (js *JobSet) End() *metav1.Condition {
	return cmp.Or(js.Condition("Failed"), js.Condition("Completed"))
}

func (js *JobSet) Finished() bool { return js.End() != nil }

// Reconciled reports whether a controller has ever got through this JobSet without an error.
func (js *JobSet) Reconciled() bool {
	return len(js.Status.ReplicatedJobs) > 0 || len(js.Status.Conditions) > 0
}

// ManagedElsewhere reports whether another controller runs its Jobs.
func (js *JobSet) ManagedElsewhere() bool {
	return js.Spec.ManagedBy != "" && js.Spec.ManagedBy != builtInController
}

// ManagedByKueue reports whether the JobSet itself shows that Kueue queues it.
func (js *JobSet) ManagedByKueue() bool {
	return js.Labels[kueue.LabelQueue] != "" || js.Spec.ManagedBy == multiKueue
}

// Succeeds reports whether js took over from the JobSet that had the other's UID.
func (js *JobSet) Succeeds(other *JobSet) bool {
	return js.Annotations[AnnotationReplaces] == string(other.UID)
}

// ReplicatedJobs are in the order of the spec.
func (js *JobSet) ReplicatedJobs() []*ReplicatedJob {
	all := make([]*ReplicatedJob, len(js.Spec.ReplicatedJobs))
	for i := range all {
		all[i] = &js.Spec.ReplicatedJobs[i]
	}
	return all
}

// Position is the place of a replicated job in the spec, or -1.
func (js *JobSet) Position(name string) int {
	for i := range js.Spec.ReplicatedJobs {
		if js.Spec.ReplicatedJobs[i].Name == name {
			return i
		}
	}
	return -1
}

// ReplicatedJob returns the replicated job of that name, or nil.
func (js *JobSet) ReplicatedJob(name string) *ReplicatedJob {
	if i := js.Position(name); i >= 0 {
		return &js.Spec.ReplicatedJobs[i]
	}
	return nil
}

func (js *JobSet) JobName(replicatedJob string, index int32) string {
	return fmt.Sprintf("%s-%s-%d", js.Name, replicatedJob, index)
}

func (js *JobSet) ClaimName(template string) string { return template + "-" + js.Name }

func (js *JobSet) claims(chosen func(ClaimPolicy) bool) (names []string) {
	for _, policy := range js.Spec.ClaimPolicies {
		for _, template := range policy.Templates {
			if chosen(policy) {
				names = append(names, js.ClaimName(template.Name))
			}
		}
	}
	return names
}

// Claims names the claims that the controller creates.
func (js *JobSet) Claims() []string { return js.claims(func(ClaimPolicy) bool { return true }) }

// UnretainedClaims names those that are deleted with the JobSet.
func (js *JobSet) UnretainedClaims() []string {
	return js.claims(func(policy ClaimPolicy) bool { return policy.Retention.WhenDeleted != "Retain" })
}

// jobRestarts is how often one Job has been restarted on its own.
func (js *JobSet) jobRestarts(replicatedJob string, index int32) int32 {
	for _, s := range js.Status.ReplicatedJobs {
		if s.Name == replicatedJob && index >= 0 && int(index) < len(s.JobRestarts) {
			return s.JobRestarts[index]
		}
	}
	return 0
}

// Restarts counts the restarts of the whole JobSet and of single Jobs.
func (js *JobSet) Restarts() int32 {
	restarts := js.Status.Restarts
	for _, s := range js.Status.ReplicatedJobs {
		restarts += Sum(s.JobRestarts)
	}
	return restarts
}

// CountedRestarts is the part of Restarts that uses up maxRestarts.
func (js *JobSet) CountedRestarts() int32 {
	restarts := js.Status.CountedRestarts
	for _, s := range js.Status.ReplicatedJobs {
		restarts += Sum(s.CountedJobRestarts)
	}
	return restarts
}

func Sum(counts []int32) (total int32) {
	for _, n := range counts {
		total += n
	}
	return total
}

func (p SuccessPolicy) Counts(replicatedJob string) bool {
	return len(p.Targets) == 0 || slices.Contains(p.Targets, replicatedJob)
}

func (r *ReplicatedJob) JobCount() int32 { return ptr.Deref(r.Replicas, 1) }

func (r *ReplicatedJob) PodCount() int32 { return ptr.Deref(r.Template.Spec.Parallelism, 1) }

func (r *ReplicatedJob) Size() Size { return Size{Replicas: r.JobCount(), Pods: r.PodCount()} }

// Containers lists the init containers of its pods, and then the main ones.
func (r *ReplicatedJob) Containers() []corev1.Container {
	pod := &r.Template.Spec.Template.Spec
	return slices.Concat(pod.InitContainers, pod.Containers)
}

// Indexed follows JobSet's default, which is the opposite of the Job API's.
func (r *ReplicatedJob) Indexed() bool {
	return ptr.Deref(r.Template.Spec.CompletionMode, batchv1.IndexedCompletion) == batchv1.IndexedCompletion
}

// ChooseReplicatedJob finds one by name, or the only one, with an error for people.
func ChooseReplicatedJob(js *JobSet, name string) (*ReplicatedJob, error) {
	var names []string
	for _, rjob := range js.ReplicatedJobs() {
		if rjob.Name == name || name == "" && len(js.Spec.ReplicatedJobs) == 1 {
			return rjob, nil
		}
		names = append(names, rjob.Name)
	}
	choice := strings.Join(names, ", ")
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("JobSet %q has no replicated jobs", js.Name)
	case name == "":
		return nil, fmt.Errorf("JobSet %q has %d replicated jobs; choose one with -r: %s", js.Name, len(names), choice)
	}
	return nil, fmt.Errorf("JobSet %q has no replicated job %q; it has: %s", js.Name, name, choice)
}
