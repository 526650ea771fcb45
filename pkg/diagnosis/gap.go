package diagnosis

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// Gap is evidence that could not be read. In JSON it is one string, such as "events: forbidden".
type Gap struct {
	// What is a resource, such as "events", or a phrase, such as "log of main".
	What string
	Why  Reason
}

// Reason says why evidence is missing: one of the constants, or any other words.
type Reason string

// The reasons that code tells apart.
const (
	Forbidden Reason = "forbidden"
	TimedOut  Reason = "no answer in time"
)

// ReasonOf words the failure of a request.
func ReasonOf(err error) Reason {
	switch {
	case apierrors.IsForbidden(err):
		return Forbidden
	case errors.Is(err, context.DeadlineExceeded):
		return TimedOut
	}
	return Reason(text.Clip(fit(err.Error()), MaxText/3))
}

func (g Gap) String() string {
	if g.Why == "" {
		return g.What
	}
	return g.What + ": " + string(g.Why)
}

// MarshalText makes the gap a string in JSON.
func (g Gap) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (g *Gap) UnmarshalText(line []byte) error {
	*g = ParseGap(string(line))
	return nil
}

// ParseGap reads a gap that was saved in a file.
func ParseGap(saved string) Gap {
	what, why, _ := strings.Cut(saved, ": ")
	return Gap{what, Reason(why)}
}

// Gaps lists missing evidence, each gap once.
type Gaps []Gap

// Add appends the gaps that are new. It never writes into a list that shares g's memory.
func (g *Gaps) Add(gaps ...Gap) {
	for _, gap := range gaps {
		if !slices.Contains(*g, gap) {
			*g = append(slices.Clip(*g), gap)
		}
	}
}

// Note adds the gap that a failed request leaves.
func (g *Gaps) Note(what string, err error) { g.Add(Gap{what, ReasonOf(err)}) }

// Tolerate turns a missing permission into a gap, and returns any other error.
func (g *Gaps) Tolerate(what string, err error) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	g.Note(what, err)
	return nil
}

// Has reports whether what is missing, for any reason.
func (g Gaps) Has(what string) bool {
	return slices.ContainsFunc(g, func(gap Gap) bool { return gap.What == what })
}

// Forbids reports whether what is missing for lack of permission.
func (g Gaps) Forbids(what string) bool { return slices.Contains(g, Gap{what, Forbidden}) }

// Strings words each gap for people.
func (g Gaps) Strings() []string {
	lines := make([]string, len(g))
	for i, gap := range g {
		lines[i] = gap.String()
	}
	return lines
}
