package scheduling

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes that the rules in this file find.
var (
	CausePVCMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "pvc-missing", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "A claim does not exist or is being deleted",
		Fix:     "Create the claim, or correct its name",
	})
	CausePVCUnbound = diagnosis.Declare(diagnosis.Declaration{
		ID: "pvc-unbound", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "A claim has no volume",
		Fix:     "Check its storage class and provisioner",
	})
)

func claim(p *evidence.Subject, name string) *corev1.PersistentVolumeClaim {
	return evidence.Get[*corev1.PersistentVolumeClaim](p.Reader, evidence.ClaimKind, p.Namespace, name)
}

var unusableClaim = regexp.MustCompile(`persistentvolumeclaim "([^"]+)" (not found|is being deleted)`)

// claimProblems explains an unscheduled pod by its claims. message is the scheduler's, if any.
func claimProblems(p *evidence.Subject, message string) []diagnosis.Finding {
	if m := unusableClaim.FindStringSubmatch(message); m != nil {
		state := "does not exist"
		if m[2] != "not found" {
			state = m[2]
		}
		if claim := claim(p, m[1]); claim == nil || claim.DeletionTimestamp != nil {
			return diagnosis.Found(CausePVCMissing, "it needs PersistentVolumeClaim %q, which %s", m[1], state).
				Because(diagnosis.SourceStatus, m[0]).Try(p.Kubectl("get", "pvc")).Alone()
		}
	}
	// A claim that waits for its first consumer is Pending whenever the pod does not fit, and is
	// then a symptom. If the pod does fit, the scheduler says nothing while the volume is made.
	blamed := errtext.Mentions(message, "unbound immediate PersistentVolumeClaims", `plugin "VolumeBinding"`, "persistent volumes to bind", "non-existent persistentvolume", "persistentvolumeclaim \"")
	var found []diagnosis.Finding
	for _, name := range evidence.ClaimNames(p.Pod) {
		claim := claim(p, name)
		if claim == nil || claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		events := p.EventsAbout(claim)
		provisioning := claim.Annotations["volume.kubernetes.io/selected-node"] != "" || len(events.WithReason("ExternalProvisioning", "Provisioning", "ProvisioningFailed")) > 0
		customScheduler := p.Spec.SchedulerName != "" && p.Spec.SchedulerName != corev1.DefaultSchedulerName
		if blamed || message == "" && (provisioning || !customScheduler) {
			found = append(found, unboundClaim(p, claim, events))
		}
	}
	if found == nil && errtext.Mentions(message, "unbound immediate PersistentVolumeClaims") {
		return diagnosis.Found(CausePVCUnbound, "it waits for a volume for claim %s", text.Few(evidence.ClaimNames(p.Pod))).
			Because(diagnosis.SourceStatus, "pod has unbound immediate PersistentVolumeClaims").Try(p.Kubectl("describe", "pvc")).Alone()
	}
	return found
}

func unboundClaim(p *evidence.Subject, claim *corev1.PersistentVolumeClaim, events evidence.Events) diagnosis.Finding {
	f := diagnosis.Found(CausePVCUnbound, "claim %s has no volume", claim.Name)
	e, ok := events.Where(func(e evidence.Event) bool { return e.Warning }).Newest()
	if !ok {
		e, ok = events.Newest()
	}
	if ok {
		f = diagnosis.Found(CausePVCUnbound, "claim %s has no volume: %s", claim.Name, e.Message).Citing(e.Evidence())
	}
	return f.Becausef(diagnosis.SourceVolume, "%s for %s, storage class %q", claim.Status.Phase, evidence.Span(claim.CreationTimestamp.Time, p.Now), ptr.Deref(claim.Spec.StorageClassName, "")).
		Try(p.Kubectl("describe", "pvc", claim.Name), diagnosis.Kubectl("", "get", "storageclasses"))
}
