package evidence

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// The names that Koordinator uses.
const (
	KoordinatorGroup              = "scheduling.koordinator.sh"
	ReservationAffinityAnnotation = KoordinatorGroup + "/reservation-affinity"
	ReservationUsedAnnotation     = KoordinatorGroup + "/reservation-allocated"
)

// ReservationUsed returns the name of the reservation that the pod was placed in, if any.
func ReservationUsed(pod *corev1.Pod) string {
	var used struct {
		Name string `json:"name"`
	}
	if json.Unmarshal([]byte(pod.Annotations[ReservationUsedAnnotation]), &used) != nil {
		return ""
	}
	return used.Name
}

// ClaimNames lists the pod's PersistentVolumeClaims, with those of its ephemeral volumes.
func ClaimNames(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		if v := &pod.Spec.Volumes[i]; v.PersistentVolumeClaim != nil {
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		} else if v.Ephemeral != nil {
			names = append(names, pod.Name+"-"+v.Name)
		}
	}
	return names
}

// Claim asks for a claim in the pod's namespace, and returns nil unless the store has it.
func (p *Subject) Claim(name string) *corev1.PersistentVolumeClaim {
	return Get[*corev1.PersistentVolumeClaim](p.Reader, ClaimKind, p.Namespace, name)
}

// WorkDone reports whether all but the init containers and sidecars have ended for good.
func (p *Subject) WorkDone() bool {
	return !slices.ContainsFunc(p.Containers(), func(c Container) bool {
		return c.Role == RoleMain && !c.EndedForGood(p.Pod)
	})
}

// PullUnderWay returns the Pulling event of a pull that has neither ended nor failed.
func (p *Subject) PullUnderWay(c Container) (Event, bool) {
	events := p.Events.Of(c.Name)
	pull, ok := events.WithReason("Pulling").Newest()
	if !ok || !c.Queued() {
		return Event{}, false
	}
	ends := events.WithReason("Pulled", "Failed", "Created", "Started")
	return pull, len(ends.Since(pull.Last)) == 0
}

const (
	// PickupAllowance is how long a scheduler or node may take to react to a new pod.
	PickupAllowance = 30 * time.Second
	// SilenceAllowance is how long a start may show no progress before it stops looking normal.
	SilenceAllowance = 5 * time.Minute
)

// UnmetGates lists the pod's readiness gates whose condition is not true.
func UnmetGates(pod *corev1.Pod) []string {
	var gates []string
	for _, gate := range pod.Spec.ReadinessGates {
		if !podfacts.Holds(pod, gate.ConditionType) {
			gates = append(gates, string(gate.ConditionType))
		}
	}
	return gates
}

// BoundAt is when the pod got its node.
func (p *Subject) BoundAt() time.Time {
	return FirstSet(podfacts.Condition(p.Pod, corev1.PodScheduled).LastTransitionTime.Time, p.CreationTimestamp.Time)
}
