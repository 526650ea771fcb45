package queueing

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// admissionMarks are the labels, annotations and gates that Kueue writes into an admitted template.
var admissionMarks = []string{
	kueue.Group + "/workload", kueue.Group + "/workload-slice-name", kueue.Group + "/podset",
	kueue.Group + "/cluster-queue-name", kueue.Group + "/local-queue-name", kueue.Group + "/topology",
}

// admissionFields are the fields of a pod template that Kueue changes on admission.
var admissionFields = [][]string{
	{"metadata", "labels"}, {"metadata", "annotations"},
	{"spec", "nodeSelector"}, {"spec", "tolerations"}, {"spec", "schedulingGates"},
}

// Unadmitted returns the JobSet as it was submitted. Kueue leaves its marks and the flavor's
// selector on a finished JobSet, and would refuse to start a copy that has them.
func (q State) Unadmitted(js *model.JobSet) (*unstructured.Unstructured, error) {
	raw := js.Raw.DeepCopy()
	var first *kueue.Workload
	if len(q.Workloads) > 0 {
		// The later slices of an elastic JobSet were made from the admitted template.
		first = slices.MinFunc(q.Workloads, func(a, b *kueue.Workload) int {
			return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
		})
	}
	for i, fields := range model.ObjectsAt(raw.Object, "spec", "replicatedJobs") {
		rjob := &js.Spec.ReplicatedJobs[i]
		template := &rjob.Template.Spec.Template
		if asked := first.PodSet(rjob.Name); asked != nil {
			template = &asked.Template
		}
		original, err := runtime.DefaultUnstructuredConverter.ToUnstructured(withoutMarks(template))
		if err != nil {
			return nil, err
		}
		for _, field := range admissionFields {
			path := slices.Concat([]string{"template", "spec", "template"}, field)
			unstructured.RemoveNestedField(fields, path...)
			if value, found, _ := unstructured.NestedFieldNoCopy(original, field...); found {
				_ = unstructured.SetNestedField(fields, value, path...)
			}
		}
	}
	return raw, nil
}

func withoutMarks(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	template = template.DeepCopy()
	isMark := func(key, _ string) bool { return slices.Contains(admissionMarks, key) }
	maps.DeleteFunc(template.Labels, isMark)
	maps.DeleteFunc(template.Annotations, isMark)
	template.Spec.SchedulingGates = slices.DeleteFunc(template.Spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool {
		return isMark(gate.Name, "")
	})
	return template
}
