package schedmsg

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func parsed(total int, items ...Item) Message {
	return Message{Total: total, Items: items, Parsed: true}
}

func quoted(text string) Message { return Message{Items: []Item{{0, text}}} }

var examples = map[string]Message{
	"0/5 nodes are available: 1 node(s) had untolerated taint {a: b}, 4 Insufficient nvidia.com/gpu. no new claims to deallocate, preemption: 0/5 nodes are available: 5 No preemption victims found for incoming pod.": parsed(
		5, Item{1, "node(s) had untolerated taint {a: b}"}, Item{4, "Insufficient nvidia.com/gpu"}),
	`0/1 nodes are available: persistentvolumeclaim "a.b" not found. not found`: parsed(1, Item{0, `persistentvolumeclaim "a.b" not found`}),
	"no nodes available to schedule pods":                                       quoted("no nodes available to schedule pods"),
	"0/0 reservations are available: .":                                         parsed(0),
	"0/1 nodes are available: 1 Insufficient cpu. 1 Reservation(s) matched owner total": parsed(
		1, Item{1, "Insufficient cpu"}, Item{1, "Reservation(s) matched owner total"}),
	"0/2 nodes are available: 2 Insufficient cpu by node. 1 Reservation(s) Insufficient cpu, requested: 2000, used: 0, capacity: 1000, 1 Reservation(s) matched owner total": parsed(
		2, Item{2, "Insufficient cpu by node"}, Item{1, "Reservation(s) Insufficient cpu, requested: 2000, used: 0, capacity: 1000"},
		Item{1, "Reservation(s) matched owner total"}),
	"0/3 reservations are available: 1 Reservation(s) is unschedulable, at least 2 didn't match pod topology spread constraints Reservation(s), 1 Reserv ...": parsed(
		3, Item{1, "Reservation(s) is unschedulable"}, Item{2, "didn't match pod topology spread constraints Reservation(s)"}, Item{1, "Reserv"}),
	"no nodes with enough resources were found: 2 node(s) had untolerated taint(s). \n5 node(s) didn't have enough resources: GPUs.": parsed(
		0, Item{2, "node(s) had untolerated taint(s)"}, Item{5, "node(s) didn't have enough resources: GPUs"}),
	"0/1 nodes are unavailable: 1 Insufficient cpu.":            parsed(1, Item{1, "Insufficient cpu"}),
	"all nodes are unavailable: 3 node(s) resource fit failed.": parsed(0, Item{3, "node(s) resource fit failed"}),
	"3 tasks wait, 1 Pending, 3 minAvailable.":                  quoted("3 tasks wait, 1 Pending, 3 minAvailable"),
}

func TestParse(t *testing.T) {
	for text, want := range examples {
		if diff := cmp.Diff(want, Parse(text)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range examples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m := Parse(text)
		rest := text
		for _, item := range m.Items {
			var found bool
			if _, rest, found = strings.Cut(rest, item.Reason); !found || item.Reason == "" || item.Count < 0 {
				t.Fatalf("%+v is not the next part of %q", item, text)
			}
		}
		if len(m.Reservations()) > len(m.Items) || m.Total < 0 {
			t.Fatalf("%q gives %+v", text, m)
		}
	})
}
