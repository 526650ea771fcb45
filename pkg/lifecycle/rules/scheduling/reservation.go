package scheduling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/schedmsg"
)

// The causes that concern Koordinator's reservations.
var (
	CauseReservationUnavailable = diagnosis.Declare(diagnosis.Declaration{
		ID: "reservation-unavailable", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing,
		Meaning: "It must run in a Koordinator reservation, and each is pending, expired, used up, too small or no match",
		Fix:     "Create a reservation that fits, or drop the affinity",
	})
	CauseReservationExpired = diagnosis.Declare(diagnosis.Declaration{
		ID: "reservation-expired", Area: diagnosis.Scheduling, Verdict: diagnosis.Failing, Final: true,
		Meaning: "The reservation ran out of time or lost its node",
		Fix:     "Create it again, with a longer `ttl`",
	})
)

// reservationUnavailable explains a pod that insists on a Koordinator reservation and got none.
func reservationUnavailable(p *evidence.Subject, message schedmsg.Message) (diagnosis.Finding, bool) {
	e, reported := p.Events.WithReason("FailedScheduling-Reservation").Newest()
	// Where Koordinator does not schedule the pod, the annotation means nothing.
	if !reported && (!wantsReservation(p.Pod) || !errtext.Mentions(message.String(), "reservation")) {
		return diagnosis.Finding{}, false
	}
	affinity, err := parseReservationAffinity(p.Pod)
	if err != nil {
		return diagnosis.Found(CauseReservationUnavailable, "its reservation-affinity annotation is not valid: %v", err).
			Try(p.ShowField(".metadata.annotations")), true
	}
	// The ordinary message is current and has figures that the event loses.
	items := message.Reservations()
	if len(items) == 0 && reported {
		items = schedmsg.Parse(e.Message).Reservations()
	}
	ruledOut := text.Labelled("is ruled out by the scheduler",
		cmp.Or(items.String(), message.String()))
	var names, misfits []string
	for _, r := range reservations(p.Reader) {
		if r.selectedBy(p, affinity) || affinity.Name == "" && r.ownedBy(p.Pod) {
			names = append(names, r.Name)
			misfits = append(misfits, r.Name+" "+cmp.Or(r.misfit(p, affinity), ruledOut))
		}
	}
	summary := "it must run in a reservation, and none is available"
	switch {
	case len(misfits) == 1:
		summary = "it must run in a reservation, but " + misfits[0]
		misfits = nil
	case len(misfits) > 1:
		summary = "it must run in a reservation, and none of " + text.Few(names) + " fits: " + text.Few(misfits)
	case p.Store.Absent(evidence.Key{Kind: evidence.ReservationKind, Name: affinity.Name}) && affinity.Name != "":
		summary = "it must run in reservation " + affinity.Name + ", which does not exist"
	case len(items) > 0:
		summary += ": " + items.String()
	case affinity.Name != "":
		summary = "it must run in reservation " + affinity.Name + ", which is not available to it"
	default:
		summary = "it must run in a reservation, and no available one matches it"
	}
	f := diagnosis.Found(CauseReservationUnavailable, "%s", summary)
	for _, misfit := range misfits[:min(len(misfits), 6)] {
		f = f.Because(diagnosis.SourceReservation, misfit)
	}
	f = f.Citing(e.Evidence()).Because(diagnosis.SourceStatus, message.String())
	if len(names) > 0 {
		f = f.Try(diagnosis.Kubectl("", "vk", "pod", "why", "reservation/"+names[0]))
	}
	return f.Try(diagnosis.Kubectl("", "get", reservationType)), true
}

func (r *reservation) selectedBy(p *evidence.Subject, affinity reservationAffinity) bool {
	return affinity.selects(r, evidence.Get[*corev1.Node](p.Reader, evidence.NodeKind, "", r.Status.NodeName))
}

