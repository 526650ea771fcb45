// Package setup explains what comes before a pod's first container: volumes, the sandbox and a
// virtual node's provider.
package setup

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes that the rules in this file find.
var (
	CauseStaticPodPredecessor = diagnosis.Declare(diagnosis.Declaration{
		ID: "static-pod-predecessor", Area: diagnosis.Setup, Verdict: diagnosis.Waiting,
		Meaning: "A static pod is still stopping, which holds up its successor",
		Fix:     "Wait for its grace period; make it handle SIGTERM",
	})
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
	CauseSandboxNetworkFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "sandbox-network-failed", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
		Meaning: "The network plugin failed",
		Fix:     "Check its pod on the node, and its free addresses",
	})
	CauseSandboxCreateFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "sandbox-create-failed", Area: diagnosis.Setup, Verdict: diagnosis.Failing,
		Meaning: "The runtime cannot create the sandbox",
		Fix:     "Check the runtime class and the runtime's log",
	})
)

// Explain explains what comes before any container: volumes, then the sandbox. These fail only in
// events, and an event counts only if the pod has not got further since.
func Explain(p *evidence.Subject) []diagnosis.Finding {
	if podfacts.Ended(p.Pod) || podfacts.Ready(p.Pod) {
		return nil
	}
	all := evidence.ContainersOf(p.Pod)
	// A container that runs, or that complains of its image or configuration, has its sandbox.
	if slices.ContainsFunc(all, func(c evidence.Container) bool {
		return c.State.Running != nil || !c.Queued() && c.State.Waiting != nil && c.State.Waiting.Reason != "CrashLoopBackOff"
	}) {
		return nil
	}
	sandbox := podfacts.Condition(p.Pod, corev1.PodReadyToStartContainers).Status
	// After a node's reboot the containers show their old exits while the sandbox cannot be made.
	if sandbox == corev1.ConditionTrue || sandbox == "" && slices.ContainsFunc(all, func(c evidence.Container) bool { return !c.Queued() }) {
		return nil
	}
	progress := p.Events.WithReason("Pulling", "Pulled", "Created", "Started").LastTime()
	current := p.Events.Where(func(e evidence.Event) bool { return e.Last.After(progress) })
	sandboxFailures := current.WithReason("FailedCreatePodSandBox", "NetworkNotReady")
	// The kubelet mounts volumes before it makes the sandbox.
	mounted := sandboxFailures.WithReason("FailedCreatePodSandBox").LastTime()
	if found := volumeFailures(p, current.Where(func(e evidence.Event) bool { return e.Last.After(mounted) })); found != nil {
		return found
	}
	if e, ok := sandboxFailures.Newest(); ok {
		return sandboxFailure(p, e).Alone()
	}
	// The kubelet repeats this for as long as it lasts, if only as often as its rate limit allows.
	if e, ok := current.WithReason("VolumePermissionChangeInProgress").Newest(); ok && p.Now.Sub(e.Last) < 2*evidence.SilenceAllowance {
		return diagnosis.Found(diagnosis.CauseStarting, "node %s is still giving a volume's files to the pod's fsGroup; fsGroupChangePolicy OnRootMismatch avoids that", p.Spec.NodeName).
			Citing(e.Evidence()).Try(p.WaitCommand()).Alone()
	}
	if progress.IsZero() {
		if found := unattachedVolumes(p); found != nil {
			return found
		}
	}
	return virtualSetup(p)
}

var sandboxID = regexp.MustCompile(` ?(for sandbox )?"?\b[0-9a-f]{64}\b"?`)

