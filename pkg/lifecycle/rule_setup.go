package lifecycle

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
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

// setup explains what comes before any container: volumes, then the sandbox. These fail only in
// events, and an event counts only if the pod has not got further since.
func setup(p *subject) []diagnosis.Finding {
	if podfacts.Ended(p.Pod) || podfacts.Ready(p.Pod) {
		return nil
	}
	all := containersOf(p.Pod)
	// A container that runs, or that complains of its image or configuration, has its sandbox.
	if slices.ContainsFunc(all, func(c container) bool {
		return c.State.Running != nil || !c.queued() && c.State.Waiting != nil && c.State.Waiting.Reason != "CrashLoopBackOff"
	}) {
		return nil
	}
	sandbox := podfacts.Condition(p.Pod, corev1.PodReadyToStartContainers).Status
	// After a node's reboot the containers show their old exits while the sandbox cannot be made.
	if sandbox == corev1.ConditionTrue || sandbox == "" && slices.ContainsFunc(all, func(c container) bool { return !c.queued() }) {
		return nil
	}
	progress := p.events.reason("Pulling", "Pulled", "Created", "Started").lastTime()
	current := p.events.where(func(e event) bool { return e.last.After(progress) })
	sandboxFailures := current.reason("FailedCreatePodSandBox", "NetworkNotReady")
	// The kubelet mounts volumes before it makes the sandbox.
	mounted := sandboxFailures.reason("FailedCreatePodSandBox").lastTime()
	if found := volumeFailures(p, current.where(func(e event) bool { return e.last.After(mounted) })); found != nil {
		return found
	}
	if e, ok := sandboxFailures.newest(); ok {
		return sandboxFailure(p, e).Alone()
	}
	// The kubelet repeats this for as long as it lasts, if only as often as its rate limit allows.
	if e, ok := current.reason("VolumePermissionChangeInProgress").newest(); ok && p.now.Sub(e.last) < 2*silenceAllowance {
		return diagnosis.Found(diagnosis.CauseStarting, "node %s is still giving a volume's files to the pod's fsGroup; fsGroupChangePolicy OnRootMismatch avoids that", p.Spec.NodeName).
			Citing(e.evidence()).Try(p.waitCommand()).Alone()
	}
	if progress.IsZero() {
		if found := unattachedVolumes(p); found != nil {
			return found
		}
	}
	return virtualSetup(p)
}

var sandboxID = regexp.MustCompile(` ?(for sandbox )?"?\b[0-9a-f]{64}\b"?`)

func sandboxFailure(p *subject, e event) diagnosis.Finding {
	detail := sandboxID.ReplaceAllString(after(e.message, "desc = "), "")
	if e.reason == "NetworkNotReady" || mentions(e.message, "setup network", "set up network", "pod network", "network plugin", "networkPlugin", "CNI ") {
		return diagnosis.Found(CauseSandboxNetworkFailed, "node %s cannot set up the pod's network: %s", p.Spec.NodeName, after(detail, "failed (add): ")).
			Citing(e.evidence()).Try(diagnosis.Kubectl("kube-system", "get", "pods", "--field-selector", "spec.nodeName="+p.Spec.NodeName))
	}
	f := diagnosis.Found(CauseSandboxCreateFailed, "node %s cannot create the pod's sandbox: %s", p.Spec.NodeName, detail).Citing(e.evidence())
	if class := ptr.Deref(p.Spec.RuntimeClassName, ""); class != "" {
		return f.Try(diagnosis.Kubectl("", "get", "runtimeclass", class, "-o", "yaml"))
	}
	return f.Try(p.nodeLogCommand())
}

var (
	volumeInMessage = regexp.MustCompile(`for volume "([^"]+)"`)
	missingSource   = regexp.MustCompile(`(?i)\b(secret|configmap)s? "([^"]+)" not found`)
)

// volumeFailures gives one finding for each volume that still fails.
func volumeFailures(p *subject, current eventList) []diagnosis.Finding {
	failures := current.reason("FailedMount", "FailedMapVolume", "FailedAttachVolume")
	var found []diagnosis.Finding
	seen := map[string]bool{}
	for _, e := range slices.Backward(current.reason("FailedMount", "FailedMapVolume", "FailedAttachVolume", "SuccessfulAttachVolume")) {
		match := volumeInMessage.FindStringSubmatch(e.message)
		if match == nil || seen[match[1]] {
			continue
		}
		volume := match[1]
		seen[volume] = true
		// The kubelet retries every two minutes: a volume that has long been quiet has mended.
		quiet := failures.lastTime().Sub(e.last) > 3*silenceAllowance
		attachment := p.attachment(volume)
		attached := e.reason == "FailedAttachVolume" && attachment != nil && attachment.Status.Attached
		if e.warning && !quiet && !attached {
			found = append(found, volumeFailure(p, volume, e))
		}
	}
	slices.Reverse(found)
	if found == nil {
		found = unattachedVolumes(p)
	}
	// A failure that names no volume speaks last: "Unable to attach or mount volumes" is only a timeout.
	general := failures.where(func(e event) bool {
		return !volumeInMessage.MatchString(e.message) || mentions(e.message, "Unable to attach or mount", "Unable to mount")
	})
	if e, ok := general.newest(); ok && found == nil {
		return diagnosis.Found(CauseVolumeMountFailed, "node %s cannot mount its volumes: %s", p.Spec.NodeName, after(e.message, "mount volumes: ")).
			Citing(e.evidence()).Try(p.nodeLogCommand()).Alone()
	}
	if len(failures) == 0 {
		return nil
	}
	return found
}

