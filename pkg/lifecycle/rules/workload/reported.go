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
	// health holds the words that some operators have beside the phase. They count only as bad news.
	health []string
}

func word(fields map[string]any, path ...string) string {
	s, _, _ := unstructured.NestedString(fields, path...)
	return s
}

func reportedBy(u *unstructured.Unstructured) (out reported) {
	status, _ := u.Object["status"].(map[string]any)
	out.phase = cmp.Or(word(status, "phase"), word(status, "state"), word(status, "state", "phase"),
		word(status, "applicationState", "state"), word(status, "jobStatus"), word(status, "status"))
	out.message = cmp.Or(word(status, "message"), word(status, "state", "message"),
		word(status, "applicationState", "errorMessage"), word(status, "reason"))
	out.health = []string{word(status, "health"), word(status, "health", "status"), word(status, "jobDeploymentStatus")}
	out.conditions = conditionsIn(status)
	// A route of the Gateway API has conditions for each of its gateways.
	parents, _ := status["parents"].([]any)
	for _, item := range parents {
		parent, _ := item.(map[string]any)
		out.conditions = append(out.conditions, conditionsIn(parent)...)
	}
	if ready, ok := status["ready"].(bool); ok && !ready {
		out.conditions = append(out.conditions, condition{Type: "Ready", Status: "False", Message: out.message})
	}
	return out
}

func conditionsIn(status map[string]any) (out []condition) {
	conditions, _ := status["conditions"].([]any)
	for _, item := range conditions {
		c, _ := item.(map[string]any)
		generation, _, _ := unstructured.NestedInt64(c, "observedGeneration")
		out = append(out, condition{word(c, "type"), word(c, "status"), word(c, "reason"), word(c, "message"), generation})
	}
	return out
}

// signal is one thing that a status can say, by a condition or by its phase.
type signal struct {
	condition func(condition) bool
	// phase is given a word in lower case.
	phase   func(string) bool
	badNews bool
}

func (c condition) is(status metav1.ConditionStatus, types ...string) bool {
	return c.Status == string(status) && slices.Contains(types, c.Type)
}

func oneOf(words ...string) func(string) bool {
	return func(word string) bool { return slices.Contains(words, word) }
}

var (
	readiness = []string{"Ready", "Available", "Healthy", "Programmed", "Accepted", "Synced", "Established"}
	required  = append([]string{"Succeeded", "ResolvedRefs"}, readiness...)

	failedForGood = signal{
		condition: func(c condition) bool {
			return c.is(metav1.ConditionTrue, "Failed", "Stalled") ||
				c.is(metav1.ConditionFalse, "Succeeded") && errtext.Mentions(c.Reason, "failed", "timeout", "cancelled")
		},
		phase: oneOf("failed", "submission_failed", "aborted"), badNews: true,
	}
	degraded = signal{
		condition: func(c condition) bool {
			return c.is(metav1.ConditionTrue, "Degraded", "InvalidSpec", "ReplicaFailure", "Error")
		},
		phase: func(phase string) bool {
			return phase == "red" || errtext.Mentions(phase, "error", "degraded", "failing", "failed", "failure", "invalid", "crash")
		},
		badNews: true,
	}
	completed = signal{
		condition: func(c condition) bool { return c.is(metav1.ConditionTrue, "Complete", "Completed", "Succeeded") },
		phase:     oneOf("complete", "completed", "succeeded"),
	}
	notReady = signal{
		condition: func(c condition) bool {
			return c.is(metav1.ConditionFalse, required...) || c.is(metav1.ConditionUnknown, required...) ||
				c.is(metav1.ConditionTrue, "NotReady")
		},
		phase: underWay, badNews: true,
	}
	well = signal{
		condition: func(c condition) bool { return c.is(metav1.ConditionTrue, readiness...) },
		phase:     oneOf("ready", "healthy"),
	}
)

// unsettled are how the phases of an object that is not ready start, as in "Waiting for the instances".
var unsettled = strings.Fields(`pending progressing inprogress creating provisioning initializing initialising starting
	restarting deploying installing updating upgrading applying reconciling scaling setting waiting queued submitted
	suspended paused stopping stopped terminating deleting unhealthy unavailable unknown missing notready not_ready`)

func underWay(phase string) bool {
	return phase == "not ready" || slices.ContainsFunc(unsettled, func(start string) bool { return strings.HasPrefix(phase, start) })
}

// says returns the words in which the status gives the signal.
func (s reported) says(sig signal) (string, bool) {
	if i := slices.IndexFunc(s.conditions, sig.condition); i >= 0 {
		return s.conditions[i].String(), true
	}
	phases := []string{s.phase}
	if sig.badNews {
		phases = append(phases, s.health...)
	}
	for _, phase := range phases {
		if sig.phase(strings.ToLower(phase)) {
			return text.Labelled(phase, errtext.Gist(s.message)), true
		}
	}
	return "", false
}

// serves reports the conditions of a rollout, which still has to be ready once it is "Completed".
func (s reported) serves() bool {
	return slices.ContainsFunc(s.conditions, func(c condition) bool { return c.Type == "Available" || c.Type == "Progressing" })
}
