package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func (e event) evidence() diagnosis.Evidence {
	if e.count > 1 {
		return diagnosis.Evidence{Source: diagnosis.SourceEvent, Text: fmt.Sprintf("%s (x%d): %s", e.reason, e.count, e.message)}
	}
	return diagnosis.Evidence{Source: diagnosis.SourceEvent, Text: text.Labelled(e.reason, e.message)}
}

// newestEvidence quotes the last of the events. With none it is empty, which a finding leaves out.
func (events eventList) newestEvidence() diagnosis.Evidence {
	if e, ok := events.newest(); ok {
		return e.evidence()
	}
	return diagnosis.Evidence{}
}

func cloneFinding(f diagnosis.Finding) diagnosis.Finding {
	f.Evidence, f.Next = slices.Clone(f.Evidence), slices.Clone(f.Next)
	return f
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

func span(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return "an unknown time"
	}
	return duration.HumanDuration(max(to.Truncate(time.Second).Sub(from.Truncate(time.Second)), 0))
}
