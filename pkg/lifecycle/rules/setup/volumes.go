package setup

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/roots"
)

// The causes of a pod whose volumes are not ready.
var (
	CauseVolumeSourceMissing = diagnosis.Declare(diagnosis.Declaration{
		ID: "volume-source-missing", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
		Meaning: "A volume's Secret, ConfigMap or key does not exist",
		Fix:     "Create it, or mark it `optional`",
	})
	CauseHostPathTypeMismatch = diagnosis.Declare(diagnosis.Declaration{
		ID: "hostpath-type-mismatch", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
		Meaning: "A host path is not of the declared type",
		Fix:     "Correct the path or the type",
	})
	CauseVolumeAttachFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "volume-attach-failed", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
		Meaning: "A volume cannot be attached",
		Fix:     "Check the CSI attacher, and whether another node holds the volume",
	})
	CauseVolumeMountFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "volume-mount-failed", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
		Meaning: "A volume cannot be mounted",
		Fix:     "Check the CSI node plugin and the storage",
	})
)

var volumeInMessage = regexp.MustCompile(`for volume "([^"]+)"`)

// repeatAllowance is how long the kubelet's rate limit may hold back an event that it keeps repeating.
const repeatAllowance = 3 * evidence.SilenceAllowance

// volumeFailures gives one finding for each volume that still fails.
func volumeFailures(p *evidence.Subject, current evidence.Events) []diagnosis.Finding {
	failures := current.WithReason("FailedMount", "FailedMapVolume", "FailedAttachVolume")
	if len(failures) == 0 {
		return nil
	}
	// "Unable to attach or mount volumes" is only the timeout that follows the others.
	general := func(e evidence.Event) bool {
		return !volumeInMessage.MatchString(e.Message) ||
			errtext.Mentions(e.Message, "Unable to attach or mount", "Unable to mount")
	}
	latest := failures.Except(general).LastTime()
	var found []diagnosis.Finding
	seen := map[string]bool{}
	attempts := current.WithReason("FailedMount", "FailedMapVolume", "FailedAttachVolume", "SuccessfulAttachVolume")
	for _, e := range slices.Backward(attempts) {
		match := volumeInMessage.FindStringSubmatch(e.Message)
		if match == nil || seen[match[1]] {
			continue
		}
		volume := match[1]
		seen[volume] = true
		if e.Warning && !mended(p, volume, e, latest) {
			found = append(found, volumeFailure(p, volume, bestFailure(failures, volume, e)))
		}
	}
	slices.Reverse(found)
	if found == nil {
		found = unattachedVolumes(p)
	}
	if f, ok := changingOwnership(p, current); ok && found == nil {
		return f.Alone()
	}
	if e, ok := failures.Where(general).Newest(); ok && found == nil {
		return diagnosis.Found(CauseVolumeMountFailed, "node %s cannot mount its volumes", p.Spec.NodeName).
			Saying(errtext.After(e.Message, "mount volumes: ")).Citing(e.Evidence()).Try(p.NodeLogCommand()).Alone()
	}
	return found
}

// changingOwnership explains a mount that takes long, and makes the kubelet report timeouts meanwhile.
func changingOwnership(p *evidence.Subject, current evidence.Events) (diagnosis.Finding, bool) {
	e, reported := current.WithReason("VolumePermissionChangeInProgress").Newest()
	// The kubelet repeats the event for as long as it lasts.
	if !reported || p.Now.Sub(e.Last) >= repeatAllowance {
		return diagnosis.Finding{}, false
	}
	const summary = "node %s is still giving a volume's files to the pod's fsGroup; fsGroupChangePolicy OnRootMismatch avoids that"
	return diagnosis.Found(diagnosis.CauseStarting, summary, p.Spec.NodeName).Citing(e.Evidence()).Try(p.WaitCommand()), true
}

// mended reports a failure that has passed. The kubelet retries a mount every two minutes, so one
// that has long been quiet beside others has worked. A failed attach may be reported only once.
func mended(p *evidence.Subject, volume string, e evidence.Event, latest time.Time) bool {
	if e.Reason != "FailedAttachVolume" {
		return latest.Sub(e.Last) > repeatAllowance
	}
	a := attachment(p, volume)
	return a != nil && a.Status.Attached
}

// stillBusy reports what a driver answers while an earlier call, whose error says more, still hangs.
func stillBusy(e evidence.Event) bool {
	return errtext.Mentions(e.Message, "operation with the given Volume", "operation for the given volume",
		"already in progress", "context deadline exceeded")
}

// bestFailure prefers an earlier failure of the volume to a last one that only reports a timeout.
func bestFailure(failures evidence.Events, volume string, last evidence.Event) evidence.Event {
	if !stillBusy(last) {
		return last
	}
	others := failures.WithReason(last.Reason).Saying(`for volume "` + volume + `"`).
		Since(last.Last.Add(-repeatAllowance)).Except(stillBusy)
	if e, ok := others.Newest(); ok {
		return e
	}
	return last
}

