package lifecycle

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/ending"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/queue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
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
	missing.Add(report.Missing...)
	return PodDiagnosis{
		TypeMeta: client.TypeMeta("PodDiagnosis"), Metadata: client.RefOf(pod), Verdict: report.Verdict(),
		Phase: string(pod.Status.Phase), Node: pod.Spec.NodeName, Owner: s.OwnerName(pod),
		Findings: report.Findings, Missing: slices.Clone(missing),
	}
}

// allRules applies the tables in rules.go.
type allRules struct{}

func (allRules) Pod(p *evidence.Subject) []diagnosis.Finding {
	known := sync.OnceValue(func() secrets.Masker { return secrets.Of(&p.Spec) })
	maskLongMessages(p, known)
	findings := rootCauses(p)
	for i, f := range findings {
		if p.Status.Phase == corev1.PodFailed && p.DeletionTimestamp == nil {
			// Whatever the cause, and even if it is unknown, the pod has failed and stays so.
			f = f.As(diagnosis.Failing).Final()
		}
		if f.Verdict != diagnosis.Healthy {
			for _, refine := range podRefinements {
				f = refine(p, f)
			}
		}
		if !p.Gone.IsZero() {
			f = f.Becausef(diagnosis.SourceStatus, "this is its last state: the pod was gone at %s", text.Stamp(p.Gone))
			f.Next = nil
		}
		if f.Verdict != diagnosis.Healthy {
			f = masked(f, known())
		}
		findings[i] = f
	}
	return findings
}

func rootCauses(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase == "" && p.UID == "" {
		const summary = "the pod has no status: this is a manifest, not a pod read from a cluster"
		return diagnosis.Found(diagnosis.CauseUnknown, summary).Try(p.ShowYAML()).Alone()
	}
	for _, rule := range podRules {
		if found := rule(p); len(found) > 0 {
			return found
		}
	}
	return ending.Unexplained(p).Alone()
}

func (allRules) Object(r *evidence.Reader, obj evidence.Object) evidence.Report {
	rule, ok := objectRules[evidence.KindOf(obj)]
	if !ok {
		rule = workload.ExplainAny
	}
	return maskedReport(queue.HeldObject(r, obj, rule(r, obj)), obj)
}

func (allRules) Refusal(r *evidence.Reader, message string, f diagnosis.Finding) diagnosis.Finding {
	for _, refine := range refusalRefinements {
		f = refine(r, message, f)
	}
	return f
}
