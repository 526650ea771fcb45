// Package schedmsg parses how the default scheduler, Koordinator, Volcano and KAI explain a failed attempt.
package schedmsg

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Message is a parsed "0/N nodes are available: ..." or "0/N reservations are available: ...".
type Message struct {
	// Total is N, or 0 if the message gives none.
	Total int
	Items Items
	// Parsed is set if the message has a known form. Any other is only fit to be quoted.
	Parsed bool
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
	// Volcano writes "0/N nodes are unavailable" and, before v1.7, "all nodes are unavailable". The last is KAI's.
	head = regexp.MustCompile(`^(?:0/(\d{1,9}) (?:nodes|reservations) are (?:un)?available|all nodes are unavailable|` +
		`no nodes with enough resources were found): ?`)
	// What follows the reasons is the outcome of preemption and other attempts to make room.
	tail = regexp.MustCompile(`[.,] (?:preemption: |no new claims to deallocate|still not schedulable|not found$)`)
	// A comma starts an item only before a count: "requested: 2, used: 1" belongs to its reason.
	// Koordinator ends the nodes' reasons with a full stop, and goes on with the reservations'.
	// KAI gives each reason a line.
	separator = regexp.MustCompile(`[,.] \n?(?:at least )?\d{1,9} \D`)
	counted   = regexp.MustCompile(`(?s)^(?:at least )?(\d{1,9}) (\D.*)$`)
)

// Parse never fails: text in an unknown form becomes one item, whole and with no count.
func Parse(text string) Message {
	var m Message
	text = strings.TrimSpace(text)
	// Volcano puts the state of the whole gang before the reason of the member that did not fit.
	if _, origin, ok := strings.Cut(text, "Origin reason is "); ok {
		if _, reason, _ := strings.Cut(origin, ": "); head.MatchString(reason) {
			text = reason
		}
	}
	match := head.FindStringSubmatch(text)
	if match == nil {
		if text = strings.TrimRight(text, ". "); text != "" {
			m.Items = []Item{{Reason: text}}
		}
		return m
	}
	m.Total, _ = strconv.Atoi(match[1])
	m.Parsed, text = true, text[len(match[0]):]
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
	item := Item{Reason: strings.Trim(text, "., \n")}
	if match := counted.FindStringSubmatch(item.Reason); match != nil {
		item.Count, _ = strconv.Atoi(match[1])
		item.Reason = match[2]
	}
	if item.Reason != "" {
		m.Items = append(m.Items, item)
	}
}

// String gives the reasons without the count of nodes and without the tail.
func (m Message) String() string { return m.Items.String() }

// Items are reasons in the scheduler's order.
type Items []Item

func (items Items) String() string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = item.String()
	}
	return strings.Join(parts, ", ")
}

// Volcano passes on the name of the plugin that refused a node.
var insufficient = regexp.MustCompile(`^(?:plugin \S+ predicates failed )?Insufficient (\S+)(?: by node)?$`)

// Insufficient returns what the item says that nodes lack, if anything. That need not be a resource
// of the pod: Koordinator's plugins use the same word for quotas and devices.
func (i Item) Insufficient() string {
	if match := insufficient.FindStringSubmatch(i.Reason); match != nil {
		return match[1]
	}
	return ""
}

// AboutReservation reports whether the item counts Koordinator's reservations, and not nodes.
func (i Item) AboutReservation() bool { return strings.Contains(i.Reason, "Reservation(s)") }

// Reservations returns the items that say why a Koordinator reservation did not fit.
func (m Message) Reservations() Items {
	return slices.DeleteFunc(slices.Clone(m.Items), func(item Item) bool {
		return !item.AboutReservation() || strings.Contains(item.Reason, "matched owner total") ||
			strings.Contains(item.Reason, "exactly matches the requested")
	})
}
