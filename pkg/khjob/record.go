package khjob

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// record is all that the cluster says about one run. It has either a job or a healthCheck.
type record struct {
	job   *job
	state *state
	// shared says that a khcheck has the job's name, and so writes the same state.
	shared bool
	// checksUnread says that khchecks could not be listed, so shared is not known.
	checksUnread bool

	healthCheck *healthCheck
	// first is the status that carried the first result, if a watch saw it.
	first *healthStatus

	// pods are the checker pods under the run's name, oldest first.
	pods []*corev1.Pod
	// gone says that the job or healthCheck was deleted, and this is its last known form.
	gone    bool
	missing diagnosis.Gaps
}

func (r record) api() API {
	if r.job != nil {
		return V2
	}
	return V3
}

func (r record) object() *metav1.ObjectMeta {
	if r.job != nil {
		return &r.job.ObjectMeta
	}
	return &r.healthCheck.ObjectMeta
}

// labels are the object's own labels together with those that it gives its pods.
func (r record) labels() labels.Set {
	all := labels.Set{}
	if r.job != nil {
		maps.Copy(all, r.job.Spec.ExtraLabels)
	} else {
		maps.Copy(all, r.healthCheck.Spec.ExtraLabels)
	}
	maps.Copy(all, r.object().Labels)
	return all
}

func (r record) managed() bool { return r.labels()[RunLabel] == r.object().Name }

// oneOff tells runs from v3's recurring checks, which are the same kind.
func (r record) oneOff() bool {
	return r.job != nil || r.healthCheck.Spec.SingleRunOnly || r.managed()
}

// podWithID is the pod that the controller made for that run id, or nil.
func (r record) podWithID(id string) *corev1.Pod {
	_, runLabel := r.api().podLabels()
	for _, pod := range r.pods {
		if pod.Labels[runLabel] == id {
			return pod
		}
	}
	return nil
}

// inventory is one generation's objects in some part of the cluster.
type inventory struct {
	api          API
	jobs         []*job
	states       []*state
	checks       []*metav1.PartialObjectMetadata
	healthChecks []*healthCheck
	pods         []*corev1.Pod
	missing      diagnosis.Gaps
	checksUnread bool
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func namesOf[T metav1.Object](objects []T) sets.Set[types.NamespacedName] {
	names := sets.New[types.NamespacedName]()
	for _, object := range objects {
		names.Insert(nameOf(object))
	}
	return names
}

// checkerPods groups the checker pods by the name of their job or check, oldest first.
func (in inventory) checkerPods() map[types.NamespacedName][]*corev1.Pod {
	nameLabel, _ := in.api.podLabels()
	groups := map[types.NamespacedName][]*corev1.Pod{}
	for _, pod := range slices.SortedFunc(slices.Values(in.pods), byAge) {
		if in.api.isCheckerPod(pod) {
			owner := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Labels[nameLabel]}
			groups[owner] = append(groups[owner], pod)
		}
	}
	return groups
}

func byAge(a, b *corev1.Pod) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// records joins each khjob and HealthCheck with its state and pods.
func (in inventory) records() []record {
	pods, checks := in.checkerPods(), namesOf(in.checks)
	states := make(map[types.NamespacedName]*state, len(in.states))
	for _, state := range in.states {
		states[nameOf(state)] = state
	}
	var records []record
	for _, job := range in.jobs {
		name := nameOf(job)
		records = append(records, record{
			job: job, state: states[name], shared: checks.Has(name), checksUnread: in.checksUnread, pods: pods[name], missing: in.missing,
		})
	}
	for _, check := range in.healthChecks {
		owned := slices.DeleteFunc(slices.Clone(pods[nameOf(check)]), func(pod *corev1.Pod) bool {
			return !metav1.IsControlledBy(pod, check)
		})
		records = append(records, record{healthCheck: check, pods: owned, missing: in.missing})
	}
	return records
}