func volumeFailure(p *subject, volume string, e event) diagnosis.Finding {
	detail := after(e.message, `for volume "`+volume+`"`)
	detail = strings.TrimLeft(detail, ": ")
	source := missingSource.FindStringSubmatch(detail)
	var f diagnosis.Finding
	switch {
	case e.reason == "FailedAttachVolume":
		f = diagnosis.Found(CauseVolumeAttachFailed, "volume %s cannot be attached to node %s: %s", volume, p.Spec.NodeName, detail).
			Try(diagnosis.Kubectl("", "get", "volumeattachments"))
		if a := p.attachment(volume); a != nil {
			f = f.Because(diagnosis.SourceVolume, describeAttachment(a))
		}
	case source != nil:
		f = diagnosis.Found(CauseVolumeSourceMissing, "volume %s needs %s %q, which does not exist", volume, sourceKind(source[1]), source[2]).
			Try(p.kubectl("get", strings.ToLower(source[1])+"s"))
	case mentions(detail, "non-existent config key", "non-existent secret key"):
		f = diagnosis.Found(CauseVolumeSourceMissing, "volume %s needs key %q, which its source lacks", volume, after(detail, "key: ")).
			Try(p.showField(".spec.volumes"))
	case mentions(detail, "hostPath type check failed"):
		f = diagnosis.Found(CauseHostPathTypeMismatch, "volume %s does not match its hostPath type on node %s: %s", volume, p.Spec.NodeName, after(detail, "check failed: ")).
			Try(p.showField(".spec.volumes"))
	default:
		f = diagnosis.Found(CauseVolumeMountFailed, "volume %s cannot be mounted on node %s: %s", volume, p.Spec.NodeName, detail).Try(p.describe())
	}
	return f.Citing(e.evidence())
}

func sourceKind(word string) string {
	if strings.EqualFold(word, "secret") {
		return "Secret"
	}
	return "ConfigMap"
}

// unattachedVolumes speaks before the first event does, which comes only when the attach times out.
func unattachedVolumes(p *subject) []diagnosis.Finding {
	var found []diagnosis.Finding
	for _, name := range claimNames(p.Pod) {
		claim := lookup[*corev1.PersistentVolumeClaim](p.snapshot, "PersistentVolumeClaim", p.Namespace, name)
		if claim == nil {
			continue
		}
		a := p.attachment(claim.Spec.VolumeName)
		if a == nil || a.Status.Attached || a.Status.AttachError == nil && p.now.Sub(a.CreationTimestamp.Time) < 2*pickupAllowance {
			continue
		}
		found = append(found, diagnosis.Found(CauseVolumeAttachFailed, "volume %s is still not attached to node %s after %s",
			claim.Spec.VolumeName, p.Spec.NodeName, span(a.CreationTimestamp.Time, p.now)).
			Because(diagnosis.SourceVolume, describeAttachment(a)).Try(diagnosis.Kubectl("", "describe", "volumeattachment", a.Name)))
	}
	return found
}

func (p *subject) attachment(volume string) *storagev1.VolumeAttachment {
	for _, obj := range p.snapshot.objects["VolumeAttachment"] {
		a, ok := obj.(*storagev1.VolumeAttachment)
		if ok && a.Spec.NodeName == p.Spec.NodeName && ptr.Deref(a.Spec.Source.PersistentVolumeName, "") == volume {
			return a
		}
	}
	return nil
}

func describeAttachment(a *storagev1.VolumeAttachment) string {
	if a.Status.AttachError != nil {
		return "attacher " + a.Spec.Attacher + " reports: " + a.Status.AttachError.Message
	}
	return "attacher " + a.Spec.Attacher + " has not answered the VolumeAttachment"
}

// staticPredecessor explains a static pod whose manifest changed. The kubelet starts the new pod
// only once the old one of that name has stopped, and until then the mirror pod looks unchanged.
func staticPredecessor(p *subject) []diagnosis.Finding {
	if !podfacts.IsMirror(p.Pod) || podfacts.Ended(p.Pod) {
		return nil
	}
	const summary = "static pod %s on node %s has been stopping for %s; a new one of that name cannot start until it has stopped"
	finding := func(stop event) []diagnosis.Finding {
		return diagnosis.Found(CauseStaticPodPredecessor, summary, p.Name, p.Spec.NodeName, span(stop.last, p.now)).Citing(stop.evidence()).
			Becausef(diagnosis.SourceSpec, "grace period %ds; deleting the mirror pod does not stop a static pod",
				ptr.Deref(p.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)).Try(p.nodeLogCommand()).Alone()
	}
	untouched := true
	for _, c := range containersOf(p.Pod) {
		untouched = untouched && c.queued()
		stop, ok := p.events.of(c.Name).reason("Killing").saying("Stopping container").newest()
		if ok && c.State.Running != nil && stop.last.Unix() > c.State.Running.StartedAt.Unix() {
			return finding(stop)
		}
	}
	if untouched && len(p.events) == 0 {
		if stop, ok := p.snapshot.eventsNamed("Pod", p.Namespace, p.Name).reason("Killing", "FailedKillPod").newest(); ok {
			return finding(stop)
		}
	}
	return nil
}
