package lifecycle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// A rule returns the root causes that it recognises, or nothing to let the next rule try.
type rule func(*subject) []diagnosis.Finding

// The order matters: an earlier rule's cause produces the symptoms that later rules look for.
// An evicted pod's container, for one, has exit code 137.
var rules = []rule{
	deletion,
	preemption,
	providerFailure,
	rejection,
	stoppedByNode,
	succeeded,
	nodeHealth,
	scheduling,
	staticPredecessor,
	setup,
	containers,
	partlyCompleted,
	readinessGates,
	resize,
	healthy,
	notStarted,
}

// Diagnose names the root causes of a pod's state at the time now. The current status decides and
// the rest of the evidence explains. With a nil snapshot it reads the pod alone.
func Diagnose(pod *corev1.Pod, evidence *Snapshot, now time.Time) PodDiagnosis {
	return newSubject(pod, evidence, now).diagnose()
}

func (p *subject) diagnose() PodDiagnosis {
	d := PodDiagnosis{
		TypeMeta: client.TypeMeta("PodDiagnosis"),
		Metadata: client.RefOf(p.Pod),
		Phase:    string(p.Status.Phase),
		Node:     p.Spec.NodeName,
		Owner:    ownerOf(p.Pod, p.snapshot),
		Findings: p.findings(),
	}
	for i, f := range d.Findings {
		if f.Cause == CauseNoScheduler && p.now.Sub(p.CreationTimestamp.Time) < pickupAllowance/6 {
			f.Verdict = diagnosis.Waiting // too early to blame anyone
		}
		if p.Status.Phase == corev1.PodFailed && p.DeletionTimestamp == nil {
			// Whatever the cause, and even if it is unknown, the pod has failed and stays so.
			f = f.As(diagnosis.Failing).Final()
		}
		if !p.gone.IsZero() {
			f = f.Becausef(diagnosis.SourceStatus, "this is its last state: the pod was gone at %s", p.gone.UTC().Format(time.RFC3339))
			f.Next = nil
		}
		d.Verdict, d.Findings[i] = d.Verdict.Worse(f.Verdict), f
	}
	d.Missing = append(slices.Clone(p.snapshot.Missing), p.missing...)
	return d
}

func (p *subject) findings() []diagnosis.Finding {
	if p.Status.Phase == "" && p.UID == "" {
		return diagnosis.Found(diagnosis.CauseUnknown, "the pod has no status: this is a manifest, not a pod read from a cluster").
			Try(p.kubectl("get", "pod", p.Name, "-o", "yaml")).Alone()
	}
	for _, rule := range rules {
		if found := rule(p); len(found) > 0 {
			return found
		}
	}
	return unexplained(p).Alone()
}
