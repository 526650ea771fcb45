package describe

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// field is a line, with the lines that are indented beneath it. Its methods accept nil.
type field struct {
	// line is the whole line without its indent. Key and value are its parts around the first colon.
	line, key, value string
	indent           int
	children         []*field
}

func newField(line string) *field {
	f := &field{line: strings.TrimSpace(line), indent: len(line) - len(strings.TrimLeft(line, " \t"))}
	key, value, _ := strings.Cut(f.line, ":")
	f.key, f.value = key, strings.TrimSpace(value)
	return f
}

// afterMessage matches the fields that follow a message, whose own lines have no indent.
var afterMessage = regexp.MustCompile(`^\s*(Exit Code: +-?\d+|SeccompProfile: .*|IP:( .*)?)\s*$`)

// parseFields reads one description up to its events, and returns their lines.
func parseFields(lines []string) (top *field, events []string) {
	top = &field{indent: -1, children: []*field{newField(lines[0])}} // a paste often loses the first indent
	margin := newField(secondLine(lines)).indent
	open := []*field{top}
	for i := 1; i < len(lines); i++ {
		f := newField(lines[i])
		if f.line == "" {
			continue
		}
		if f.key == "Events" && f.indent <= margin {
			return top, lines[i+1:]
		}
		for open[len(open)-1].indent >= f.indent {
			open = open[:len(open)-1]
		}
		parent := open[len(open)-1]
		if f.key == "Message" && (parent == top || parent.value == "Terminated") {
			end := i + 1
			for end < len(lines) && !afterMessage.MatchString(lines[end]) {
				end++
			}
			if end == len(lines) {
				end = i + 1 // the text is cut short, or is not about a pod
			}
			f.value = strings.TrimSpace(f.value + "\n" + strings.Join(lines[i+1:end], "\n"))
			i = end - 1
		}
		parent.children = append(parent.children, f)
		open = append(open, f)
	}
	return top, nil
}

func (f *field) all() []*field {
	if f == nil {
		return nil
	}
	return f.children
}

// child returns the first child that has one of the keys.
func (f *field) child(keys ...string) *field {
	for _, child := range f.all() {
		if slices.Contains(keys, child.key) {
			return child
		}
	}
	return nil
}

// text is the value of a child.
func (f *field) text(keys ...string) string {
	child := f.child(keys...)
	if child == nil || child.value == "<none>" || child.value == "<unset>" {
		return ""
	}
	return child.value
}

// descendants lists the lines beneath f in order.
func (f *field) descendants() (fields []*field) {
	var walk func(*field)
	walk = func(parent *field) {
		for _, child := range parent.all() {
			fields = append(fields, child)
			walk(child)
		}
	}
	walk(f)
	return fields
}

// linesBelow is the text of the descendants.
func (f *field) linesBelow() (lines []string) {
	for _, below := range f.descendants() {
		lines = append(lines, below.line)
	}
	return lines
}

// list is the value of a child followed by the lines beneath it.
func (f *field) list(key string) (lines []string) {
	if first := f.text(key); first != "" {
		lines = append(lines, first)
	}
	return append(lines, f.child(key).linesBelow()...)
}

// pairs reads a list of KEY=VALUE.
func (f *field) pairs(key string) map[string]string {
	pairs := map[string]string{}
	for _, line := range f.list(key) {
		name, value, _ := strings.Cut(line, "=")
		pairs[name] = value
	}
	return pairs
}

// values reads the numbers and times of fields, and remembers the first that has the wrong form.
type values struct{ err error }

func (v *values) refuse(key, value, form string) {
	if v.err == nil {
		v.err = fmt.Errorf("%s: %q is not %s", key, value, form)
	}
}

func (v *values) number(f *field, key string) int32 {
	text := f.text(key)
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil && text != "" {
		v.refuse(key, text, "a number")
	}
	return int32(n)
}

func (v *values) time(f *field, key string) metav1.Time {
	value := text.Squeeze(f.text(key))
	t, err := time.Parse(time.RFC1123Z, value)
	if err != nil && value != "" {
		v.refuse(key, value, "a time like Sun, 01 Mar 2026 12:00:00 +0000")
	}
	return metav1.NewTime(t.UTC())
}

func number(digits string) int32 {
	n, _ := strconv.ParseInt(digits, 10, 32)
	return int32(n)
}
