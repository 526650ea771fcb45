package lifecycle

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// PodDiagnosis says how a pod is and why.
type PodDiagnosis struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        client.Ref        `json:"metadata"`
	Verdict         diagnosis.Verdict `json:"verdict"`
	Phase           string            `json:"phase,omitempty"`
	Node            string            `json:"node,omitempty"`
	// Owner is the workload that made the pod, such as "Deployment/web".
	Owner string `json:"owner,omitempty"`
	// Findings holds root causes only, and is never empty.
	Findings []diagnosis.Finding `json:"findings"`
	// Missing lists evidence that could not be read, such as "events: forbidden".
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// Permanent returns the first finding that waiting will not mend, if there is one.
func (d PodDiagnosis) Permanent() (diagnosis.Finding, bool) {
	return diagnosis.FirstPermanent(d.Findings)
}
