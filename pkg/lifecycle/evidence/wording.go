package evidence

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

func (e Event) Evidence() diagnosis.Evidence {
	if e.Count > 1 {
		return diagnosis.Evidence{Source: diagnosis.SourceEvent, Text: fmt.Sprintf("%s (x%d): %s", e.Reason, e.Count, e.Message)}
	}
	return diagnosis.Evidence{Source: diagnosis.SourceEvent, Text: text.Labelled(e.Reason, e.Message)}
}

// NewestEvidence quotes the last of the events. With none it is empty, which a finding leaves out.
func (events Events) NewestEvidence() diagnosis.Evidence {
	if e, ok := events.Newest(); ok {
		return e.Evidence()
	}
	return diagnosis.Evidence{}
}

func Span(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return "an unknown time"
	}
	return duration.HumanDuration(max(to.Truncate(time.Second).Sub(from.Truncate(time.Second)), 0))
}
