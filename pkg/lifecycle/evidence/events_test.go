package evidence

import (
	"slices"
	"testing"
)

func TestWhereKeepsWhatPassesAndLeavesTheListAlone(t *testing.T) {
	const length = 6
	for pattern := range 1 << length {
		var all, want Events
		for i := range int32(length) {
			all = append(all, Event{Count: i, Warning: pattern>>i&1 == 1})
			if all[i].Warning {
				want = append(want, all[i])
			}
		}
		before := slices.Clone(all)
		got := all.Warnings()
		if !slices.Equal(got, want) {
			t.Errorf("%06b: got %v, want %v", pattern, got, want)
		}
		if _ = append(got, Event{Count: -1}); !slices.Equal(all, before) {
			t.Errorf("%06b: the list became %v", pattern, all)
		}
	}
}
