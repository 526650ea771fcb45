package logtext

import (
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
)

// Kind says how much a log explains.
type Kind int

// The kinds, from the least to the most.
const (
	// NoFault is a log that ends with no complaint.
	NoFault Kind = iota
	// Consequence is a log which only says that a child, a peer or something unnamed failed.
	Consequence
	// Fault is a log that ends with an error of the process's own.
	Fault
)

// Reason is what a log says of why its process ended.
type Reason struct {
	// Line is the deciding message, on one line of at most [errtext.Limit] bytes. If the log has no
	// complaint it is the last line.
	Line string
	// Excerpt holds up to three lines of the log, which end with the deciding one.
	Excerpt []string
	Kind    Kind
	// Earlier is set for NoFault: the last error that the process went on after, if it is not far back.
	Earlier string
}

// Explain reads the result of [Lines] from its end. It passes over stack frames, usage text, what a
// process writes while it stops, and launchers that only pass a failure on. An error counts only if
// little ordinary output follows it, since a server logs errors all day without dying of them.
func Explain(lines []string) Reason {
	if len(lines) == 0 {
		return Reason{}
	}
	l := &log{lines: lines, entries: map[int]entry{}}
	if first, description := l.springReport(); description != "" {
		return l.reason(Fault, first, description)
	}
	found := l.complaints()
	if c, ok := decide(found); ok {
		return l.reason(Fault, c.index, l.withLastLine(c))
	}
	if len(found) > 0 {
		c := leastDerived(found)
		return l.reason(Consequence, c.index, l.withLineBefore(c))
	}
	last := len(lines) - 1
	if i := l.usageStart(); i > 0 {
		last = i - 1
	}
	for i := last; i >= max(last-reach[thrown], 0); i-- {
		if !frame(l.at(i).text) {
			last = i
			break
		}
	}
	reason := l.reason(NoFault, last, l.at(last).text)
	reason.Earlier = l.errorBefore(last)
	return reason
}

func (l *log) errorBefore(end int) string {
	for i := end - 1; i >= max(end-farReach, 0); i-- {
		if c, ok := l.complaintAt(i); ok && c.own() && (c.weight >= thrown || l.at(i).level == errorLevel) {
			return errtext.Fit(c.message, errtext.Limit)
		}
	}
	return ""
}

// log parses its lines on demand: most are never looked at.
type log struct {
	lines   []string
	entries map[int]entry
}

func (l *log) at(i int) entry {
	e, ok := l.entries[i]
	if !ok {
		e = parse(l.lines[i])
		if l.boxedError(i) {
			message := strings.Trim(e.text, "│ ")
			e = entry{text: message, body: message, level: errorLevel, headed: true}
		}
		l.entries[i] = e
	}
	return e
}

// boxedError reports whether line i is an error in a drawn box, as Terraform and Typer write them.
// Other boxes hold stack frames.
func (l *log) boxedError(i int) bool {
	line := l.lines[i]
	return strings.HasPrefix(line, "│ Error: ") ||
		strings.HasPrefix(line, "│ ") && i > 0 && strings.HasPrefix(l.lines[i-1], "╭─ Error ")
}

func (l *log) reason(kind Kind, index int, message string) Reason {
	r := Reason{Kind: kind, Line: errtext.Fit(message, errtext.Limit)}
	for _, line := range l.lines[max(index-2, 0) : index+1] {
		r.Excerpt = append(r.Excerpt, errtext.Fit(line, errtext.Limit))
	}
	return r
}

// usageStart returns the index of the line that starts a usage text at the log's end, or -1.
func (l *log) usageStart() int {
	const longest = 600
	for i := len(l.lines) - 1; i >= max(len(l.lines)-longest, 0); i-- {
		if !usage(l.lines[i]) {
			continue
		}
		for j := i + 1; j < len(l.lines); j++ {
			if l.at(j).level == infoLevel && !hasPrefix(strings.ToLower(l.at(j).text), "note", "hint", "log", "info ") {
				return -1 // the program went on
			}
		}
		return i
	}
	return -1
}

// weight is how likely a complaint is to have ended the process.
type weight int

const (
	mention weight = iota // a warning or a remark that names a fault
	failure               // an error, after which a process may go on
	thrown                // an exception
	fatal                 // a panic, or a line logged as fatal
)

