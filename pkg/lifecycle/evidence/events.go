package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Event hides the differences between the two event APIs and their two sets of time fields.
type Event struct {
	Reason, Message string
	// Source is the component that reported it.
	Source      string
	Container   string
	Warning     bool
	uid         types.UID
	First, Last time.Time
	// Precise is set when First is finer than a second.
	Precise bool
	Count   int32
}

// Events is ordered by last occurrence, oldest first.
type Events []Event

// NewEvent reads an event of the core API.
func NewEvent(e *corev1.Event) Event {
	out := Event{
		Reason:  e.Reason,
		Source:  cmp.Or(e.Source.Component, e.ReportingController),
		Message: strings.TrimSpace(strings.TrimPrefix(e.Message, "(combined from similar events): ")),
		Warning: e.Type == corev1.EventTypeWarning,
		uid:     e.InvolvedObject.UID,
		First:   podfacts.FirstSeen(e),
		Precise: !e.EventTime.IsZero(),
		Count:   podfacts.Occurrences(e),
	}
	if _, name, ok := strings.Cut(e.InvolvedObject.FieldPath, "{"); ok {
		out.Container = strings.TrimSuffix(name, "}")
	}
	// client-go ends an event's name with its first time in hex nanoseconds. That is a habit and
	// not a promise, so it counts only when it falls within the stamped second.
	suffix := e.Name[strings.LastIndexByte(e.Name, '.')+1:]
	if nanos, err := strconv.ParseInt(suffix, 16, 64); err == nil && !out.Precise {
		if t := time.Unix(0, nanos).UTC(); t.Unix() == out.First.Unix() {
			out.First, out.Precise = t, true
		}
	}
	out.Last = podfacts.Latest(out.First, podfacts.LastSeen(e))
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

// EventsNamed returns the events about every object that has had this name.
func (s *Store) EventsNamed(key Key) Events { return newEvents(s.unsortedEvents(key, nil)) }

func newEvents(raw []*corev1.Event) Events {
	out := slices.Grow(Events(nil), len(raw))
	for _, e := range raw {
		out = append(out, NewEvent(e))
	}
	slices.SortFunc(out, func(a, b Event) int {
		if order := cmp.Or(a.Last.Compare(b.Last), a.First.Compare(b.First)); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Message, b.Message), cmp.Compare(a.Container, b.Container), cmp.Compare(a.Reason, b.Reason))
	})
	return out
}

// EventsAbout leaves out the events of earlier objects of the same name.
func (s *Store) EventsAbout(obj Object) Events {
	var uids []types.UID
	if obj.GetUID() != "" {
		uids = []types.UID{"", obj.GetUID()}
		// The kubelet knows a static pod by its config hash, not by the mirror pod's UID.
		if hash := types.UID(obj.GetAnnotations()[ConfigHashAnnotation]); !slices.Contains(uids, hash) {
			uids = append(uids, hash)
		}
	}
	return slices.DeleteFunc(newEvents(s.unsortedEvents(KeyOf(obj), uids)), func(e Event) bool {
		return (e.uid == "" || obj.GetUID() == "") && e.Last.Before(obj.GetCreationTimestamp().Time)
	})
}

// ConfigHashAnnotation holds what the kubelet takes for the UID of a static pod.
const ConfigHashAnnotation = "kubernetes.io/config.hash"

// Where returns the events that pass a test. If they are neighbours, it shares them with l.
func (l Events) Where(keep func(Event) bool) Events {
	from := slices.IndexFunc(l, keep)
	if from < 0 {
		return nil
	}
	to := from + 1
	for to < len(l) && keep(l[to]) {
		to++
	}
	out := l[from:to:to]
	for _, e := range l[min(to+1, len(l)):] {
		if keep(e) {
			out = append(out, e)
		}
	}
	return out
}

// Except returns the events that fail a test.
func (l Events) Except(drop func(Event) bool) Events {
	return l.Where(func(e Event) bool { return !drop(e) })
}

// Warnings returns the events of that type.
func (l Events) Warnings() Events {
	return l.Where(func(e Event) bool { return e.Warning })
}

// WithReason returns the events that have any of the reasons.
func (l Events) WithReason(reasons ...string) Events {
	return l.Where(func(e Event) bool { return slices.Contains(reasons, e.Reason) })
}

// Saying returns the events whose message holds any of the texts, in any case.
func (l Events) Saying(texts ...string) Events {
	return l.Where(func(e Event) bool { return errtext.Mentions(e.Message, texts...) })
}

// Of returns the events about one container.
func (l Events) Of(container string) Events {
	return l.Where(func(e Event) bool { return e.Container == container })
}

// Since compares whole seconds, which is all that most stamps have.
func (l Events) Since(t time.Time) Events {
	return l.Where(func(e Event) bool { return e.Last.Unix() >= t.Unix() })
}

// After returns the events that last occurred later than t.
func (l Events) After(t time.Time) Events {
	return l.Where(func(e Event) bool { return e.Last.After(t) })
}

// Newest returns the zero event for an empty list.
func (l Events) Newest() (Event, bool) {
	if len(l) == 0 {
		return Event{}, false
	}
	return l[len(l)-1], true
}

// LastTime is zero for an empty list.
func (l Events) LastTime() time.Time {
	e, _ := l.Newest()
	return e.Last
}

// Total counts the events with their repeats.
func (l Events) Total() (n int) {
	for _, e := range l {
		n += int(e.Count)
	}
	return n
}

// Evidence quotes the event. For the zero event it is empty, which a finding leaves out.
func (e Event) Evidence() diagnosis.Evidence {
	label := e.Reason
	if e.Count > 1 {
		label = fmt.Sprintf("%s (x%d)", e.Reason, e.Count)
	}
	quote := text.Labelled(label, e.Message)
	if len(quote) > diagnosis.MaxText {
		quote = text.Labelled(label, errtext.Gist(e.Message))
	}
	return diagnosis.Evidence{Source: diagnosis.SourceEvent, Text: quote}
}

// NewestEvidence quotes the last of the events, if there is one.
func (l Events) NewestEvidence() diagnosis.Evidence {
	e, _ := l.Newest()
	return e.Evidence()
}
