package lifecycle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/parallel"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Diagnosis is a [PodDiagnosis] or a [WorkloadDiagnosis].
type Diagnosis interface {
	// Key names the object that was diagnosed.
	Key() evidence.Key
	// Outcome is the verdict.
	Outcome() diagnosis.Verdict
}

// DiagnoseObject diagnoses a pod, or any other object that the snapshot has, as of the snapshot's time.
func DiagnoseObject(obj evidence.Object, s *Snapshot) Diagnosis {
	if pod, ok := obj.(*corev1.Pod); ok {
		return Diagnose(pod, s, s.Time)
	}
	return workloadDiagnosis(obj, s.Reader(s.Time))
}

// Absence is the diagnosis of an object that does not exist, with the finding that says what that means.
func Absence(key evidence.Key, f diagnosis.Finding) Diagnosis {
	ref := client.Ref{Namespace: key.Namespace, Name: key.Name}
	if key.Kind == evidence.PodKind {
		return PodDiagnosis{TypeMeta: client.TypeMeta("PodDiagnosis"), Metadata: ref, Verdict: f.Verdict, Findings: f.Alone()}
	}
	return WorkloadDiagnosis{
		TypeMeta: client.TypeMeta("WorkloadDiagnosis"), Metadata: ref, WorkloadKind: key.Kind.Kind,
		WorkloadGroup: key.Kind.Group, Verdict: f.Verdict, Findings: f.Alone(), Own: 1, Pods: []PodDiagnosis{},
	}
}

// NotFound is the finding for an object that should exist.
func NotFound(key evidence.Key) diagnosis.Finding {
	return diagnosis.Found(diagnosis.CausePodNotFound, "it does not exist; check the name, the namespace and the context").
		Try(diagnosis.Kubectl(key.Namespace, "get", evidence.TypeName(key.Kind)))
}

// ScopeDiagnosis says how the pods and workloads of a namespace, a selector or a cluster are.
type ScopeDiagnosis struct {
	// Unwell holds the pods that are not well, and Well the others if they were asked for.
	Unwell, Well []PodDiagnosis
	// Workloads holds those with a cause of their own, such as pods that cannot be created.
	Workloads []WorkloadDiagnosis
	// PodCount is how many pods were looked at.
	PodCount int
	Missing  diagnosis.Gaps
}

// DiagnoseScope sorts pods into well and unwell, and finds the workloads that are unwell in a way
// that none of their pods shows.
func DiagnoseScope(pods []*corev1.Pod, workloads []evidence.Object, s *Snapshot) ScopeDiagnosis {
	return FinishScope(pods, nil, workloads, s)
}

// FinishScope is [DiagnoseScope] for a caller that has some of the pods' reports, on the same evidence.
func FinishScope(pods []*corev1.Pod, reports map[*corev1.Pod]evidence.PodReport, workloads []evidence.Object, s *Snapshot) ScopeDiagnosis {
	diagnose := func(pod *corev1.Pod) PodDiagnosis {
		if report, ok := reports[pod]; ok {
			return podDiagnosis(report, &s.Store)
		}
		return Diagnose(pod, s, s.Time)
	}
	scope := ScopeDiagnosis{PodCount: len(pods), Missing: s.Missing}
	scope.Unwell = slices.Grow(scope.Unwell, len(pods))
	reported := make(sets.Set[client.Ref], len(pods))
	for i, d := range parallel.Map(pods, diagnose) {
		pod := pods[i]
		// A pod that was deleted on its way up is no problem any more, nor is a failed try of a Job that got there.
		over := d.Verdict == diagnosis.Waiting && s.Gone(pod) ||
			podfacts.Ended(pod) && pod.DeletionTimestamp == nil && evidence.Superseded(&s.Store, evidence.WorkloadOf(&s.Store, pod))
		if d.Verdict == diagnosis.Healthy || over {
			scope.Well = append(scope.Well, d)
		} else {
			scope.Unwell = append(scope.Unwell, d)
			reported.Insert(d.Metadata)
		}
	}
	for _, obj := range workloads {
		if evidence.Settled(obj) || evidence.Superseded(&s.Store, obj) {
			continue
		}
		d := workloadDiagnosis(obj, s.Reader(s.Time))
		shown := slices.ContainsFunc(d.Pods, func(pod PodDiagnosis) bool { return reported.Has(pod.Metadata) })
		if d.Verdict != diagnosis.Healthy && (d.Own > 0 || !shown) {
			scope.Workloads = append(scope.Workloads, d)
		}
	}
	return scope
}

// Verdict is the worst among the pods and workloads, and Unknown if there was no pod to look at.
func (d ScopeDiagnosis) Verdict() diagnosis.Verdict {
	if d.PodCount+len(d.Workloads) == 0 {
		return diagnosis.Unknown
	}
	worst := diagnosis.Healthy
	for _, pod := range d.Unwell {
		worst = worst.Worse(pod.Verdict)
	}
	for _, w := range d.Workloads {
		worst = worst.Worse(w.Verdict)
	}
	return worst
}

// Items returns the pods by namespace and name, then the workloads.
func (d ScopeDiagnosis) Items() []Diagnosis {
	var pods, workloads []Diagnosis
	for _, pod := range slices.Concat(d.Unwell, d.Well) {
		pods = append(pods, pod)
	}
	for _, w := range d.Workloads {
		workloads = append(workloads, w)
	}
	byKey := func(a, b Diagnosis) int { return a.Key().Compare(b.Key()) }
	slices.SortStableFunc(pods, byKey)
	slices.SortStableFunc(workloads, byKey)
	return append(pods, workloads...)
}