func sandboxFailure(p *evidence.Subject, e evidence.Event) diagnosis.Finding {
	detail := sandboxID.ReplaceAllString(errtext.After(e.Message, "desc = "), "")
	if e.Reason == "NetworkNotReady" || errtext.Mentions(e.Message, "setup network", "set up network", "pod network", "network plugin", "networkPlugin", "CNI ") {
		return diagnosis.Found(CauseSandboxNetworkFailed, "node %s cannot set up the pod's network: %s", p.Spec.NodeName, errtext.After(detail, "failed (add): ")).
			Citing(e.Evidence()).Try(diagnosis.Kubectl("kube-system", "get", "pods", "--field-selector", "spec.nodeName="+p.Spec.NodeName))
	}
	f := diagnosis.Found(CauseSandboxCreateFailed, "node %s cannot create the pod's sandbox: %s", p.Spec.NodeName, detail).Citing(e.Evidence())
	if class := ptr.Deref(p.Spec.RuntimeClassName, ""); class != "" {
		return f.Try(diagnosis.Kubectl("", "get", "runtimeclass", class, "-o", "yaml"))
	}
	return f.Try(p.NodeLogCommand())
}

var (
	volumeInMessage = regexp.MustCompile(`for volume "([^"]+)"`)
	MissingSource   = regexp.MustCompile(`(?i)\b(secret|configmap)s? "([^"]+)" not found`)
)

// volumeFailures gives one finding for each volume that still fails.
func volumeFailures(p *evidence.Subject, current evidence.Events) []diagnosis.Finding {
	failures := current.WithReason("FailedMount", "FailedMapVolume", "FailedAttachVolume")
	var found []diagnosis.Finding
	seen := map[string]bool{}
	for _, e := range slices.Backward(current.WithReason("FailedMount", "FailedMapVolume", "FailedAttachVolume", "SuccessfulAttachVolume")) {
		match := volumeInMessage.FindStringSubmatch(e.Message)
		if match == nil || seen[match[1]] {
			continue
		}
		volume := match[1]
		seen[volume] = true
		// The kubelet retries every two minutes: a volume that has long been quiet has mended.
		quiet := failures.LastTime().Sub(e.Last) > 3*evidence.SilenceAllowance
		attachment := attachment(p, volume)
		attached := e.Reason == "FailedAttachVolume" && attachment != nil && attachment.Status.Attached
		if e.Warning && !quiet && !attached {
			found = append(found, volumeFailure(p, volume, e))
		}
	}
	slices.Reverse(found)
	if found == nil {
		found = unattachedVolumes(p)
	}
	// A failure that names no volume speaks last: "Unable to attach or mount volumes" is only a timeout.
	general := failures.Where(func(e evidence.Event) bool {
		return !volumeInMessage.MatchString(e.Message) || errtext.Mentions(e.Message, "Unable to attach or mount", "Unable to mount")
	})
	if e, ok := general.Newest(); ok && found == nil {
		return diagnosis.Found(CauseVolumeMountFailed, "node %s cannot mount its volumes: %s", p.Spec.NodeName, errtext.After(e.Message, "mount volumes: ")).
			Citing(e.Evidence()).Try(p.NodeLogCommand()).Alone()
	}
	if len(failures) == 0 {
		return nil
	}
	return found
}

func volumeFailure(p *evidence.Subject, volume string, e evidence.Event) diagnosis.Finding {
	detail := errtext.After(e.Message, `for volume "`+volume+`"`)
	detail = strings.TrimLeft(detail, ": ")
	source := MissingSource.FindStringSubmatch(detail)
	var f diagnosis.Finding
	switch {
	case e.Reason == "FailedAttachVolume":
		f = diagnosis.Found(CauseVolumeAttachFailed, "volume %s cannot be attached to node %s: %s", volume, p.Spec.NodeName, detail).
			Try(diagnosis.Kubectl("", "get", "volumeattachments"))
		if a := attachment(p, volume); a != nil {
			f = f.Because(diagnosis.SourceVolume, describeAttachment(a))
		}
	case source != nil:
		f = diagnosis.Found(CauseVolumeSourceMissing, "volume %s needs %s %q, which does not exist", volume, SourceKind(source[1]), source[2]).
			Try(p.Kubectl("get", strings.ToLower(source[1])+"s"))
	case errtext.Mentions(detail, "non-existent config key", "non-existent secret key"):
		f = diagnosis.Found(CauseVolumeSourceMissing, "volume %s needs key %q, which its source lacks", volume, errtext.After(detail, "key: ")).
			Try(p.ShowField(".spec.volumes"))
	case errtext.Mentions(detail, "hostPath type check failed"):
		f = diagnosis.Found(CauseHostPathTypeMismatch, "volume %s does not match its hostPath type on node %s: %s", volume, p.Spec.NodeName, errtext.After(detail, "check failed: ")).
			Try(p.ShowField(".spec.volumes"))
	default:
		f = diagnosis.Found(CauseVolumeMountFailed, "volume %s cannot be mounted on node %s: %s", volume, p.Spec.NodeName, detail).Try(p.Describe())
	}
	return f.Citing(e.Evidence())
}

