// Package autoscale decides when a JobSet grows into free room, and when it gives up pods that
// cannot be scheduled. It sends no request and reads no clock.
package autoscale

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/capacity"
)

// DefaultCooldown leaves a cluster autoscaler time to add a node, and others time to take one.
const DefaultCooldown = 2 * time.Minute

const (
	// longestShortage bounds how long pods may stay unschedulable under a long cooldown, since the
	// whole run waits for them.
	longestShortage = 2 * time.Minute
	// proofCooldowns is for how many cooldowns a growth must hold to count as having been right.
	proofCooldowns = 10
	// mostDoublings bounds the wait before a growth at 32 cooldowns.
	mostDoublings = 5
)

// Policy is a range of sizes, and what it remembers of earlier looks. Sizes count pods per Job.
type Policy struct {
	Min, Max int32
	// Cooldown is how long room must stay free before it is used.
	Cooldown time.Duration

	// rooms holds the time since which each size has fitted, the smallest first.
	rooms      []room
	shortSince time.Time
	// triedAt is when a decision was last carried out or refused, and grewAt when that was a growth.
	triedAt, grewAt time.Time
	// doublings counts the recent growths that had to be taken back.
	doublings int
	// excess is by how much the scheduler has shown Look.Fits to be too high on the nodes in known.
	excess int32
	known  sets.Set[types.UID]
}

type room struct {
	size  int32
	since time.Time
}

// Look is the state of a JobSet and its cluster at one moment.
type Look struct {
	Now time.Time
	// Size is the number of pods per Job now, and Fits the largest that can be scheduled.
	Size int32
	Fits capacity.Limit
	// Nodes are those that are ready.
	Nodes sets.Set[types.UID]
	// Paused is set while no size can be judged: the JobSet is suspended, is between two attempts,
	// or has yet to give up pods.
	Paused bool
	// Converged is set once the Jobs and pods have followed the last change.
	Converged bool
	// Unschedulable counts the pods that the scheduler has turned down, and Scheduled is the number
	// per Job that it has not.
	Unschedulable, Scheduled int32
	// Lacking is set if pods are missing altogether, as when a quota holds them back.
	Lacking bool
}

// Step is a change of size, with its reason.
type Step struct {
	To     int32
	Reason string
}

// Next returns the step to take now, if any. Answer it with Applied or Refused.
func (p *Policy) Next(look Look) (Step, bool) {
	if look.Paused {
		p.rooms, p.shortSince = nil, time.Time{}
		return Step{}, false
	}
	// A new node may have what the others lacked.
	if !p.known.IsSuperset(look.Nodes) {
		p.excess = 0
	}
	p.known = look.Nodes
	fits := min(max(look.Fits.Pods-p.excess, 0), p.Max)
	shortOfPods := look.Unschedulable > 0 || look.Lacking && fits < min(look.Size, p.Max)
	p.remember(look.Now, fits, shortOfPods)

	patience := min(p.Cooldown, longestShortage)
	switch {
	case look.Now.Sub(p.triedAt) < patience:
		return Step{}, false
	case look.Size > p.Max:
		return Step{p.Max, fmt.Sprintf("the maximum is %d", p.Max)}, true
	case shortOfPods:
		if look.Now.Sub(p.shortSince) < patience {
			return Step{}, false
		}
		return p.shrink(look, fits, patience)
	case look.Size < p.Min && fits >= p.Min:
		return Step{p.Min, fmt.Sprintf("the minimum is %d", p.Min)}, true
	}
	return p.grow(look)
}

func (p *Policy) remember(now time.Time, fits int32, shortOfPods bool) {
	if !shortOfPods {
		p.shortSince = time.Time{}
	} else if p.shortSince.IsZero() {
		p.shortSince = now
	}
	// What fitted for a while at a larger size has fitted for as long at this one.
	since := now
	if i := slices.IndexFunc(p.rooms, func(r room) bool { return r.size >= fits }); i >= 0 {
		since, p.rooms = p.rooms[i].since, p.rooms[:i]
	}
	p.rooms = append(p.rooms, room{fits, since})
}

func (p *Policy) shrink(look Look, fits int32, patience time.Duration) (Step, bool) {
	to, why := fits, look.Fits.By
	if to >= look.Size {
		// Room that has only just come is news to the scheduler too.
		stayed := func(r room) bool { return r.size >= look.Size && look.Now.Sub(r.since) >= patience }
		if !slices.ContainsFunc(p.rooms, stayed) {
			return Step{}, false
		}
		to, why = min(look.Scheduled, look.Size-1), "the scheduler finds no place for more, though the nodes seem to have room"
	}
	to = max(to, p.Min)
	if to >= look.Size {
		return Step{}, false
	}
	symptom := "pods have been missing"
	if look.Unschedulable > 0 {
		symptom = text.Count(look.Unschedulable, "pod") + " could not be scheduled"
	}
	return Step{to, fmt.Sprintf("%s for %s: %s", symptom, text.Duration(patience), why)}, true
}

func (p *Policy) grow(look Look) (Step, bool) {
	wait := p.Cooldown << p.doublings
	if !look.Converged || look.Now.Sub(p.triedAt) < wait {
		return Step{}, false
	}
	for _, r := range slices.Backward(p.rooms) {
		if r.size > look.Size && r.size >= p.Min && look.Now.Sub(r.since) >= wait {
			reason := fmt.Sprintf("room for %s per Job has stayed free for %s", text.Count(r.size, "pod"), text.Duration(wait))
			return Step{r.size, reason}, true
		}
	}
	return Step{}, false
}

// Refused notes that a step was not made, so that it is not tried again at once.
func (p *Policy) Refused(now time.Time) { p.triedAt = now }

// Applied notes that the step for a look was carried out.
func (p *Policy) Applied(look Look, step Step) {
	p.triedAt, p.rooms, p.shortSince = look.Now, nil, time.Time{}
	if step.To > look.Size {
		p.grewAt = look.Now
		return
	}
	if look.Size > p.Max {
		return
	}
	if look.Unschedulable > 0 && look.Fits.Pods-p.excess >= look.Size {
		p.excess = look.Fits.Pods - step.To
	}
	switch {
	case p.grewAt.IsZero():
	case look.Now.Sub(p.grewAt) < proofCooldowns*p.Cooldown:
		p.doublings = min(p.doublings+1, mostDoublings)
	default:
		p.doublings = 0
	}
	p.grewAt = time.Time{}
}
