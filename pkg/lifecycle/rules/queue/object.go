package queue

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/pastpod"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// HeldObject replaces the findings of a suspended object of any kind with why Kueue holds it, or
// the owner as which it is queued.
func HeldObject(r *evidence.Reader, obj evidence.Object, report evidence.Report) evidence.Report {
	if !suspended(obj) {
		return report
	}
	chain := []evidence.Object{obj}
	for _, key := range r.Owners(obj) {
		if owner := r.Object(key); owner != nil {
			chain = append(chain, owner)
		}
	}
	// Asking in a cluster without Kueue would only add a note of missing evidence.
	if !slices.ContainsFunc(chain, func(o evidence.Object) bool { return knownToKueue(r, o) }) {
		return report
	}
	var s *kueue.State
	for _, o := range chain {
		s = stateOf(r, o)
		if len(s.Workloads) > 0 {
			break
		}
	}
	f, held := kueue.Explain(s, r.Now)
	w := kueue.Current(s.Workloads)
	if !held || w == nil && (len(s.Workloads) > 0 || f.Cause == kueue.CausePending) {
		return report
	}
	report.Findings = f.Alone()
	if job, isJob := obj.(*batchv1.Job); isJob && w != nil && w.EvictedForUnreadyPods() {
		if cause, ok := unreadyPod(r, job); ok {
			report.Findings = kueue.BehindEviction(cause, f)
		}
	}
	// The pods of a held object are only on their way out.
	report.Pods = slices.DeleteFunc(report.Pods, func(pod evidence.PodReport) bool { return !pod.Failing() })
	return report
}

func suspended(obj evidence.Object) bool {
	switch obj := obj.(type) {
	case *batchv1.Job:
		return ptr.Deref(obj.Spec.Suspend, false) && obj.Status.CompletionTime == nil
	case *unstructured.Unstructured:
		plain, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
		kubeflow, _, _ := unstructured.NestedBool(obj.Object, "spec", "runPolicy", "suspend")
		return plain || kubeflow
	}
	return false
}

// knownToKueue also finds what Kueue manages without a label.
func knownToKueue(r *evidence.Reader, obj evidence.Object) bool {
	return obj.GetLabels()[kueue.LabelQueue] != "" || len(r.EventsAbout(obj).WithReason("CreatedWorkload")) > 0
}

// unreadyPod explains, from its events, one of the Job's last pods that was not ready.
func unreadyPod(r *evidence.Reader, job *batchv1.Job) (diagnosis.Finding, bool) {
	const tried = 4
	var events []*corev1.Event
	asked := 0
	for _, created := range slices.Backward(rawEvents(r, job)) {
		if _, name, ok := strings.Cut(created.Message, "Created pod: "); ok && asked < tried {
			asked++
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: name}}
			events = append(events, rawEvents(r, pod)...)
		}
	}
	for _, past := range slices.Backward(pastpod.Group(events)) {
		pod := past.Rebuild(job)
		if pod == nil {
			continue
		}
		if report, ok := r.ExplainPod(pod); ok && report.Failing() {
			return kueue.NotReadyInTime(pod.Name, report.Findings[0]), true
		}
	}
	return diagnosis.Finding{}, false
}
