package jobset

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

var (
	jobSetResource = schema.GroupVersionResource{Group: "jobset.x-k8s.io", Version: "v1alpha2", Resource: "jobsets"}
	jobSetKind     = jobSetResource.GroupVersion().WithKind("JobSet")
)

// Labels and annotations of the JobSet controller, Kueue and this package.
const (
	labelName          = "jobset.sigs.k8s.io/jobset-name"
	labelUID           = "jobset.sigs.k8s.io/jobset-uid"
	labelReplicatedJob = "jobset.sigs.k8s.io/replicatedjob-name"
	labelJobIndex      = "jobset.sigs.k8s.io/job-index"
	labelAttempt       = "jobset.sigs.k8s.io/restart-attempt"
	labelJobAttempt    = "jobset.sigs.k8s.io/job-restart-attempt"
	labelQueue         = "kueue.x-k8s.io/queue-name"

	annotationExclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology"
	// annotationReplaces holds the UID of the JobSet that this one took over from.
	annotationReplaces = "kubectl-trio.io/replaces"

	builtInController = "jobset.sigs.k8s.io/jobset-controller"
	multiKueue        = "kueue.x-k8s.io/multikueue"
)

// object is the part of a JobSet that this package reads. Writes start from Raw, so that
// fields unknown here survive.
type object struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              spec   `json:"spec"`
	Status            status `json:"status"`

	// Raw is set only by get and decode. The converter cannot skip an unexported field.
	Raw *unstructured.Unstructured `json:"-"`
}

type spec struct {
	ReplicatedJobs []replicatedJob `json:"replicatedJobs"`
	Suspend        bool            `json:"suspend"`
	ManagedBy      string          `json:"managedBy"`
	Coordinator    *coordinator    `json:"coordinator"`
	SuccessPolicy  successPolicy   `json:"successPolicy"`
	FailurePolicy  *failurePolicy  `json:"failurePolicy"`
	StartupPolicy  startupPolicy   `json:"startupPolicy"`
	ClaimPolicies  []claimPolicy   `json:"volumeClaimPolicies"`
}

type replicatedJob struct {
	Name      string                  `json:"name"`
	Replicas  *int32                  `json:"replicas"`
	Template  batchv1.JobTemplateSpec `json:"template"`
	DependsOn []dependency            `json:"dependsOn"`
}

type dependency struct {
	Name   string `json:"name"`
	Status string `json:"status"`
}

type coordinator struct {
	ReplicatedJob string `json:"replicatedJob"`
	JobIndex      int32  `json:"jobIndex"`
	PodIndex      int32  `json:"podIndex"`
}

type successPolicy struct {
	Operator string   `json:"operator"`
	Targets  []string `json:"targetReplicatedJobs"`
}

type failurePolicy struct {
	MaxRestarts int32 `json:"maxRestarts"`
}

type startupPolicy struct {
	Order string `json:"startupPolicyOrder"`
}

type claimPolicy struct {
	Templates []corev1.PersistentVolumeClaim `json:"templates"`
	Retention claimRetention                 `json:"retentionPolicy"`
}

type claimRetention struct {
	WhenDeleted string `json:"whenDeleted"`
}

type status struct {
	Conditions      []metav1.Condition    `json:"conditions"`
	Restarts        int32                 `json:"restarts"`
	CountedRestarts int32                 `json:"restartsCountTowardsMax"`
	ReplicatedJobs  []replicatedJobStatus `json:"replicatedJobsStatus"`
}

type replicatedJobStatus struct {
	Name               string  `json:"name"`
	JobRestarts        []int32 `json:"jobRestarts"`
	CountedJobRestarts []int32 `json:"jobRestartsCountTowardsMax"`
}

func decode(raw *unstructured.Unstructured) (*object, error) {
	js := &object{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, js); err != nil {
		return nil, fmt.Errorf("cannot read JobSet %q: %w", raw.GetName(), err)
	}
	js.Raw = raw
	return js, nil
}

