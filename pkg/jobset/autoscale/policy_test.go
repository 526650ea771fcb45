package autoscale

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/capacity"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
)

const cooldown = time.Minute

// world is a cluster in which room(second) pods can be scheduled, and seems(second) seem to fit.
type world struct {
	room, seems func(second int) int32
	nodes       func(second int) int
}

// play looks once a second, makes each step, and returns them as "second:size".
func (w world) play(p *Policy, size int32, seconds int) (steps []string) {
	for second := range seconds {
		room := w.room(second)
		look := Look{
			Now: jobsettest.Second(second).Time, Size: size, Fits: capacity.Limit{Pods: room}, Nodes: sets.New[types.UID](),
			Converged: size <= room, Unschedulable: max(size-room, 0), Scheduled: min(size, room),
		}
		if w.seems != nil {
			look.Fits.Pods = w.seems(second)
		}
		for i := 0; w.nodes != nil && i < w.nodes(second); i++ {
			look.Nodes.Insert(types.UID(strconv.Itoa(i)))
		}
		if step, due := p.Next(look); due {
			p.Applied(look, step)
			size, steps = step.To, append(steps, fmt.Sprintf("%d:%d", second, step.To))
		}
	}
	return steps
}

// from gives each value from its second on: from(0, 2, 30, 4) is 2 for 30 seconds, and then 4.
func from(pairs ...int) func(int) int32 {
	return func(second int) (value int32) {
		for i := 0; i < len(pairs) && pairs[i] <= second; i += 2 {
			value = int32(pairs[i+1])
		}
		return value
	}
}

func TestPolicy(t *testing.T) {
	for name, test := range map[string]struct {
		world world
		size  int32
		want  string
	}{
		"grows once room has stayed":           {world{room: from(0, 2, 10, 5)}, 2, "[70:5]"},
		"no further than the maximum":          {world{room: from(0, 50)}, 2, "[60:8]"},
		"only into what stayed all along":      {world{room: from(0, 6, 30, 3, 40, 6)}, 2, "[60:3 121:6]"},
		"not into room that comes and goes":    {world{room: func(s int) int32 { return 2 + int32(s/50%2)*4 }}, 2, "[]"},
		"shrinks when nodes are gone":          {world{room: from(0, 6, 100, 3)}, 6, "[160:3]"},
		"outlasts a node that is replaced":     {world{room: from(0, 6, 100, 3, 150, 6)}, 6, "[]"},
		"gives the scheduler time to catch up": {world{room: from(0, 3, 65, 6), seems: from(0, 3, 59, 6)}, 6, "[]"},
		"no further than the minimum":          {world{room: from(0, 0)}, 6, "[60:2]"},
		"into the range at once":               {world{room: from(0, 50)}, 12, "[0:8]"},
		"up to the minimum only if it fits":    {world{room: from(0, 1, 30, 2)}, 1, "[30:2]"},
		"believes the scheduler, and learns":   {world{room: from(0, 4), seems: from(0, 8)}, 4, "[60:8 121:4]"},
		"tries again with a new node": {
			world{room: from(0, 4, 500, 8), seems: from(0, 8), nodes: func(s int) int { return 1 + min(s/500, 1) }}, 4, "[60:8 121:4 620:8]",
		},
	} {
		got := test.world.play(&Policy{Min: 2, Max: 8, Cooldown: cooldown}, test.size, 3600)
		if fmt.Sprint(got) != test.want {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
}

// Room that lasts just long enough to tempt it is the worst case.
func TestItStopsFollowingRoomThatKeepsVanishing(t *testing.T) {
	tide := world{room: func(second int) int32 { return 2 + int32(second/200%2)*4 }}
	if steps := tide.play(&Policy{Min: 2, Max: 8, Cooldown: cooldown}, 2, 24*3600); len(steps) != 4 {
		t.Errorf("in a day it took the steps %v", steps)
	}
}

func TestStepsStayInRangeAndACooldownApart(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 3))
	for round := range 100 {
		var pairs []int
		for second := 0; second < 2000; second += 1 + random.IntN(200) {
			pairs = append(pairs, second, random.IntN(12))
		}
		last := -60
		for _, step := range (world{room: from(pairs...)}).play(&Policy{Min: 2, Max: 8, Cooldown: cooldown}, 4, 2000) {
			var second, size int
			if _, err := fmt.Sscanf(step, "%d:%d", &second, &size); err != nil || second-last < 60 || size < 2 || size > 8 {
				t.Fatalf("round %d: step %s follows one at %d", round, step, last)
			}
			last = second
		}
	}
}

func TestAPauseOrARefusalStartsTheWaitAgain(t *testing.T) {
	p := &Policy{Min: 1, Max: 8, Cooldown: cooldown}
	due := func(second int, paused bool) bool {
		_, due := p.Next(Look{Now: jobsettest.Second(second).Time, Size: 2, Fits: capacity.Limit{Pods: 4}, Converged: true, Paused: paused})
		return due
	}
	if due(0, false) || due(100, true) || due(101, false) || !due(161, false) {
		t.Error("time before a pause counted")
	}
	p.Refused(jobsettest.Second(161).Time)
	if due(162, false) || !due(221, false) {
		t.Error("a refused step was not held back for one cooldown")
	}
}
