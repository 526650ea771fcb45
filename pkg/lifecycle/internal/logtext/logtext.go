// Package logtext picks the lines of a container's log that explain its exit.
package logtext

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// tail is how many lines from the end are looked at: enough to get past a stack trace.
const tail = 200

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Unavailable reports whether text is the kubelet's excuse for a log, which it sends as HTTP 200.
func Unavailable(text string) bool {
	text = strings.TrimSpace(text)
	return !strings.Contains(text, "\n") &&
		(strings.HasPrefix(text, "unable to retrieve container logs for ") || strings.HasPrefix(text, "failed to try resolving symlinks in path "))
}

// Lines returns the last lines that are not blank, without timestamps and colours.
func Lines(text string) []string {
	if Unavailable(text) {
		return nil
	}
	var lines []string
	for text != "" && len(lines) < tail {
		start := strings.LastIndexByte(text, '\n')
		line := strings.TrimRight(text[start+1:], "\r \t")
		text = text[:max(start, 0)]
		stamp, rest, _ := strings.Cut(line, " ")
		if _, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
			line = rest
		}
		if line = colour.ReplaceAllString(line, ""); strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	slices.Reverse(lines)
	return lines
}

// Last returns the last line, if any.
func Last(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return lines[len(lines)-1]
}

var (
	// fatal lines end a process, however much is printed after them.
	fatal = regexp.MustCompile(`^(panic: |fatal error: |Caused by: |Exception in thread |thread '.*' .*panicked|F\d{4} \d)|^[\w.$]*(Error|Exception)( \[\w+\])?: |\b(FATAL|CRITICAL)\b|(?i:^fatal\b|level"?[=:] ?"?(fatal|panic))`)
	// complaints count only near the end: a server logs errors all day without dying of them.
	complaint = regexp.MustCompile(`(?i)\b(error|fatal|exception|failed|cannot|can't|unable|denied|refused|not found|no such|invalid|missing|emerg)\b|^E\d{4} \d`)
	// frames are the parts of a stack trace that do not start with a space.
	frame = regexp.MustCompile(`^(goroutine \d+|created by |[\w./*()\[\]{}-]+\(.*\)$|\[signal |exit status \d|Node\.js v|note: run with|[\]}]$)`)
)

// Telling returns the line most likely to say why the process ended.
func Telling(lines []string) string {
	if i := tellingIndex(lines); i >= 0 {
		return strings.TrimSpace(lines[i])
	}
	return ""
}

func tellingIndex(lines []string) int {
	const nearEnd = 5
	best, seen := -1, 0
	for i, line := range slices.Backward(lines) {
		if fatal.MatchString(line) {
			return i
		}
		if line[0] == ' ' || line[0] == '\t' || frame.MatchString(line) {
			continue
		}
		if best < 0 && complaint.MatchString(line) {
			best = i
		}
		if seen++; seen == nearEnd {
			break
		}
	}
	if best < 0 {
		return len(lines) - 1
	}
	return best
}

// Excerpt returns the telling line with up to two lines before it.
func Excerpt(lines []string) []string {
	i := tellingIndex(lines)
	return lines[max(i-2, 0) : i+1]
}
