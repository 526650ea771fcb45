package workload

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The causes that an object of any kind can have.
var (
	CauseTerminating = diagnosis.Declare(diagnosis.Declaration{
		ID: "terminating", Area: diagnosis.General, Verdict: diagnosis.Waiting,
		Meaning: "The object is being deleted",
		Fix:     "Wait; if it stays, check the controllers that own its finalizers",
	})
	CauseStatusStale = diagnosis.Declare(diagnosis.Declaration{
		ID: "status-stale", Area: diagnosis.General, Verdict: diagnosis.Waiting,
		Meaning: "Its status is about an earlier spec: its controller has not seen the last change",
		Fix:     "Wait; if it stays, check that the controller runs",
	})
	CauseNotReady = diagnosis.Declare(diagnosis.Declaration{
		ID: "object-not-ready", Area: diagnosis.General, Verdict: diagnosis.Waiting,
		Meaning: "Its own status says that it is not ready yet",
		Fix:     "Read the message, and the log of its controller",
	})
	CauseFailed = diagnosis.Declare(diagnosis.Declaration{
		ID: "object-failed", Area: diagnosis.General, Verdict: diagnosis.Failing,
		Meaning: "Its own status says that it has failed, stalled or is degraded",
		Fix:     "Read the message, and the log of its controller",
	})
)

// ownStatus is what an object says of itself.
type ownStatus struct {
	finding diagnosis.Finding
	state   string
	// conclusive is set if nothing that the object owns could change the answer.
	conclusive bool
	// saysWell is set if the status says that all is well, and not merely nothing.
	saysWell bool
}

func statusOf(r *evidence.Reader, obj evidence.Object) ownStatus {
	if obj.GetDeletionTimestamp() != nil {
		return ownStatus{finding: terminating(r, obj), conclusive: true}
	}
	u, err := forKstatus(obj)
	if err != nil {
		return ownStatus{finding: unreadable(err)}
	}
	own := reportedBy(u)
	f := judgeStatus(u, own)
	if f.Verdict != diagnosis.Healthy {
		f = f.Citing(r.EventsAbout(obj).Warnings().NewestEvidence()).Try(evidence.KeyOf(obj).Describe())
	}
	_, saysWell := own.says(well)
	return ownStatus{
		finding: f, state: own.phase, saysWell: saysWell && f.Verdict == diagnosis.Healthy,
		conclusive: f.Cause == CauseStatusStale || f.Cause == diagnosis.CauseSucceeded,
	}
}

// judgeStatus first reads the signals of trouble that kstatus would pass over.
func judgeStatus(u *unstructured.Unstructured, own reported) diagnosis.Finding {
	if u.GetUID() == "" && u.GetCreationTimestamp().Time.IsZero() && u.Object["status"] == nil {
		return diagnosis.Found(diagnosis.CauseUnknown, "it has no status: this is a manifest, not an object read from a cluster")
	}
	if observed, stale := staleGeneration(u, own); stale {
		return diagnosis.Found(CauseStatusStale, "its status is about generation %d, and its spec is at %d",
			observed, u.GetGeneration())
	}
	if fact, ok := own.says(failedForGood); ok {
		return diagnosis.Found(CauseFailed, "its status says %s", fact).Final()
	}
	if fact, ok := own.says(degraded); ok {
		return diagnosis.Found(CauseFailed, "its status says %s", fact)
	}
	if fact, ok := own.says(completed); ok && !own.serves() {
		return diagnosis.Found(diagnosis.CauseSucceeded, "Completed: its status says %s", fact)
	}
	if fact, ok := own.says(notReady); ok {
		return diagnosis.Found(CauseNotReady, "its status says %s", fact)
	}
	if ready, wanted, short := shortOfReplicas(u); short {
		return diagnosis.Found(CauseNotReady, "its status says that %d of %s are ready", ready, text.Count(wanted, "replica"))
	}
	result, err := kstatus.Compute(u)
	switch {
	case err != nil:
		return unreadable(err)
	case result.Status == kstatus.FailedStatus:
		return diagnosis.Found(CauseFailed, "it has failed").Saying(result.Message)
	case result.Status != kstatus.CurrentStatus:
		return diagnosis.Found(CauseNotReady, "it is not ready yet").Saying(result.Message)
	}
	if fact, ok := own.says(well); ok {
		return diagnosis.Found(diagnosis.CauseHealthy, "Its status says %s", fact)
	}
	return diagnosis.Found(diagnosis.CauseHealthy, "It exists, and reports no trouble")
}

// shortOfReplicas reads the counts that the kinds which imitate a Deployment have.
func shortOfReplicas(u *unstructured.Unstructured) (ready, wanted int64, short bool) {
	wanted, _, _ = unstructured.NestedInt64(u.Object, "spec", "replicas")
	for _, field := range []string{"readyReplicas", "availableReplicas"} {
		if ready, found, _ := unstructured.NestedInt64(u.Object, "status", field); found && ready < wanted {
			return ready, wanted, true
		}
	}
	return 0, wanted, false
}

func unreadable(err error) diagnosis.Finding {
	return diagnosis.Found(diagnosis.CauseUnknown, "its status cannot be read: %v", err)
}

// forKstatus returns a copy with its kind, and with status.observedGeneration as a number: Argo
// Rollouts writes a string.
func forKstatus(obj evidence.Object) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{Object: fields}
	u.SetGroupVersionKind(evidence.KindOf(obj).WithVersion("v1"))
	status, _ := fields["status"].(map[string]any)
	if written, ok := status["observedGeneration"].(string); ok {
		delete(status, "observedGeneration")
		if generation, err := strconv.ParseInt(written, 10, 64); err == nil {
			status["observedGeneration"] = generation
		}
	}
	if len(status) == 0 {
		delete(fields, "status")
	}
	return u, nil
}

// staleGeneration also reads the conditions, where cert-manager and the Gateway API keep it.
func staleGeneration(u *unstructured.Unstructured, own reported) (observed int64, stale bool) {
	observed, found, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration")
	if found && observed < u.GetGeneration() {
		return observed, true
	}
	var newest int64
	for _, c := range own.conditions {
		newest = max(newest, c.ObservedGeneration)
		if c.Type == "Ready" && c.ObservedGeneration > 0 && c.ObservedGeneration < u.GetGeneration() {
			return c.ObservedGeneration, true
		}
	}
	return newest, !found && newest > 0 && newest < u.GetGeneration()
}

func terminating(r *evidence.Reader, obj evidence.Object) diagnosis.Finding {
	held := ""
	if finalizers := obj.GetFinalizers(); len(finalizers) > 0 {
		held = ", held by finalizer " + text.Few(finalizers)
	}
	age := evidence.Span(obj.GetDeletionTimestamp().Time, r.Now)
	return diagnosis.Found(CauseTerminating, "it has been terminating for %s%s", age, held).Try(evidence.KeyOf(obj).Describe())
}