func SourceKind(word string) string {
	if strings.EqualFold(word, "secret") {
		return "Secret"
	}
	return "ConfigMap"
}

// unattachedVolumes speaks before the first event does, which comes only when the attach times out.
func unattachedVolumes(p *evidence.Subject) []diagnosis.Finding {
	var found []diagnosis.Finding
	for _, name := range evidence.ClaimNames(p.Pod) {
		claim := evidence.Get[*corev1.PersistentVolumeClaim](p.Reader, evidence.ClaimKind, p.Namespace, name)
		if claim == nil {
			continue
		}
		a := attachment(p, claim.Spec.VolumeName)
		if a == nil || a.Status.Attached || a.Status.AttachError == nil && p.Now.Sub(a.CreationTimestamp.Time) < 2*evidence.PickupAllowance {
			continue
		}
		found = append(found, diagnosis.Found(CauseVolumeAttachFailed, "volume %s is still not attached to node %s after %s",
			claim.Spec.VolumeName, p.Spec.NodeName, evidence.Span(a.CreationTimestamp.Time, p.Now)).
			Because(diagnosis.SourceVolume, describeAttachment(a)).Try(diagnosis.Kubectl("", "describe", "volumeattachment", a.Name)))
	}
	return found
}

func attachment(p *evidence.Subject, volume string) *storagev1.VolumeAttachment {
	node := p.Spec.NodeName
	search := evidence.Search{Kind: evidence.VolumeAttachmentKind, ID: "attachment " + volume + " " + node, Limit: 1}
	search.Match = func(obj evidence.Object) bool {
		a, ok := obj.(*storagev1.VolumeAttachment)
		return ok && a.Spec.NodeName == node && ptr.Deref(a.Spec.Source.PersistentVolumeName, "") == volume
	}
	if len(evidence.ClaimNames(p.Pod)) == 0 {
		return nil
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

// StaticPredecessor explains a static pod whose manifest changed. The kubelet starts the new pod
// only once the old one of that name has stopped, and until then the mirror pod looks unchanged.
func StaticPredecessor(p *evidence.Subject) []diagnosis.Finding {
	if !podfacts.IsMirror(p.Pod) || podfacts.Ended(p.Pod) {
		return nil
	}
	const summary = "static pod %s on node %s has been stopping for %s; a new one of that name cannot start until it has stopped"
	finding := func(stop evidence.Event) []diagnosis.Finding {
		return diagnosis.Found(CauseStaticPodPredecessor, summary, p.Name, p.Spec.NodeName, evidence.Span(stop.Last, p.Now)).Citing(stop.Evidence()).
			Becausef(diagnosis.SourceSpec, "grace period %ds; deleting the mirror pod does not stop a static pod",
				ptr.Deref(p.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)).Try(p.NodeLogCommand()).Alone()
	}
	untouched := true
	for _, c := range evidence.ContainersOf(p.Pod) {
		untouched = untouched && c.Queued()
		stop, ok := p.Events.Of(c.Name).WithReason("Killing").Saying("Stopping container").Newest()
		if ok && c.State.Running != nil && stop.Last.Unix() > c.State.Running.StartedAt.Unix() {
			return finding(stop)
		}
	}
	if untouched && len(p.Events) == 0 {
		if stop, ok := p.Store.EventsNamed(evidence.KeyOf(p.Pod)).WithReason("Killing", "FailedKillPod").Newest(); ok {
			return finding(stop)
		}
	}
	return nil
}
