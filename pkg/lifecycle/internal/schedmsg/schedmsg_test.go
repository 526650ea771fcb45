package schedmsg

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var examples = map[string]Message{
	"0/5 nodes are available: 1 node(s) had untolerated taint {a: b}, 4 Insufficient nvidia.com/gpu. no new claims to deallocate, preemption: 0/5 nodes are available: 5 No preemption victims found for incoming pod.": {
		5, []Item{{1, "node(s) had untolerated taint {a: b}"}, {4, "Insufficient nvidia.com/gpu"}}},
	`0/1 nodes are available: persistentvolumeclaim "a.b" not found. not found`: {1, []Item{{0, `persistentvolumeclaim "a.b" not found`}}},
	"no nodes available to schedule pods":                                       {0, []Item{{0, "no nodes available to schedule pods"}}},
	"0/0 reservations are available: .":                                         {},
	"0/2 nodes are available: 1 Reservation(s) Insufficient cpu, requested: 2000, used: 0, capacity: 1000, 1 Reservation(s) matched owner total.": {
		2, []Item{{1, "Reservation(s) Insufficient cpu, requested: 2000, used: 0, capacity: 1000"}, {1, "Reservation(s) matched owner total"}}},
	"0/3 reservations are available: 1 Reservation(s) is unschedulable, at least 2 didn't match pod topology spread constraints Reservation(s), 1 Reserv ...": {
		3, []Item{{1, "Reservation(s) is unschedulable"}, {2, "didn't match pod topology spread constraints Reservation(s)"}, {1, "Reserv"}}},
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
