package describe

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// event is a row of the table of events.
type event struct {
	kind, reason, from, message string
	// fieldPath names the container. Only newer versions of kubectl print it.
	fieldPath   string
	first, last age
	count       int32
}

// age is one such as "5m", which kubectl has rounded down to its last unit.
type age struct{ least, unit time.Duration }

var (
	agePart = regexp.MustCompile(`(\d{1,4})([smhdy])`)
	units   = map[string]time.Duration{
		"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "y": 365 * 24 * time.Hour,
	}
)

// parseAge fails for "<unknown>", and for "<invalid>", which lies in the future.
func parseAge(text string) (a age, ok bool) {
	for _, part := range agePart.FindAllStringSubmatch(text, 2) {
		a.unit = units[part[2]]
		a.least += time.Duration(number(part[1])) * a.unit
	}
	if a.least < 0 { // centuries overflow
		return age{}, false
	}
	return a, a.unit > 0
}

var (
	eventRow = regexp.MustCompile(
		`^\s*(Normal|Warning)\s+(\S+)\s+(\d\w+|<\w+>)(?: \(x(\d+) over (\S+)\))?\s+(([^\s,]+)(?:, \S+)?(?:\s+(.*))?)$`)
	fieldPathPrefix = regexp.MustCompile(`^(spec\.\w+\{[^}]+\}): `)
)

func parseEvents(lines []string) (events []event) {
	messageColumn := -1
	// more holds the lines of the last message, until a blank line ends it.
	var more []string
	endMessage := func() {
		if more != nil {
			events[len(events)-1].message = strings.Join(more, "\n")
		}
		more = nil
	}
	for _, line := range lines {
		line = strings.TrimRight(line, " \t")
		match := eventRow.FindStringSubmatch(line)
		switch {
		case match != nil:
			endMessage()
			events = append(events, newEvent(match, len(line)-len(match[6]) == messageColumn))
			more = []string{events[len(events)-1].message}
		case events == nil && strings.HasSuffix(line, "Message"):
			messageColumn = len(line) - len("Message")
		case line == "":
			endMessage()
		case more != nil:
			more = append(more, line)
		}
	}
	endMessage()
	return events
}

func newEvent(row []string, sourceIsBlank bool) event {
	e := event{kind: row[1], reason: row[2], count: max(number(row[4]), 1), from: row[7], message: row[8]}
	if sourceIsBlank {
		e.from, e.message = "", row[6]
	}
	if prefix := fieldPathPrefix.FindStringSubmatch(e.message); prefix != nil {
		e.fieldPath, e.message = prefix[1], e.message[len(prefix[0]):]
	}
	e.last, _ = parseAge(row[3])
	e.first = e.last
	if first, ok := parseAge(row[5]); ok {
		e.first = first
	}
	return e
}

// at spans all the times that the rounded ages allow.
func (e event) at(now time.Time, pod *corev1.Pod, index int) *corev1.Event {
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, Name: fmt.Sprintf("%s.row-%04d", pod.Name, index)},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, FieldPath: e.fieldPath},
		Type:           e.kind, Reason: e.reason, Message: e.message, Count: e.count, Source: corev1.EventSource{Component: e.from},
		FirstTimestamp: metav1.NewTime(now.Add(-e.first.least - max(e.first.unit-time.Second, 0))),
		// Rows of one age keep their order.
		LastTimestamp: metav1.NewTime(now.Add(-e.last.least + time.Duration(index))),
	}
}
