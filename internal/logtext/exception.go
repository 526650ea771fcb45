package logtext

import (
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
)

// This file reads errors that span lines: messages that go on, and exceptions with their causes.

// causeMarkers start the cause of the exception above, in Java, .NET, JavaScript and C++.
var causeMarkers = []string{"Caused by: ", "---> ", "[cause]: ", "what():"}

func cutCause(line string) (cause string, ok bool) {
	for _, marker := range causeMarkers {
		if cause, ok = strings.CutPrefix(line, marker); ok {
			return strings.TrimSpace(cause), true
		}
	}
	return line, false
}

// previous returns the index of the line before i that the same process wrote, or -1.
func (l *log) previous(i int) int {
	const farthest = 50
	for j := i - 1; j >= max(i-farthest, 0); j-- {
		if l.at(j).stream == l.at(i).stream {
			return j
		}
	}
	return -1
}

// traceback returns where the Python traceback starts whose exception is line i, or -1.
func (l *log) traceback(i int) int {
	if l.at(i).indented {
		return -1
	}
	j, framed := l.previous(i), false
	for ; j >= 0 && l.at(j).indented; j = l.previous(j) {
		framed = framed || strings.HasPrefix(l.at(j).text, `File "`)
	}
	if !framed {
		return -1
	}
	return max(j, 0)
}

// ignored reports whether Python printed the traceback at start while it was already exiting.
func (l *log) ignored(start int) bool {
	j := l.previous(start)
	return j >= 0 && hasPrefix(l.at(j).text, "Exception ignored", "Error in atexit", "--- Logging error")
}

const mostContinuations = 8

// message returns line i with the lines that continue it.
func (l *log) message(i int) string {
	head := l.at(i)
	message, _ := cutCause(strings.TrimPrefix(head.text, "| "))
	// Other lines go on only in indented ones.
	open := l.traceback(i) >= 0 || strings.HasSuffix(message, ":") || head.body == "" ||
		hasPrefix(message, "Error occurred during initialization of ") ||
		i > 0 && hasPrefix(l.at(i-1).text, "╰") // Rich draws a box around the frames, and wraps the message
	for j := i + 1; j < min(i+1+mostContinuations, len(l.lines)); j++ {
		e := l.at(j)
		if e.stream != head.stream {
			continue
		}
		_, isCause := cutCause(e.text)
		if e.text == "Caused by:" { // Rust's anyhow lists the causes below
			message += ":"
			continue
		}
		if e.headed || isCause || usage(e.text) || !e.indented && (!open || e.level != head.level && e.level != noLevel) {
			break
		}
		part := strings.TrimLeft(e.text, "|* ")
		if part == "" || part == "error=" || hasPrefix(part, advice...) {
			continue
		}
		if frame(part) || !e.indented && (relay(part) || errtext.Mentions(part, shutdownWords...)) {
			break
		}
		message += " " + part
	}
	return strings.TrimSuffix(message, " {")
}

// withOrigin adds to a Python exception the first of those that led to it.
func (l *log) withOrigin(i int) (message string, first int) {
	message, first = l.message(i), i
	for earlier := l.ledTo(i); earlier >= 0; earlier = l.ledTo(earlier) {
		first = earlier
	}
	if first == i {
		return message, first
	}
	origin := l.message(first)
	if strings.Contains(message, detail(origin)) {
		return message, first
	}
	return causedBy(message, origin), first
}

// ledTo returns the line of the Python exception that led to the one in line i, or -1.
func (l *log) ledTo(i int) int {
	start := l.traceback(i)
	if start < 0 {
		return -1
	}
	link := l.previous(start)
	if link < 0 || !hasPrefix(l.at(link).text, "During handling of the above", "The above exception was") {
		return -1
	}
	return l.exceptionBefore(link, func(j int) bool { return l.traceback(j) >= 0 })
}

// withWrapper adds to the innermost cause the exception around it, which often names what was
// being done: "Connection refused" alone names no host.
func (l *log) withWrapper(i int) (message string, first int) {
	message = l.message(i)
	first = l.exceptionBefore(i, func(j int) bool {
		text, isCause := cutCause(l.at(j).text)
		return isCause || exception.MatchString(text) || hasPrefix(text, crashes...)
	})
	if first < 0 {
		return message, i
	}
	wrapper := errtext.After(l.message(first), `Exception in thread "main" `, "Unhandled exception. ")
	if strings.Contains(wrapper, detail(message)) || strings.HasPrefix(wrapper, "terminate called") {
		return message, first
	}
	return causedBy(wrapper, message), first
}

// exceptionBefore goes up from line i to the first that matches, within one entry of the logger.
func (l *log) exceptionBefore(i int, match func(int) bool) int {
	for j := l.previous(i); j >= 0; j = l.previous(j) {
		if match(j) {
			return j
		}
		if l.at(j).headed {
			break
		}
	}
	return -1
}

// detail is an exception without its type.
func detail(message string) string {
	if _, rest, found := strings.Cut(message, ": "); found {
		return rest
	}
	return message
}

func causedBy(outer, cause string) string {
	if general(outer) || relay(outer) {
		return cause
	}
	return both(outer, "; caused by ", cause)
}

// both joins two messages, and gives each the room that the other leaves.
func both(first, joint, second string) string {
	room := errtext.Limit - len(joint)
	second = errtext.Fit(second, max(room/2, room-len(first)))
	first = strings.TrimSuffix(first, ".")
	return errtext.Fit(first, room-len(second)) + joint + second
}

// springReport returns the description in the report by which Spring Boot explains a failed start.
func (l *log) springReport() (first int, description string) {
	const longest = 60
	from := max(len(l.lines)-longest, 0)
	banner := slices.Index(l.lines[from:], "APPLICATION FAILED TO START")
	if banner < 0 {
		return 0, ""
	}
	from += banner
	start := slices.Index(l.lines[from:], "Description:")
	if start < 0 {
		return 0, ""
	}
	lines := l.lines[from+start+1:]
	if end := slices.Index(lines, "Action:"); end >= 0 {
		lines = lines[:end]
	}
	return from + start + 1, strings.Join(lines, "\n")
}

func usage(line string) bool {
	return hasPrefix(line, "Usage:", "usage:", "USAGE:", "Usage of ")
}