func volumeFailure(p *evidence.Subject, volume string, e evidence.Event) diagnosis.Finding {
	_, detail, _ := strings.Cut(e.Message, `for volume "`+volume+`"`)
	detail = strings.TrimLeft(detail, ": ")
	if strings.HasPrefix(e.Message, "Multi-Attach error") {
		detail = "Multi-Attach error: " + detail
	}
	node := p.Spec.NodeName
	source, sourceMissing := sourceMissingIn(p, detail)
	var f diagnosis.Finding
	switch {
	case e.Reason == "FailedAttachVolume":
		f = diagnosis.Found(CauseVolumeAttachFailed, "volume %s cannot be attached to node %s", volume, node).
			Saying(detail).
			Try(diagnosis.Kubectl("", "get", "volumeattachments"))
		if a := attachment(p, volume); a != nil {
			f = f.Because(diagnosis.SourceVolume, describeAttachment(a))
		}
		f = inClaim(p, f, volume)
	case sourceMissing:
		const summary = "volume %s needs %s %q, which does not exist"
		f = lacking(p, diagnosis.Found(CauseVolumeSourceMissing, summary, volume, source.Kind.Kind, source.Name), source)
	case errtext.Mentions(detail, "non-existent config key", "non-existent secret key"):
		f = diagnosis.Found(CauseVolumeSourceMissing, "volume %s needs key %q, which its source lacks", volume,
			errtext.After(detail, "key: ")).
			Try(p.ShowField(".spec.volumes"))
	case errtext.Mentions(detail, "hostPath type check failed"):
		f = diagnosis.Found(CauseHostPathTypeMismatch, "volume %s does not match its hostPath type on node %s", volume,
			node).
			Saying(errtext.After(detail, "check failed: ")).Try(p.ShowField(".spec.volumes"))
	default:
		f = diagnosis.Found(CauseVolumeMountFailed, "volume %s cannot be mounted on node %s", volume, node).Saying(detail).
			Try(p.Describe())
		f = inClaim(p, f, volume)
	}
	return f.Citing(e.Evidence())
}

func claimsOf(p *evidence.Subject) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for _, name := range evidence.ClaimNames(p.Pod) {
		if claim := p.Claim(name); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// inClaim makes the claim of a PersistentVolume the finding's root.
func inClaim(p *evidence.Subject, f diagnosis.Finding, volume string) diagnosis.Finding {
	for _, claim := range claimsOf(p) {
		if claim.Spec.VolumeName == volume {
			f.Root = roots.Of(evidence.KeyOf(claim), f)
		}
	}
	return f
}

// unattachedVolumes speaks before the first event does, which comes only when the attach times out.
func unattachedVolumes(p *evidence.Subject) []diagnosis.Finding {
	var found []diagnosis.Finding
	for _, claim := range claimsOf(p) {
		volume := claim.Spec.VolumeName
		a := attachment(p, volume)
		if a == nil || a.Status.Attached {
			continue
		}
		if a.Status.AttachError == nil && p.Now.Sub(a.CreationTimestamp.Time) < 2*evidence.PickupAllowance {
			continue
		}
		f := diagnosis.Found(CauseVolumeAttachFailed, "volume %s is still not attached to node %s after %s",
			volume, p.Spec.NodeName, evidence.Span(a.CreationTimestamp.Time, p.Now)).Saying(describeAttachment(a)).
			Because(diagnosis.SourceVolume, "VolumeAttachment "+a.Name+" is not attached").
			Try(diagnosis.Kubectl("", "describe", "volumeattachment", a.Name))
		found = append(found, inClaim(p, f, volume))
	}
	return found
}

func attachment(p *evidence.Subject, volume string) *storagev1.VolumeAttachment {
	if len(evidence.ClaimNames(p.Pod)) == 0 {
		return nil
	}
	node := p.Spec.NodeName
	search := evidence.Search{Kind: evidence.VolumeAttachmentKind, ID: "attachment " + volume + " " + node, Limit: 1}
	search.Match = func(obj evidence.Object) bool {
		a, ok := obj.(*storagev1.VolumeAttachment)
		return ok && a.Spec.NodeName == node && ptr.Deref(a.Spec.Source.PersistentVolumeName, "") == volume
	}
	if found := evidence.Find[*storagev1.VolumeAttachment](p.Reader, search); len(found) > 0 {
		return found[0]
	}
	return nil
}

func describeAttachment(a *storagev1.VolumeAttachment) string {
	if a.Status.AttachError != nil {
		return "attacher " + a.Spec.Attacher + " reports: " + a.Status.AttachError.Message
	}
	return "attacher " + a.Spec.Attacher + " has not answered the VolumeAttachment"
}
