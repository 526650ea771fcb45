// Package logtext finds the line of a container's log that explains its exit.
package logtext

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// mostLines is how many lines from the end are looked at: enough to get past a dump of all goroutines.
const mostLines = 5000

var (
	escapeCode = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")
	// A bar of tqdm ends in no newline, so the next line of the log starts right behind it.
	progressBar = regexp.MustCompile(`^.*(?:\d%\|.*\| *[\d.]+\w*/[\d.?]+\w*|\dit) \[[\d:]+[<,][^\]]*\]`)
)

// noLogPrefixes start what the kubelet sends, with HTTP 200, and what kubectl prints, in place of a log.
var noLogPrefixes = []string{
	"unable to retrieve container logs for ", "failed to try resolving symlinks in path ",
	"Error from server (BadRequest): previous terminated container ", "Error from server (BadRequest): container ",
	"Error from server (BadRequest): a container name must be specified", "Error from server (NotFound): pods ",
	"Error from server: Get \"https://", "Error from server (NotFound): the server could not find the requested resource ( pods/log",
}

// unavailable reports whether text is no log, but the reason why there is none.
func unavailable(text string) bool {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "Defaulted container ") {
		_, text, _ = strings.Cut(text, "\n")
	}
	if strings.Contains(text, "\n") {
		return false
	}
	return hasPrefix(text, noLogPrefixes...) || strings.HasPrefix(text, "Error from server") && strings.Contains(text, `"pods/log"`)
}

// Lines returns the last lines that are not blank, without timestamps and colours. Of a line that
// redraws itself, as a progress bar does, it keeps the last state and those that complain.
func Lines(text string) []string {
	if unavailable(text) {
		return nil
	}
	var lines []string
	for text != "" && len(lines) < mostLines {
		start := strings.LastIndexByte(text, '\n')
		line := withoutStamp(text[start+1:])
		text = text[:max(start, 0)]
		if strings.Contains(line, "\x1b") {
			line = escapeCode.ReplaceAllString(line, "")
		}
		lines = appendStates(lines, strings.TrimRight(line, "\r \t"))
	}
	slices.Reverse(lines)
	return lines
}

// appendStates adds the states of a line that are worth reading, the last first.
func appendStates(lines []string, line string) []string {
	const mostStates = 20
	for i := 0; i < mostStates && line != ""; i++ {
		start := strings.LastIndexByte(line, '\r')
		state := line[start+1:]
		line = line[:max(start, 0)]
		if strings.TrimSpace(state) == "" || i > 0 && !complains(state) {
			continue
		}
		if bar := progressIn(state); bar != "" && strings.TrimSpace(state[len(bar):]) != "" {
			lines = append(lines, strings.TrimSpace(state[len(bar):]))
			state = bar
		}
		lines = append(lines, state)
	}
	return lines
}

func progressIn(line string) string {
	if !strings.Contains(line, "%|") && !strings.Contains(line, "it [") {
		return ""
	}
	return progressBar.FindString(line)
}

func withoutStamp(line string) string {
	stamp, rest, _ := strings.Cut(line, " ")
	if len(stamp) < len("2006-01-02T15:04:05Z") || stamp[10] != 'T' {
		return line
	}
	if _, err := time.Parse(time.RFC3339Nano, stamp); err != nil {
		return line
	}
	return rest
}

// Last returns the last line, if any.
func Last(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return lines[len(lines)-1]
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}
