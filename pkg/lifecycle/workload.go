package lifecycle

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// WorkloadDiagnosis says how any object other than a pod is, and why.
type WorkloadDiagnosis struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata identifies the object.
	Metadata client.Ref `json:"metadata"`
	// WorkloadKind is the object's kind.
	WorkloadKind string `json:"workloadKind"`
	// WorkloadGroup is the API group of that kind. It is empty for the core group.
	WorkloadGroup string `json:"workloadGroup,omitempty"`
	// Verdict is Healthy, Failing, Waiting or Unknown.
	Verdict diagnosis.Verdict `json:"verdict"`
	// State is a phrase such as "2 of 3 pods ready".
	State string `json:"state,omitempty"`
	// Findings holds the object's own root causes, then one for each cause among its pods.
	// It is never empty.
	Findings []diagnosis.Finding `json:"findings"`
	// Pods holds the pods that are not well and bear on the verdict.
	Pods []PodDiagnosis `json:"pods"`
	// Missing lists evidence that could not be read, such as "events: forbidden".
	Missing diagnosis.Gaps `json:"missing,omitempty"`

	// Own is how many of the findings are the object's own.
	Own int `json:"-"`
}

// Key names the object that was diagnosed.
func (d WorkloadDiagnosis) Key() evidence.Key {
	kind := schema.GroupKind{Group: d.WorkloadGroup, Kind: d.WorkloadKind}
	return evidence.Key{Kind: kind, Namespace: d.Metadata.Namespace, Name: d.Metadata.Name}
}

// Outcome is the verdict.
func (d WorkloadDiagnosis) Outcome() diagnosis.Verdict { return d.Verdict }

// DiagnoseWorkload explains an object of any kind by its own state and by its pods.
// It fails only if the snapshot lacks the object.
func DiagnoseWorkload(key evidence.Key, s *Snapshot, now time.Time) (WorkloadDiagnosis, error) {
	r := s.Reader(now)
	obj := r.Store.Object(key)
	if obj == nil {
		return WorkloadDiagnosis{}, fmt.Errorf("%s not found", key)
	}
	return workloadDiagnosis(obj, r), nil
}

func workloadDiagnosis(obj evidence.Object, r *evidence.Reader) WorkloadDiagnosis {
	key := evidence.KeyOf(obj)
	report, _ := r.Explain(obj)
	d := WorkloadDiagnosis{
		TypeMeta: client.TypeMeta("WorkloadDiagnosis"), Metadata: client.RefOf(obj),
		WorkloadKind: key.Kind.Kind, WorkloadGroup: key.Kind.Group, Verdict: report.Verdict(), State: report.State,
		Findings: report.AllFindings(), Own: len(report.Findings),
		Pods: []PodDiagnosis{}, Missing: slices.Clone(r.Store.Missing),
	}
	for _, pod := range report.Pods {
		d.Pods = append(d.Pods, podDiagnosis(pod, r.Store))
	}
	return d
}
