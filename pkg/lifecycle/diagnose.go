package lifecycle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// PodDiagnosis says how a pod is and why.
type PodDiagnosis struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata identifies the pod.
	Metadata client.Ref `json:"metadata"`
	// Verdict is Healthy, Failing, Waiting or Unknown.
	Verdict diagnosis.Verdict `json:"verdict"`
	// Phase is the pod's phase.
	Phase string `json:"phase,omitempty"`
	// Node is the node that the pod is bound to.
	Node string `json:"node,omitempty"`
	// Owner is the workload that made the pod, such as "Deployment/web".
	Owner string `json:"owner,omitempty"`
	// Findings holds root causes only, and is never empty.
	Findings []diagnosis.Finding `json:"findings"`
	// Missing lists evidence that could not be read, such as "events: forbidden".
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// Key names the pod.
func (d PodDiagnosis) Key() evidence.Key {
	return evidence.Key{Kind: evidence.PodKind, Namespace: d.Metadata.Namespace, Name: d.Metadata.Name}
}

// Outcome is the verdict.
func (d PodDiagnosis) Outcome() diagnosis.Verdict { return d.Verdict }

// Permanent returns the first finding that waiting will not mend, if there is one.
func (d PodDiagnosis) Permanent() (diagnosis.Finding, bool) {
	return diagnosis.FirstPermanent(d.Findings)
}

// Diagnose names the root causes of a pod's state at the time now. The current status decides and
// the rest of the evidence explains. With a nil snapshot it reads the pod alone.
func Diagnose(pod *corev1.Pod, s *Snapshot, now time.Time) PodDiagnosis {
	r := s.Reader(now)
	report, _ := r.ExplainPod(pod)
	return podDiagnosis(report, r.Store)
}

// DiagnoseAll diagnoses pods as of the snapshot's time, in the order given.
func DiagnoseAll(pods []*corev1.Pod, s *Snapshot) []PodDiagnosis {
	out := make([]PodDiagnosis, len(pods))
	for i, pod := range pods {
		out[i] = Diagnose(pod, s, s.Time)
	}
	return out
}

func podDiagnosis(report evidence.PodReport, s *evidence.Store) PodDiagnosis {
	pod := report.Pod
	missing := s.Missing
	missing.Add(report.MissingLogs(s)...)
	return PodDiagnosis{
		TypeMeta: client.TypeMeta("PodDiagnosis"), Metadata: client.RefOf(pod), Verdict: report.Verdict(),
		Phase: string(pod.Status.Phase), Node: pod.Spec.NodeName, Owner: s.OwnerName(pod),
		Findings: report.Findings, Missing: slices.Clone(missing),
	}
}
