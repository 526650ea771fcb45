package lifecycle

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// event hides the differences between the two event APIs and their two sets of time fields.
type event struct {
	reason, message string
	container       string
	warning         bool
	uid             types.UID
	first, last     time.Time
	// precise is set when first is finer than a second.
	precise bool
	count   int32
}

// eventList is ordered by last occurrence, oldest first.
type eventList []event

func newEvent(e *corev1.Event) event {
	out := event{
		reason:  e.Reason,
		message: strings.TrimSpace(strings.TrimPrefix(e.Message, "(combined from similar events): ")),
		warning: e.Type == corev1.EventTypeWarning,
		uid:     e.InvolvedObject.UID,
		first:   podfacts.FirstSeen(e),
		precise: !e.EventTime.IsZero(),
		count:   max(e.Count, 1),
	}
	if _, name, ok := strings.Cut(e.InvolvedObject.FieldPath, "{"); ok {
		out.container = strings.TrimSuffix(name, "}")
	}
	// client-go ends an event's name with its first time in hex nanoseconds. That is a habit and
	// not a promise, so it counts only when it falls within the stamped second.
	suffix := e.Name[strings.LastIndexByte(e.Name, '.')+1:]
	if nanos, err := strconv.ParseInt(suffix, 16, 64); err == nil && !out.precise {
		if t := time.Unix(0, nanos).UTC(); t.Unix() == out.first.Unix() {
			out.first, out.precise = t, true
		}
	}
	out.last = podfacts.Latest(out.first, podfacts.LastSeen(e))
	if e.Series != nil {
		out.count = max(e.Series.Count, 1)
	}
	return out
}

func coreEvent(e *eventsv1.Event) *corev1.Event {
	out := &corev1.Event{
		ObjectMeta: e.ObjectMeta, InvolvedObject: e.Regarding, Related: e.Related,
		Reason: e.Reason, Message: e.Note, Type: e.Type, Action: e.Action,
		EventTime: e.EventTime, Source: e.DeprecatedSource, Count: e.DeprecatedCount,
		FirstTimestamp: e.DeprecatedFirstTimestamp, LastTimestamp: e.DeprecatedLastTimestamp,
		ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
	}
	if e.Series != nil {
		out.Series = &corev1.EventSeries{Count: e.Series.Count, LastObservedTime: e.Series.LastObservedTime}
	}
	return out
}

// eventsNamed returns the events about every object that has had this name.
func (s *Snapshot) eventsNamed(kind, namespace, name string) eventList {
	var out eventList
	for _, e := range s.events[objectKey{kind, namespace, name}] {
		out = append(out, newEvent(e))
	}
	slices.SortFunc(out, func(a, b event) int {
		return cmp.Or(a.last.Compare(b.last), a.first.Compare(b.first), cmp.Compare(a.message, b.message))
	})
	return out
}

// eventsAbout leaves out the events of earlier objects of the same name.
func (s *Snapshot) eventsAbout(kind string, obj metav1.Object) eventList {
	// The kubelet knows a static pod by its config hash, not by the mirror pod's UID.
	hash := types.UID(obj.GetAnnotations()[configHashAnnotation])
	return s.eventsNamed(kind, obj.GetNamespace(), obj.GetName()).where(func(e event) bool {
		if e.uid == "" || obj.GetUID() == "" {
			return !e.last.Before(obj.GetCreationTimestamp().Time)
		}
		return e.uid == obj.GetUID() || e.uid == hash
	})
}

const configHashAnnotation = "kubernetes.io/config.hash"

func (l eventList) where(keep func(event) bool) eventList {
	var out eventList
	for _, e := range l {
		if keep(e) {
			out = append(out, e)
		}
	}
	return out
}

func (l eventList) reason(reasons ...string) eventList {
	return l.where(func(e event) bool { return slices.Contains(reasons, e.reason) })
}

func (l eventList) saying(texts ...string) eventList {
	return l.where(func(e event) bool { return mentions(e.message, texts...) })
}

func (l eventList) of(container string) eventList {
	return l.where(func(e event) bool { return e.container == container })
}

// since compares whole seconds, which is all that most stamps have.
func (l eventList) since(t time.Time) eventList {
	return l.where(func(e event) bool { return e.last.Unix() >= t.Unix() })
}

func (l eventList) newest() (event, bool) {
	if len(l) == 0 {
		return event{}, false
	}
	return l[len(l)-1], true
}

// lastTime is zero for an empty list.
func (l eventList) lastTime() time.Time {
	e, _ := l.newest()
	return e.last
}

func (l eventList) total() (n int) {
	for _, e := range l {
		n += int(e.count)
	}
	return n
}

func firstSet(times ...time.Time) time.Time {
	for _, t := range times {
		if !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}
