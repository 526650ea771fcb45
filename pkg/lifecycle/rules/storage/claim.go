// Package storage explains claims that have no volume and volumes that are broken, for a claim and for its pods.
package storage

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/storage/volume"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes of a claim.
var (
	CauseUnbound = diagnosis.Declare(diagnosis.Declaration{
		ID: "pvc-unbound", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "A PersistentVolumeClaim has no volume",
		Fix:     "Check its storage class and that class's provisioner",
	})
	CauseLost = diagnosis.Declare(diagnosis.Declaration{
		ID: "pvc-lost", Area: diagnosis.Objects, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The claim's PersistentVolume is gone",
		Fix:     "Restore the volume under the same name, or replace the claim",
	})
)

// ClassKind is that of a StorageClass.
var ClassKind = schema.GroupKind{Group: storagev1.GroupName, Kind: "StorageClass"}

// Provisioning reports whether a volume is being made for the claim.
func Provisioning(r *evidence.Reader, c *corev1.PersistentVolumeClaim) bool {
	events := r.EventsAbout(c).WithReason("ExternalProvisioning", "Provisioning", "ProvisioningFailed")
	return SelectedNode(c) != "" || len(events) > 0
}

// SelectedNode is the node that the scheduler has chosen for the claim's first pod, if it has.
func SelectedNode(c *corev1.PersistentVolumeClaim) string {
	return c.Annotations[volume.AnnSelectedNode]
}

// Unbound explains why a claim has no volume.
func Unbound(r *evidence.Reader, c *corev1.PersistentVolumeClaim) diagnosis.Finding {
	describe := diagnosis.Kubectl(c.Namespace, "describe", "pvc", c.Name)
	if c.Status.Phase == corev1.ClaimLost {
		return diagnosis.Found(CauseLost, "claim %s has lost its volume %s", c.Name, c.Spec.VolumeName).
			Citing(r.EventsAbout(c).NewestEvidence()).Try(describe)
	}
	class := volume.GetPersistentVolumeClaimClass(c)
	events := r.EventsAbout(c)
	e, reported := events.Warnings().Newest()
	if !reported {
		e, reported = events.Newest()
	}
	why := errtext.Gist(e.Message)
	switch {
	case e.Warning:
	case class != "" && c.Spec.VolumeName == "" && r.Absent(evidence.Key{Kind: ClassKind, Name: class}):
		why = "its StorageClass " + class + " does not exist, and no PersistentVolume of that class fits"
	case !reported && c.Spec.VolumeName != "":
		why = "it asks for PersistentVolume " + c.Spec.VolumeName
	case !reported && class == "":
		why = "it has no storage class, and no PersistentVolume fits"
	}
	return diagnosis.Found(CauseUnbound, "%s", text.Labelled("claim "+c.Name+" has no volume", why)).Citing(e.Evidence()).
		Becausef(diagnosis.SourceVolume, "%s for %s, storage class %q",
			cmp.Or(c.Status.Phase, corev1.ClaimPending), evidence.Span(c.CreationTimestamp.Time, r.Now), class).
		Try(describe, diagnosis.Kubectl("", "get", "storageclasses"))
}