// reach is how many ordinary lines may follow a complaint that still explains the exit.
var reach = map[weight]int{mention: 2, failure: 4, thrown: 12, fatal: 30}

// farReach is the reach of an exception whose process a launcher reports as failed. The other
// processes write on until the launcher notices.
const farReach = 100

type complaint struct {
	index   int
	message string
	weight  weight
	// first is the earliest line that the message draws on.
	first int
	// later counts the ordinary lines after it.
	later int
	// relayed is set if it only says that something else failed, and derived if it usually follows
	// from another error.
	relayed, derived bool
}

func (c complaint) own() bool { return !c.relayed && !c.derived }

// complaints lists those near the end of the log, the last first.
func (l *log) complaints() []complaint {
	const enough = 40
	var found []complaint
	usageAt, later, allowance := l.usageStart(), 0, 0
	unexplained := false // a launcher has reported a failure whose error is yet to be found
	for i := len(l.lines) - 1; i >= 0 && len(found) < enough; i-- {
		if later > farReach || later > allowance+reach[fatal] && !unexplained {
			break
		}
		e := l.at(i)
		if usageAt >= 0 && i >= usageAt && e.level < errorLevel && !strings.Contains(e.text, ": error: ") {
			continue
		}
		c, ok := l.complaintAt(i)
		switch {
		case ok && (later <= allowance+reach[c.weight] || unexplained && c.weight >= thrown):
			c.later = later
			// A line that continues or repeats this one is no complaint of its own.
			found = slices.DeleteFunc(found, func(next complaint) bool {
				return next.index <= i+mostContinuations && strings.Contains(c.message, next.message)
			})
			found = append(found, c)
			explained := slices.ContainsFunc(found, complaint.own)
			unexplained = !explained && (unexplained || errtext.Mentions(c.message, relays...))
			if c.relayed && !explained {
				allowance = later + reach[thrown]
			}
			i = c.first
		case e.ordinary():
			later++
		}
	}
	return found
}

func (l *log) complaintAt(i int) (complaint, bool) {
	e := l.at(i)
	c := complaint{index: i, first: i, weight: thrown}
	_, isCause := cutCause(e.text)
	switch {
	case isCause:
		c.message, c.first = l.withWrapper(i)
	case e.indented && strings.HasPrefix(e.text, "traceback : Signal "): // torchrun's report of a killed rank
		c.message, c.derived = errtext.After(e.text, " : "), true
		return c, true
	case e.indented && strings.HasPrefix(e.text, "| ") && exception.MatchString(e.text[2:]): // in an ExceptionGroup
		c.message = e.text[2:]
	case e.indented && exception.MatchString(e.text) && !l.inTraceback(i):
		c.message = l.message(i)
	case e.indented || frame(e.text) || hasPrefix(e.text, advice...):
		return c, false
	case l.traceback(i) >= 0 && !strings.Contains(strings.SplitN(e.text, ":", 2)[0], " "):
		c.message, c.first = l.withOrigin(i)
		c.derived = l.ignored(l.traceback(c.first))
	case hasPrefix(e.text, crashes...), strings.HasPrefix(e.text, "thread '") && strings.Contains(e.text, " panicked at "):
		c.message, c.weight = l.message(i), fatal
	case rubyException.MatchString(e.text):
		c.message = rubyException.FindStringSubmatch(e.text)[1]
	case exception.MatchString(e.text), strings.HasPrefix(e.text, "Exception in thread "):
		c.message = l.message(i)
	default:
		weight, ok := weigh(e)
		if !ok {
			return c, false
		}
		c.message, c.weight = l.message(i), weight
	}
	// An exception that tells of a child's exit is the program's own account.
	passedOn := relay(c.message) && (c.weight != thrown || errtext.Mentions(c.message, relays...))
	c.relayed = passedOn || general(strings.Replace(c.message, e.text, e.body, 1))
	c.derived = c.derived || errtext.Mentions(c.message, consequences...)
	return c, true
}

// inTraceback reports whether line i is source code that Python quotes.
func (l *log) inTraceback(i int) bool { return i > 0 && strings.HasPrefix(l.at(i-1).text, `File "`) }

func weigh(e entry) (weight, bool) {
	switch e.level {
	case fatalLevel:
		return fatal, true
	case errorLevel:
		return failure, true
	case noLevel:
		return failure, complains(e.text) || relay(e.text)
	default:
		return mention, complains(e.body) && errtext.NamesFault(e.body)
	}
}