// misfit says why the pod cannot use the reservation; it is empty if nothing shows why.
func (r *reservation) misfit(p *evidence.Subject, affinity reservationAffinity) string {
	switch {
	case !r.ownedBy(p.Pod):
		return "does not match: its owners do not include this pod"
	case !r.selectedBy(p, affinity):
		return "does not match the pod's reservation affinity"
	case r.Status.Phase == "Failed":
		return "has expired" + r.expiry(p.Now)
	case r.Status.Phase == "Succeeded":
		return "is used up" + r.users()
	case r.Status.Phase != "Available":
		return text.Labelled("is pending", schedmsg.Parse(r.schedulerMessage()).String())
	}
	asNode := &corev1.Node{Spec: corev1.NodeSpec{Taints: r.Spec.Taints, Unschedulable: r.Spec.Unschedulable}}
	taints := podfit.Untolerated(&corev1.PodSpec{Tolerations: affinity.Tolerations}, podfit.Taints(asNode))
	switch {
	case len(taints) > 0 && taints[0].Key == corev1.TaintNodeUnschedulable:
		return "is marked unschedulable"
	case len(taints) > 0:
		return "has the untolerated taint " + taints[0].ToString()
	case r.Spec.AllocatePolicy != "Restricted":
		return "" // what the reservation lacks then comes from its node
	}
	requests := podfit.Requests(p.Pod)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		size, reserved := r.Status.Allocatable[name]
		wanted, free := requests[name], size.DeepCopy()
		free.Sub(r.Status.Allocated[name])
		switch {
		case reserved && wanted.Cmp(size) > 0:
			return fmt.Sprintf("is too small: it holds %s %s and the pod needs %s", &size, name, &wanted)
		case reserved && wanted.Cmp(free) > 0:
			return fmt.Sprintf("is used up%s: %s of %s %s is free and the pod needs %s", r.users(), &free, &size, name,
				&wanted)
		}
	}
	return ""
}

func (r *reservation) schedulerMessage() string {
	for _, c := range r.Status.Conditions {
		if c.Type == "Scheduled" {
			return c.Message
		}
	}
	return ""
}

func (r *reservation) users() string {
	var names []string
	for _, owner := range r.Status.CurrentOwners {
		names = append(names, strings.TrimPrefix(owner.Namespace+"/"+owner.Name, "/"))
	}
	if names == nil {
		return ""
	}
	return " by " + text.Few(names)
}

// expiry says which clock ran out. The default ttl beats a later "expires", and ttl 0 stops both.
func (r *reservation) expiry(now time.Time) string {
	ttl := 24 * time.Hour
	if r.Spec.TTL != nil {
		ttl = r.Spec.TTL.Duration
	}
	switch end := r.CreationTimestamp.Add(ttl); {
	case ttl == 0:
	case r.Spec.Expires != nil && !r.Spec.Expires.After(now) && r.Spec.Expires.Time.Before(end):
		return " (spec.expires was " + text.Stamp(r.Spec.Expires.Time) + ")"
	case !end.After(now):
		return fmt.Sprintf(" (its ttl of %s ran out %s ago)",
			evidence.Span(r.CreationTimestamp.Time, end), evidence.Span(end, now))
	}
	return " before its time, which happens when its node is removed"
}

// ExplainReservation diagnoses the reservation itself.
func ExplainReservation(reader *evidence.Reader, obj evidence.Object) evidence.Report {
	r, ok := evidence.Decode[reservation](obj)
	if !ok {
		f := diagnosis.Found(diagnosis.CauseUnknown, "its fields are not those of a Reservation")
		return evidence.Report{Findings: f.Alone()}
	}
	return evidence.Report{State: r.Status.Phase, Findings: r.findings(reader, reader.EventsAbout(obj))}
}

func (r *reservation) findings(reader *evidence.Reader, events evidence.Events) []diagnosis.Finding {
	switch r.Status.Phase {
	case "Available":
		f := diagnosis.Found(diagnosis.CauseHealthy, "Available on node %s", r.Status.NodeName)
		for _, name := range slices.Sorted(maps.Keys(r.Status.Allocatable)) {
			size, used := r.Status.Allocatable[name], r.Status.Allocated[name]
			f = f.Becausef(diagnosis.SourceStatus, "%s of %s %s in use%s", &used, &size, name, r.users())
		}
		return f.Alone()
	case "Succeeded":
		return diagnosis.Found(diagnosis.CauseSucceeded, "used up%s: it could be allocated once", r.users()).Alone()
	case "Failed":
		return diagnosis.Found(CauseReservationExpired, "it has expired%s", r.expiry(reader.Now)).
			Try(diagnosis.Kubectl("", "get", reservationType, r.Name, "-o", "yaml")).Alone()
	}
	// A reservation is scheduled like the pod in its template, so the same rules explain it.
	pod := &corev1.Pod{ObjectMeta: r.ObjectMeta, Spec: r.Spec.Template.Spec}
	pod.Labels, pod.Annotations, pod.Spec.NodeName = r.Spec.Template.Labels, nil, ""
	if message := r.schedulerMessage(); message != "" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse,
			Message: message}}
	}
	found := Explain(&evidence.Subject{Pod: pod, Reader: reader, Events: events})
	for i := range found {
		found[i] = found[i].Without(func(c diagnosis.Command) bool { return c.Target.Kind == "Pod" })
		found[i] = found[i].Try(diagnosis.Kubectl(corev1.NamespaceDefault, "get", "events",
			"--field-selector", "involvedObject.kind=Reservation,involvedObject.name="+r.Name))
	}
	return found
}
