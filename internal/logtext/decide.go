package logtext

import (
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
)

// then joins two messages in their order, without claiming that one caused the other.
const then = "; then "

// decide picks among the complaints of the process's own. The last one decides, unless a graver one
// or one that says more comes just before it; then both may be shown.
func decide(found []complaint) (complaint, bool) {
	own := slices.DeleteFunc(slices.Clone(found), func(c complaint) bool { return !c.own() })
	i := slices.IndexFunc(own, func(c complaint) bool { return c.weight > mention })
	if i < 0 {
		// A warning explains an exit only if the log has nothing graver to say.
		if len(own) == 0 || slices.ContainsFunc(found, func(c complaint) bool { return c.derived }) {
			return complaint{}, false
		}
		return own[0], true
	}
	last := own[i]
	near := slices.DeleteFunc(own[i+1:], func(c complaint) bool { return c.later > last.later+reach[mention] })
	earlier, ok := moreTelling(last, near)
	switch {
	case !ok, strings.Contains(last.message, earlier.message):
	case earlier.weight < thrown && strings.Contains(last.message, detail(earlier.message)):
	case strings.Contains(earlier.message, last.message):
		return earlier, true
	case earlier.weight >= thrown && last.weight == failure && !errtext.NamesFault(last.message):
		return earlier, true
	default:
		last.message = both(earlier.message, then, last.message)
	}
	return last, true
}

// moreTelling finds, among the complaints just before the last, one that adds to it.
func moreTelling(last complaint, near []complaint) (complaint, bool) {
	vague := !errtext.NamesFault(last.message)
	for _, adds := range []func(complaint) bool{
		func(c complaint) bool { return c.weight > last.weight && c.weight >= thrown },
		func(c complaint) bool { return vague && c.weight > mention && errtext.NamesFault(c.message) },
		func(c complaint) bool { return gaveUp(last.message) && c.weight > mention && namesObstacle(c.message) },
		func(c complaint) bool { return vague && c.weight == mention && last.weight != thrown },
	} {
		if i := slices.IndexFunc(near, adds); i >= 0 {
			return near[i], true
		}
	}
	// Of errors in a row, the first usually sets off the others.
	for _, c := range slices.Backward(near) {
		if vague && last.weight != thrown && c.later == last.later {
			return c, true
		}
	}
	return complaint{}, false
}

var timeouts = strings.NewReplacer("timed out", "", "timeout", "", "deadline exceeded", "")

// namesObstacle reports whether a message names a fault other than that time ran out.
func namesObstacle(message string) bool {
	return errtext.NamesFault(timeouts.Replace(strings.ToLower(message)))
}

// gaveUp reports whether a message only says that a wait ran out, which leaves open what held it up.
func gaveUp(message string) bool {
	return errtext.NamesFault(message) && !namesObstacle(message) && !errtext.Mentions(message, "dial", "connect")
}

// leastDerived picks among complaints that are all second-hand: one that is more than a launcher's
// report, or else the first report.
func leastDerived(found []complaint) complaint {
	derived := slices.DeleteFunc(slices.Clone(found), func(c complaint) bool { return c.relayed || !c.derived })
	if i := slices.IndexFunc(derived, func(c complaint) bool { return errtext.NamesFault(c.message) }); i >= 0 {
		return derived[i]
	}
	if len(derived) > 0 {
		return derived[0]
	}
	return found[len(found)-1]
}

// withLastLine adds the log's last line to an error that the process may have survived: a program
// can end on words that no list of complaints knows.
func (l *log) withLastLine(c complaint) string {
	last := len(l.lines) - 1
	e := l.at(last)
	if c.weight > failure || c.later == 0 || e.level != noLevel || !e.ordinary() || l.usageStart() >= 0 {
		return c.message
	}
	if relay(e.text) || errtext.Mentions(e.text, pointers...) || strings.Contains(c.message, e.text) {
		return c.message
	}
	return both(c.message, then, e.text)
}

// withLineBefore adds the line before a launcher's report, for the same reason.
func (l *log) withLineBefore(c complaint) string {
	if !c.relayed || c.first == 0 || c.weight == thrown {
		return c.message
	}
	if e := l.at(c.first - 1); e.level != infoLevel && e.ordinary() {
		return both(e.text, then, c.message)
	}
	return c.message
}
