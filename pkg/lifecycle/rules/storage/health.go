package storage

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// CauseUnhealthy is found in a claim, and in a pod that has mounted the volume.
var CauseUnhealthy = diagnosis.Declare(diagnosis.Declaration{
	ID: "volume-unhealthy", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
	Meaning: "The storage driver reports that a volume is inaccessible or has lost data",
	Fix:     "Read the driver's message, and repair or restore the volume",
})

// Unhealthy passes over a volume that is only degraded, since that still works.
func Unhealthy(what string, conditions []corev1.VolumeHealthCondition) (diagnosis.Finding, bool) {
	for _, c := range conditions {
		if c.Status == corev1.VolumeHealthInaccessible || c.Status == corev1.VolumeHealthDataLoss {
			why := text.Labelled(c.Reason, c.Message)
			return diagnosis.Found(CauseUnhealthy, "the driver of %s reports %s: %s", what, c.Status, why).
				Because(diagnosis.SourceVolume, why), true
		}
	}
	return diagnosis.Finding{}, false
}

// Health is the rule for a pod whose node reports a broken volume.
func Health(p *evidence.Subject) []diagnosis.Finding {
	var found []diagnosis.Finding
	for _, v := range p.Status.VolumeHealth {
		if f, ok := Unhealthy("volume "+v.Name, v.HealthConditions); ok && !podfacts.Ended(p.Pod) {
			found = append(found, f.Try(p.ShowField(".status.volumeHealth")))
		}
	}
	return found
}
