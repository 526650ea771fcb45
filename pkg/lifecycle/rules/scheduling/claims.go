package scheduling

import (
	"cmp"
	"regexp"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/storage"
)

// CausePVCMissing is found in a pod that the scheduler refuses for its claim.
var CausePVCMissing = diagnosis.Declare(diagnosis.Declaration{
	ID: "pvc-missing", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
	Meaning: "A claim does not exist or is being deleted",
	Fix:     "Create the claim, or correct its name",
})

func claimKey(p *evidence.Subject, name string) evidence.Key {
	return evidence.Key{Kind: evidence.ClaimKind, Namespace: p.Namespace, Name: name}
}

var (
	unusableClaim = regexp.MustCompile(`persistentvolumeclaim "([^"]+)" (not found|is being deleted)`)
	// awaitingVolume are the scheduler's words for a claim that has no volume.
	awaitingVolume = []string{"unbound immediate PersistentVolumeClaims", `PreBind plugin "VolumeBinding"`}
	blamingClaims  = append([]string{
		`plugin "VolumeBinding"`, "persistent volumes to bind", "non-existent persistentvolume", `persistentvolumeclaim "`,
	}, awaitingVolume...)
)

// claimProblems explains an unscheduled pod by its claims. message is the scheduler's, if any.
func claimProblems(p *evidence.Subject, message string) []diagnosis.Finding {
	if f, ok := missingClaim(p, message); ok {
		return f.Alone()
	}
	var found []diagnosis.Finding
	names := evidence.ClaimNames(p.Pod)
	for _, name := range names {
		if c := p.Claim(name); c != nil && c.Status.Phase != corev1.ClaimBound && holdsUp(p, c, message) {
			f := storage.Unbound(p.Reader, c)
			f.Root = roots.Of(claimKey(p, name), f)
			found = append(found, f)
		}
	}
	if found == nil && errtext.Mentions(message, awaitingVolume...) {
		return diagnosis.Found(storage.CauseUnbound, "it waits for a volume for claim %s", text.Few(names)).
			Saying(schedmsg.Parse(message).String()).Because(diagnosis.SourceStatus, message).
			Try(p.Kubectl("describe", "pvc")).Alone()
	}
	return found
}

func missingClaim(p *evidence.Subject, message string) (diagnosis.Finding, bool) {
	m := unusableClaim.FindStringSubmatch(message)
	if m == nil {
		return diagnosis.Finding{}, false
	}
	name, state := m[1], m[2]
	if state == "not found" {
		state = "does not exist"
	}
	f := diagnosis.Found(CausePVCMissing, "it needs PersistentVolumeClaim %q, which %s", name, state).
		Because(diagnosis.SourceStatus, m[0]).Try(p.Kubectl("get", "pvc"))
	c := p.Claim(name)
	return roots.In(f, claimKey(p, name), "claim %s %s", name, state), c == nil || c.DeletionTimestamp != nil
}

// holdsUp reports whether an unbound claim is why the pod has no node. One that waits for its first
// consumer is Pending whenever the pod does not fit, and is then a symptom. If the pod does fit, the
// scheduler says nothing new while the volume is made.
func holdsUp(p *evidence.Subject, c *corev1.PersistentVolumeClaim, message string) bool {
	switch {
	case errtext.Mentions(message, blamingClaims...):
		return true
	case message != "":
		return p.Status.NominatedNodeName != "" && storage.SelectedNode(c) != ""
	}
	defaultScheduler := cmp.Or(p.Spec.SchedulerName, corev1.DefaultSchedulerName) == corev1.DefaultSchedulerName
	return storage.Provisioning(p.Reader, c) || defaultScheduler && groupOf(p.Pod) == ""
}
