package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
)

// maxText bounds one summary or piece of evidence, since a log line or message can be any size.
const maxText = 600

func newFinding(cause Cause, format string, args ...any) Finding {
	return Finding{Cause: cause, Summary: clip(fmt.Sprintf(format, args...), maxText), Permanent: cause.Permanent()}
}

// because adds evidence, unless there is no text.
func (f Finding) because(source Source, text string) Finding {
	if text = clip(text, maxText); text != "" {
		f.Evidence = append(slices.Clip(f.Evidence), Evidence{source, text})
	}
	return f
}

func (f Finding) becausef(source Source, format string, args ...any) Finding {
	return f.because(source, fmt.Sprintf(format, args...))
}

func (f Finding) citing(e event) Finding {
	if e.count > 1 {
		return f.becausef(SourceEvent, "%s (x%d): %s", e.reason, e.count, e.message)
	}
	return f.because(SourceEvent, labelled(e.reason, e.message))
}

// citingNewest cites the last of the events, if there is any.
func (f Finding) citingNewest(events eventList) Finding {
	if e, ok := events.newest(); ok {
		return f.citing(e)
	}
	return f
}

func (f Finding) try(commands ...string) Finding {
	f.Next = append(slices.Clip(f.Next), commands...)
	return f
}

func (f Finding) clone() Finding {
	f.Evidence, f.Next = slices.Clone(f.Evidence), slices.Clone(f.Next)
	return f
}

func (f Finding) in(container string) Finding {
	f.Container = container
	return f
}

func one(f Finding) []Finding { return []Finding{f} }

// kubectl builds a command line that is safe to paste. The namespace may be empty.
func kubectl(namespace string, args ...string) string {
	words := append([]string{"kubectl"}, args...)
	if namespace != "" {
		at := slices.Index(words, "--")
		if at < 0 {
			at = len(words)
		}
		words = slices.Insert(words, at, "-n", namespace)
	}
	return text.Line(text.Command(words...))
}

// clip makes one line of text and cuts out its middle if it is too long: wrapped errors carry
// their meaning at both ends.
func clip(text string, limit int) string {
	text = strings.Join(strings.Fields(text), " ")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2], "") + " ... " + strings.ToValidUTF8(text[len(text)-limit/2:], "")
}

func labelled(label, text string) string {
	if label == "" || text == "" {
		return label + text
	}
	return label + ": " + text
}

// mentions reports whether text holds any of the phrases, in any case.
func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, strings.ToLower(p)) })
}

// after returns what follows the last of the markers that occurs in text, or all of it.
func after(text string, markers ...string) string {
	for _, marker := range markers {
		if i := strings.LastIndex(text, marker); i >= 0 {
			text = text[i+len(marker):]
		}
	}
	return strings.TrimSpace(text)
}

// few joins the first three items and counts the rest.
func few(items []string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

func count[N int | int32](n N, noun string) string { return text.Count(int(n), noun) }

func span(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return "an unknown time"
	}
	return duration.HumanDuration(max(to.Truncate(time.Second).Sub(from.Truncate(time.Second)), 0))
}
