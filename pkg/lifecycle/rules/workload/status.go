package workload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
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
	// vouches is set if the status says that all is well, and not merely nothing.
	vouches bool
}

type condition struct {
	Type, Status, Reason, Message string
	ObservedGeneration            int64
}

func (c condition) String() string {
	return text.Labelled(c.Type+"="+c.Status, text.Labelled(c.Reason, errtext.Gist(c.Message)))
}

// reported holds the fields of a status that operators have in common.
type reported struct {
	conditions     []condition
	phase, message string
}

func reportedBy(u *unstructured.Unstructured) (out reported) {
	word := func(fields map[string]any, path ...string) string {
		s, _, _ := unstructured.NestedString(fields, path...)
		return s
	}
	status, _ := u.Object["status"].(map[string]any)
	out.phase = cmp.Or(word(status, "phase"), word(status, "state"), word(status, "applicationState", "state"),
		word(status, "jobStatus"))
	out.message = cmp.Or(word(status, "message"), word(status, "applicationState", "errorMessage"), word(status, "reason"))
	conditions, _ := status["conditions"].([]any)
	for _, item := range conditions {
		c, _ := item.(map[string]any)
		generation, _, _ := unstructured.NestedInt64(c, "observedGeneration")
		out.conditions = append(out.conditions,
			condition{word(c, "type"), word(c, "status"), word(c, "reason"), word(c, "message"), generation})
	}
	return out
}

// says returns the first of the conditions that has the status, or else the phase if it is one of the phases.
func (s reported) says(status metav1.ConditionStatus, conditions, phases string) (string, bool) {
	for _, c := range s.conditions {
		if c.Status == string(status) && slices.Contains(strings.Fields(conditions), c.Type) {
			return c.String(), true
		}
	}
	if slices.Contains(strings.Fields(phases), strings.ToLower(s.phase)) {
		return text.Labelled(s.phase, errtext.Gist(s.message)), true
	}
	return "", false
}

const readiness = "Ready Available Healthy Programmed Accepted Synced"

func statusOf(r *evidence.Reader, obj evidence.Object) ownStatus {
	key := evidence.KeyOf(obj)
	u, err := forKstatus(obj)
	if err != nil {
		return unreadable(key, err)
	}
	own := reportedBy(u)
	found := func(cause diagnosis.Cause, format string, args ...any) ownStatus {
		f := diagnosis.Found(cause, format, args...)
		if f.Verdict != diagnosis.Healthy {
			warnings := r.EventsAbout(obj).Where(func(e evidence.Event) bool { return e.Warning })
			f = f.Citing(warnings.NewestEvidence()).Try(describe(key))
		}
		return ownStatus{finding: f, state: own.phase}
	}
	if obj.GetDeletionTimestamp() != nil {
		return ownStatus{finding: terminating(r, obj), conclusive: true}
	}
	if obj.GetUID() == "" && obj.GetCreationTimestamp().Time.IsZero() && u.Object["status"] == nil {
		return found(diagnosis.CauseUnknown, "it has no status: this is a manifest, not an object read from a cluster")
	}
	if observed, stale := staleGeneration(u, own); stale {
		status := found(CauseStatusStale, "its status is about generation %d, and its spec is at %d", observed, u.GetGeneration())
		status.conclusive = true
		return status
	}
	if fact, ok := own.says(metav1.ConditionTrue, "Failed Stalled", "failed submission_failed"); ok {
		status := found(CauseFailed, "its status says %s", fact)
		status.finding = status.finding.Final()
		return status
	}
	if fact, ok := own.says(metav1.ConditionTrue, "Degraded InvalidSpec ReplicaFailure", "error degraded failing"); ok {
		return found(CauseFailed, "its status says %s", fact)
	}
	// A rollout that is "Completed" still has to be ready; a job that is has no pods left to be.
	serves := slices.ContainsFunc(own.conditions, func(c condition) bool { return c.Type == "Available" || c.Type == "Progressing" })
	if !serves {
		if fact, ok := own.says(metav1.ConditionTrue, "Complete Completed Succeeded", "complete completed succeeded"); ok {
			status := found(diagnosis.CauseSucceeded, "Completed: its status says %s", fact)
			status.conclusive = true
			return status
		}
	}
	const underWay = "pending progressing creating provisioning submitted suspended paused unhealthy"
	if fact, ok := own.says(metav1.ConditionFalse, readiness+" Succeeded", underWay); ok {
		return found(CauseNotReady, "its status says %s", fact)
	}
	if ready, wanted, short := shortOfReplicas(u); short {
		return found(CauseNotReady, "its status says that %d of %s are ready", ready, text.Count(wanted, "replica"))
	}
	result, err := kstatus.Compute(u)
	switch {
	case err != nil:
		return unreadable(key, err)
	case result.Status == kstatus.FailedStatus:
		return found(CauseFailed, "its status says: %s", result.Message)
	case result.Status != kstatus.CurrentStatus:
		return found(CauseNotReady, "it is not ready yet: %s", cmp.Or(result.Message, "its controller is at work"))
	}
	fact, vouches := own.says(metav1.ConditionTrue, readiness+" Established", "ready healthy")
	if !vouches {
		return found(diagnosis.CauseHealthy, "It exists, and reports no trouble")
	}
	status := found(diagnosis.CauseHealthy, "Its status says %s", fact)
	status.vouches = true
	return status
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

func unreadable(key evidence.Key, err error) ownStatus {
	return ownStatus{finding: diagnosis.Found(diagnosis.CauseUnknown, "its status cannot be read: %v", err).Try(describe(key))}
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
	return diagnosis.Found(CauseTerminating, "it has been terminating for %s%s", age, held).Try(describe(evidence.KeyOf(obj)))
}
