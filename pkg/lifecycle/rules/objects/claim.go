package objects

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/storage"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// The causes of a claim, beside those that its pods can have too.
var (
	CauseClaimAwaitingConsumer = diagnosis.Declare(diagnosis.Declaration{
		ID: "pvc-awaiting-consumer", Area: diagnosis.Objects, Verdict: diagnosis.Waiting,
		Meaning: "The claim's class makes a volume only once a pod that uses the claim is scheduled",
		Fix:     "Start such a pod",
	})
	CauseClaimInUse = diagnosis.Declare(diagnosis.Declaration{
		ID: "pvc-in-use", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "The claim was deleted, but stays for as long as a pod uses it",
		Fix:     "Remove those pods; the claim and perhaps its data then go",
	})
	CauseClaimChangeFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "pvc-change-failed", Area: diagnosis.Objects, Verdict: diagnosis.Failing,
		Meaning: "The claim's volume could not be expanded or modified",
		Fix:     "Read the driver's message; a lower request that is still above today's size ends the attempts",
	})
	CauseClaimChanging = diagnosis.Declare(diagnosis.Declaration{
		ID: "pvc-changing", Area: diagnosis.Objects, Verdict: diagnosis.Waiting,
		Meaning: "The claim's volume is still smaller than the claim asks",
		Fix:     "Wait; some drivers finish only when a pod mounts the volume again",
	})
)

// claim is a PersistentVolumeClaim under diagnosis.
type claim struct {
	*corev1.PersistentVolumeClaim
	*evidence.Reader
}

func (c claim) describe() diagnosis.Command {
	return diagnosis.Kubectl(c.Namespace, "describe", "pvc", c.Name)
}

// ExplainClaim is the rule for a PersistentVolumeClaim.
func ExplainClaim(r *evidence.Reader, obj evidence.Object) evidence.Report {
	typed, ok := obj.(*corev1.PersistentVolumeClaim)
	if !ok {
		return workload.ExplainAny(r, obj)
	}
	c := claim{typed, r}
	report := evidence.Report{State: string(c.Status.Phase)}
	switch {
	case c.DeletionTimestamp != nil:
		return c.terminating()
	case c.Status.Phase == corev1.ClaimBound:
		report.Findings = c.bound().Alone()
	case c.Status.Phase != corev1.ClaimLost && c.awaitsConsumer():
		// Its pods, if it has any, say why they are not scheduled.
		report.Pods = r.ExplainPods(slices.DeleteFunc(c.users(), podfacts.Ended), evidence.PodReport.Unwell)
		if report.Pods == nil {
			const summary = "it waits for its first consumer: no pod that uses it has been scheduled"
			report.Findings = diagnosis.Found(CauseClaimAwaitingConsumer, summary).Try(c.describe()).Alone()
		}
	default:
		f := storage.Unbound(r, typed)
		if f.Cause == storage.CauseUnbound && c.justRequested() {
			f = f.As(diagnosis.Waiting)
		}
		report.Findings = f.Alone()
	}
	return report
}

// justRequested reports a claim whose provisioner has had no time to answer.
func (c claim) justRequested() bool {
	events := c.EventsAbout(c.PersistentVolumeClaim)
	asked := c.CreationTimestamp.Time
	if e, ok := events.WithReason("ExternalProvisioning").Newest(); ok {
		asked = e.First
	}
	refused := len(events.Warnings()) > 0 || len(events.WithReason("FailedBinding")) > 0
	return !refused && c.Now.Sub(asked) < evidence.PickupAllowance
}

func (c claim) awaitsConsumer() bool {
	if storage.Provisioning(c.Reader, c.PersistentVolumeClaim) || c.Spec.VolumeName != "" {
		return false
	}
	name := volume.GetPersistentVolumeClaimClass(c.PersistentVolumeClaim)
	if class := evidence.Get[*storagev1.StorageClass](c.Reader, storage.ClassKind, "", name); class != nil {
		return ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	}
	e, _ := c.EventsAbout(c.PersistentVolumeClaim).Newest()
	return e.Reason == "WaitForFirstConsumer" || e.Reason == "WaitForPodScheduled"
}

// users returns the pods that name the claim.
func (c claim) users() []*corev1.Pod {
	pods := evidence.List[*corev1.Pod](c.Reader, evidence.Query{Kind: evidence.PodKind, Namespace: c.Namespace})
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return !slices.Contains(evidence.ClaimNames(pod), c.Name)
	})
}

func (c claim) terminating() evidence.Report {
	var names []string
	for _, pod := range c.users() {
		if pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil {
			names = append(names, pod.Name)
		}
	}
	if names == nil {
		return workload.ExplainAny(c.Reader, c.PersistentVolumeClaim)
	}
	f := diagnosis.Found(CauseClaimInUse, "deleted %s ago, but still used by pod %s",
		evidence.Span(c.DeletionTimestamp.Time, c.Now), text.Few(names)).
		Because(diagnosis.SourceStatus, "finalizer "+strings.Join(c.Finalizers, ", ")).Try(c.describe())
	return evidence.Report{State: "Terminating", Findings: f.Alone()}
}

func (c claim) bound() diagnosis.Finding {
	health := ptr.Deref(c.Status.HealthStatus, corev1.VolumeHealthStatus{})
	if f, ok := storage.Unhealthy("its volume "+c.Spec.VolumeName, health.HealthConditions); ok {
		return f.Try(c.describe())
	}
	for _, condition := range c.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && strings.HasSuffix(string(condition.Type), "Error") {
			return diagnosis.Found(CauseClaimChangeFailed, "its volume cannot be changed: %s",
				errtext.Gist(condition.Message)).
				Because(diagnosis.SourceStatus, string(condition.Type)).Try(c.describe())
		}
	}
	has, wants := c.Status.Capacity.Storage(), c.Spec.Resources.Requests.Storage()
	if has.IsZero() || has.Cmp(*wants) >= 0 {
		return diagnosis.Found(diagnosis.CauseHealthy, "Bound to volume %s", c.Spec.VolumeName)
	}
	e, _ := c.EventsAbout(c.PersistentVolumeClaim).Newest()
	if e.Reason == "VolumeResizeFailed" {
		return diagnosis.Found(CauseClaimChangeFailed, "its volume cannot grow from %s to %s: %s", has, wants,
			errtext.Gist(e.Message)).
			Citing(e.Evidence()).Try(c.describe())
	}
	return diagnosis.Found(CauseClaimChanging, "its volume has yet to grow from %s to %s", has, wants).
		Citing(e.Evidence()).Try(c.describe())
}
