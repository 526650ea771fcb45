package logtext

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// fields are those of a line in JSON or logfmt. The keys of nested objects are joined by dots.
type fields map[string]string

// The names that common loggers use, in lower case and best first.
var (
	levelKeys   = []string{"level", "severity", "lvl", "levelname", "log.level", "loglevel", "@level", "@l", "s"}
	messageKeys = []string{"msg", "message", "@message", "@m", "@mt", "event", "fields.message", "log"}
	errorKeys   = []string{
		"error", "err", "error.message", "err.message", "error.msg", "fields.error", "attr.error", "attr.error.errmsg",
		"exception.message", "exception", "exc_info", "@x", "stack_trace", "reason", "cause",
	}
	// routineKeys say where and when a line was written, and nothing of what happened.
	routineKeys = []string{
		"ts", "t", "time", "timestamp", "asctime", "date", "caller", "source", "logger", "logger_name", "name", "pid",
		"hostname", "thread", "thread_name", "stack", "stacktrace", "stack_trace", "errorverbose", "v", "version",
		"level_value", "id", "ctx", "c", "func", "line", "lineno", "target", "trace_id", "span_id", "reconcileid",
	}
)

func structured(line string) (fields, bool) {
	f := fields{}
	switch {
	case strings.HasPrefix(line, "{"):
		var object map[string]any
		if json.Unmarshal([]byte(line), &object) != nil {
			return nil, false
		}
		f.flatten("", object)
	case strings.Contains(line, "level=") || strings.Contains(line, "lvl="):
		if !f.readLogfmt(line) {
			return nil, false
		}
	}
	return f, f.first(messageKeys) != "" || f.first(errorKeys) != ""
}

func (f fields) flatten(prefix string, object map[string]any) {
	for key, value := range object {
		switch value := value.(type) {
		case map[string]any:
			f.flatten(prefix+key+".", value)
		case float64:
			f[strings.ToLower(prefix+key)] = strconv.FormatFloat(value, 'f', -1, 64)
		case string, bool, []any:
			f[strings.ToLower(prefix+key)] = fmt.Sprint(value)
		}
	}
}

func (f fields) readLogfmt(line string) bool {
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		key, rest, found := strings.Cut(line, "=")
		if !found || strings.Contains(key, " ") {
			return false
		}
		value, _, _ := strings.Cut(rest, " ")
		line = rest[len(value):]
		if quoted, err := strconv.QuotedPrefix(rest); err == nil {
			value, _ = strconv.Unquote(quoted)
			line = rest[len(quoted):]
		}
		f[strings.ToLower(key)] = value
	}
	return true
}

func (f fields) first(keys []string) string {
	for _, key := range keys {
		if value := f[key]; value != "" && value != "<nil>" && value != "null" {
			return value
		}
	}
	return ""
}

func (f fields) level() level {
	name := f.first(levelKeys)
	switch number, _ := strconv.Atoi(name); { // pino and bunyan
	case number >= 60:
		return fatalLevel
	case number >= 50:
		return errorLevel
	case number >= 40:
		return warningLevel
	case number >= 10:
		return infoLevel
	}
	return max(levels[strings.ToLower(name)], letterLevels[name])
}

// String is the message, the error, and then the other short fields.
func (f fields) String() string {
	line := withoutTrace(f.first(messageKeys))
	if failure := withoutTrace(f.first(errorKeys)); !strings.Contains(line, failure) {
		line = strings.TrimPrefix(line+": "+failure, ": ")
	}
	const mostOthers, longestOther = 4, 80
	var others []string
	for _, key := range slices.Sorted(maps.Keys(f)) {
		value, name := f[key], strings.TrimLeft(key[strings.LastIndexByte(key, '.')+1:], "@$")
		routine := slices.Contains(routineKeys, name) || slices.Contains(levelKeys, key)
		if !routine && len(value) <= longestOther && !strings.Contains(line, value) && len(others) < mostOthers {
			others = append(others, key+"="+value)
		}
	}
	if others != nil {
		line += " (" + strings.Join(others, " ") + ")"
	}
	return line
}

// withoutTrace reduces a field that holds a whole stack trace to its exception.
func withoutTrace(value string) string {
	if strings.Contains(value, "\n") {
		if reason := Explain(Lines(value)); reason.Kind != NoFault && strings.Count(value, "\n") > 2 {
			return reason.Line
		}
	}
	return text.Squeeze(value)
}