// condition returns the condition of that type if it is true.
func (js *object) condition(conditionType string) *metav1.Condition {
	if c := meta.FindStatusCondition(js.Status.Conditions, conditionType); c != nil && c.Status == metav1.ConditionTrue {
		return c
	}
	return nil
}

func (js *object) completed() bool { return js.condition("Completed") != nil }
func (js *object) failed() bool    { return js.condition("Failed") != nil }
func (js *object) finished() bool  { return js.completed() || js.failed() }

// reconciled reports whether a controller has ever got through this JobSet without an error.
func (js *object) reconciled() bool {
	return len(js.Status.ReplicatedJobs) > 0 || len(js.Status.Conditions) > 0
}

func (js *object) managedElsewhere() bool {
	return js.Spec.ManagedBy != "" && js.Spec.ManagedBy != builtInController
}

func (js *object) managedByKueue() bool {
	return js.Labels[labelQueue] != "" || js.Spec.ManagedBy == multiKueue
}

// succeeds reports whether js took over from the JobSet that had the other's UID.
func (js *object) succeeds(other *object) bool {
	return js.Annotations[annotationReplaces] == string(other.UID)
}

// replicatedJob returns the replicated job of that name and its position, or nil.
func (js *object) replicatedJob(name string) (*replicatedJob, int) {
	for i := range js.Spec.ReplicatedJobs {
		if js.Spec.ReplicatedJobs[i].Name == name {
			return &js.Spec.ReplicatedJobs[i], i
		}
	}
	return nil, -1
}

func (js *object) replicatedJobNames() []string {
	names := make([]string, len(js.Spec.ReplicatedJobs))
	for i := range js.Spec.ReplicatedJobs {
		names[i] = js.Spec.ReplicatedJobs[i].Name
	}
	return names
}

func (js *object) jobName(replicatedJob string, index int32) string {
	return fmt.Sprintf("%s-%s-%d", js.Name, replicatedJob, index)
}

func (js *object) claimName(template string) string { return template + "-" + js.Name }

// jobRestarts is how often one Job has been restarted on its own.
func (js *object) jobRestarts(replicatedJob string, index int32) int32 {
	for _, s := range js.Status.ReplicatedJobs {
		if s.Name == replicatedJob && index >= 0 && int(index) < len(s.JobRestarts) {
			return s.JobRestarts[index]
		}
	}
	return 0
}

// restarts counts restarts of the whole JobSet and of single Jobs; counted is the part that
// uses up maxRestarts.
func (js *object) restarts() (all, counted int32) {
	all, counted = js.Status.Restarts, js.Status.CountedRestarts
	for _, s := range js.Status.ReplicatedJobs {
		all += sum(s.JobRestarts)
		counted += sum(s.CountedJobRestarts)
	}
	return all, counted
}

func sum(counts []int32) (total int32) {
	for _, n := range counts {
		total += n
	}
	return total
}

func (p successPolicy) counts(replicatedJob string) bool {
	return len(p.Targets) == 0 || slices.Contains(p.Targets, replicatedJob)
}

func (p claimPolicy) retains() bool { return p.Retention.WhenDeleted == "Retain" }

func (r *replicatedJob) replicas() int32 { return ptr.Deref(r.Replicas, 1) }
func (r *replicatedJob) pods() int32     { return ptr.Deref(r.Template.Spec.Parallelism, 1) }
func (r *replicatedJob) size() Size      { return Size{Replicas: r.replicas(), Pods: r.pods()} }

// indexed follows JobSet's default, which is the opposite of the Job API's.
func (r *replicatedJob) indexed() bool {
	return ptr.Deref(r.Template.Spec.CompletionMode, batchv1.IndexedCompletion) == batchv1.IndexedCompletion
}

// command writes the `kubectl jobset` command that applies a verb to js.
func (js *object) command(verb string, flags ...string) diagnosis.Command {
	return diagnosis.Kubectl("", append([]string{"jobset", verb, js.Name, "-n", js.Namespace}, flags...)...)
}
