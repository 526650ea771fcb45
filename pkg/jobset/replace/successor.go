package replace

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Successor builds the JobSet that takes over from old, with one replicated job at the given
// size. claims holds the spec of each live claim by name.
func Successor(old *model.JobSet, replicatedJob string, size model.Size, claims map[string]map[string]any) *unstructured.Unstructured {
	next := old.Raw.DeepCopy()
	delete(next.Object, "status")
	delete(next.Object, "metadata")
	next.SetNamespace(old.Namespace)
	next.SetName(old.Name)
	next.SetLabels(old.Labels)
	annotations := map[string]string{}
	maps.Copy(annotations, old.Annotations)
	annotations[model.AnnotationReplaces] = string(old.UID)
	for _, mark := range []string{annotationFence, annotationKey, annotationReplacedAt} {
		delete(annotations, mark)
	}
	next.SetAnnotations(annotations)

	if rjob := old.ReplicatedJob(replicatedJob); rjob != nil {
		fields := model.ObjectsAt(next.Object, "spec", "replicatedJobs")[old.Position(rjob.Name)]
		fields["replicas"] = int64(size.Replicas)
		if size.Pods != rjob.PodCount() {
			for _, field := range rjob.SizeFields() {
				_ = unstructured.SetNestedField(fields, int64(size.Pods), "template", "spec", field)
			}
		}
	}

	// The webhook admits an existing claim only if it is retained and equal to its template,
	// down to what the server has filled in.
	for _, policy := range model.ObjectsAt(next.Object, "spec", "volumeClaimPolicies") {
		for _, template := range model.ObjectsAt(policy, "templates") {
			name, _, _ := unstructured.NestedString(template, "metadata", "name")
			if live, exists := claims[old.ClaimName(name)]; exists {
				template["spec"] = runtime.DeepCopyJSON(live)
				_ = unstructured.SetNestedField(policy, "Retain", "retentionPolicy", "whenDeleted")
			}
		}
	}
	return next
}

// carriedStatus is the part of the old status that no controller can work out again, fitted to
// the sizes of next. It is empty for a JobSet that has never restarted.
func carriedStatus(old, next *model.JobSet) map[string]any {
	status, _, _ := unstructured.NestedMap(old.Raw.Object, "status")
	// Never nil, so that having no status yet compares equal to having nothing to carry.
	carried := map[string]any{}
	maps.Copy(carried, status)
	maps.DeleteFunc(carried, func(field string, value any) bool {
		derived := slices.Contains([]string{"conditions", "terminalState", "replicatedJobsStatus"}, field)
		return derived || value == nil || value == int64(0)
	})
	if old.Restarts() == old.Status.Restarts {
		return carried
	}

	// The controller indexes these lists by Job without looking at their length.
	counted := old.Status.CountedRestarts
	byName := func(a, b model.ReplicatedJobStatus) int { return cmp.Compare(a.Name, b.Name) }
	var perJob []any
	for _, s := range slices.SortedFunc(slices.Values(old.Status.ReplicatedJobs), byName) {
		rjob := next.ReplicatedJob(s.Name)
		if rjob == nil {
			continue
		}
		restarts, countedRestarts := make([]int32, rjob.JobCount()), make([]int32, rjob.JobCount())
		copy(restarts, s.JobRestarts)
		copy(countedRestarts, s.CountedJobRestarts)
		// What the dropped Jobs used of the budget stays used.
		counted += model.Sum(s.CountedJobRestarts) - model.Sum(countedRestarts)
		perJob = append(perJob, map[string]any{
			"name": s.Name, "ready": 0, "active": 0, "succeeded": 0, "failed": 0, "suspended": 0,
			"jobRestarts": restarts, "jobRestartsCountTowardsMax": countedRestarts,
		})
	}
	carried["replicatedJobsStatus"], carried["restartsCountTowardsMax"] = perJob, counted
	return carried
}
