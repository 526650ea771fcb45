// Package schedmsg parses the scheduler's and Koordinator's explanations of a failed attempt.
package schedmsg

import (
	"regexp"
	"strconv"
	"strings"
)

// Message is a parsed "0/N nodes are available: ..." or "0/N reservations are available: ...".
type Message struct {
	// Total is N, or 0 if the message has another form.
	Total int
	Items []Item
}

// Item is one reason, and the number of nodes or reservations that it ruled out.
type Item struct {
	// Count is 0 for a reason that concerns the pod and not a node, such as a missing claim.
	Count  int
	Reason string
}

func (i Item) String() string {
	if i.Count == 0 {
		return i.Reason
	}
	return strconv.Itoa(i.Count) + " " + i.Reason
}

var (
	head = regexp.MustCompile(`^0/(\d{1,9}) (?:nodes|reservations) are available: ?`)
	// What follows the reasons is the outcome of preemption and other attempts to make room.
	tail = regexp.MustCompile(`[.,] (?:preemption: |no new claims to deallocate|still not schedulable|not found$)`)
	// A comma starts an item only before a count: "requested: 2, used: 1" belongs to its reason.
	separator = regexp.MustCompile(`, (?:at least )?\d{1,9} \D`)
	counted   = regexp.MustCompile(`(?s)^(?:at least )?(\d{1,9}) (\D.*)$`)
)

// Parse never fails: text in an unknown form becomes one item.
func Parse(text string) Message {
	var m Message
	text = strings.TrimSpace(text)
	if match := head.FindStringSubmatch(text); match != nil {
		m.Total, _ = strconv.Atoi(match[1])
		text = text[len(match[0]):]
	}
	if at := tail.FindStringIndex(text); at != nil {
		text = text[:at[0]]
	}
	start := 0
	for _, at := range separator.FindAllStringIndex(text, -1) {
		m.add(text[start:at[0]])
		start = at[0] + len(", ")
	}
	m.add(text[start:])
	return m
}

func (m *Message) add(text string) {
	// A long message is cut and ends in " ...".
	item := Item{Reason: strings.Trim(text, "., ")}
	if match := counted.FindStringSubmatch(item.Reason); match != nil {
		item.Count, _ = strconv.Atoi(match[1])
		item.Reason = match[2]
	}
	if item.Reason != "" {
		m.Items = append(m.Items, item)
	}
}

// String gives the reasons without the count of nodes and without the tail.
func (m Message) String() string {
	parts := make([]string, len(m.Items))
	for i, item := range m.Items {
		parts[i] = item.String()
	}
	return strings.Join(parts, ", ")
}

// Reservations returns the items that say why a Koordinator reservation did not fit.
func (m Message) Reservations() []Item {
	var out []Item
	for _, item := range m.Items {
		if !strings.Contains(item.Reason, "Reservation(s)") ||
			strings.Contains(item.Reason, "matched owner total") || strings.Contains(item.Reason, "exactly matches the requested") {
			continue
		}
		out = append(out, item)
	}
	return out
}
