package workload

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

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

// signal is one thing that a status can say, by a condition or by its phase.
type signal struct {
	status metav1.ConditionStatus
	// conditions are types, and phases are in lower case.
	conditions, phases []string
}

var (
	readiness = []string{"Ready", "Available", "Healthy", "Programmed", "Accepted", "Synced", "Established"}

	failedForGood = signal{metav1.ConditionTrue, []string{"Failed", "Stalled"}, []string{"failed", "submission_failed"}}
	degraded      = signal{
		metav1.ConditionTrue, []string{"Degraded", "InvalidSpec", "ReplicaFailure"}, []string{"error", "degraded", "failing"},
	}
	completed = signal{
		metav1.ConditionTrue, []string{"Complete", "Completed", "Succeeded"}, []string{"complete", "completed", "succeeded"},
	}
	notReady = signal{metav1.ConditionFalse, append([]string{"Succeeded"}, readiness...), []string{
		"pending", "progressing", "creating", "provisioning", "submitted", "suspended", "paused", "unhealthy",
	}}
	well = signal{metav1.ConditionTrue, readiness, []string{"ready", "healthy"}}
)

// says returns the words in which the status gives the signal.
func (s reported) says(sig signal) (string, bool) {
	for _, c := range s.conditions {
		if c.Status == string(sig.status) && slices.Contains(sig.conditions, c.Type) {
			return c.String(), true
		}
	}
	if slices.Contains(sig.phases, strings.ToLower(s.phase)) {
		return text.Labelled(s.phase, errtext.Gist(s.message)), true
	}
	return "", false
}

// serves reports the conditions of a rollout, which still has to be ready once it is "Completed".
func (s reported) serves() bool {
	return slices.ContainsFunc(s.conditions, func(c condition) bool { return c.Type == "Available" || c.Type == "Progressing" })
}
