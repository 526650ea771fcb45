package scheduling

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

const reservationType = "reservations." + evidence.KoordinatorGroup

// reservation holds the fields of a Koordinator Reservation that a diagnosis reads.
type reservation struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template       corev1.PodTemplateSpec `json:"template"`
		Owners         []reservationOwner     `json:"owners"`
		TTL            *metav1.Duration       `json:"ttl"`
		Expires        *metav1.Time           `json:"expires"`
		Unschedulable  bool                   `json:"unschedulable"`
		Taints         []corev1.Taint         `json:"taints"`
		AllocatePolicy string                 `json:"allocatePolicy"`
	} `json:"spec"`
	Status struct {
		Phase      string `json:"phase"`
		Conditions []struct {
			Type    string `json:"type"`
			Message string `json:"message"`
		} `json:"conditions"`
		CurrentOwners []corev1.ObjectReference `json:"currentOwners"`
		NodeName      string                   `json:"nodeName"`
		Allocatable   corev1.ResourceList      `json:"allocatable"`
		Allocated     corev1.ResourceList      `json:"allocated"`
	} `json:"status"`
}

type reservationOwner struct {
	Object        *corev1.ObjectReference `json:"object"`
	Controller    *corev1.ObjectReference `json:"controller"`
	LabelSelector *metav1.LabelSelector   `json:"labelSelector"`
}

func reservations(r *evidence.Reader) []*reservation {
	return evidence.DecodeAll[reservation](evidence.List[evidence.Object](r, evidence.Query{Kind: evidence.ReservationKind}))
}

// ownedBy reports whether the pod may use the reservation: any owner entry, with all its parts.
func (r *reservation) ownedBy(pod *corev1.Pod) bool {
	refers := func(ref *corev1.ObjectReference, kind, name string, uid types.UID) bool {
		return (ref.Kind == "" || ref.Kind == kind) && (ref.Name == "" || ref.Name == name) &&
			(ref.UID == "" || ref.UID == uid) && (ref.Namespace == "" || ref.Namespace == pod.Namespace)
	}
	return slices.ContainsFunc(r.Spec.Owners, func(o reservationOwner) bool {
		if o.Object != nil && !refers(o.Object, "Pod", pod.Name, pod.UID) {
			return false
		}
		if o.Controller != nil && !slices.ContainsFunc(pod.OwnerReferences, func(ref metav1.OwnerReference) bool {
			return refers(o.Controller, ref.Kind, ref.Name, ref.UID)
		}) {
			return false
		}
		if o.LabelSelector == nil {
			return true
		}
		selector, err := metav1.LabelSelectorAsSelector(o.LabelSelector)
		return err == nil && selector.Matches(labels.Set(pod.Labels))
	})
}

// reservationAffinity is the annotation by which a pod insists on a reservation.
type reservationAffinity struct {
	Name     string            `json:"name"`
	Selector map[string]string `json:"reservationSelector"`
	Required struct {
		Terms []corev1.NodeSelectorTerm `json:"reservationSelectorTerms"`
	} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	Tolerations []corev1.Toleration `json:"tolerations"`
}

func wantsReservation(pod *corev1.Pod) bool {
	_, ok := pod.Annotations[evidence.ReservationAffinityAnnotation]
	return ok && pod.Labels[evidence.KoordinatorGroup+"/reservation-ignored"] != "true"
}

// An empty annotation is an affinity that any reservation meets.
func parseReservationAffinity(pod *corev1.Pod) (affinity reservationAffinity, err error) {
	if text := pod.Annotations[evidence.ReservationAffinityAnnotation]; text != "" {
		err = json.Unmarshal([]byte(text), &affinity)
	}
	return affinity, err
}

// selects matches the reservation's labels laid over those of its node, as Koordinator does.
func (a reservationAffinity) selects(r *reservation, node *corev1.Node) bool {
	if a.Name != "" {
		return a.Name == r.Name
	}
	merged := labels.Set(r.Labels)
	if node != nil {
		merged = labels.Merge(node.Labels, r.Labels)
	}
	if !labels.SelectorFromSet(a.Selector).Matches(merged) {
		return false
	}
	if len(a.Required.Terms) == 0 {
		return true
	}
	ok, _ := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: a.Required.Terms}).
		Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.Name, Labels: merged}})
	return ok
}
