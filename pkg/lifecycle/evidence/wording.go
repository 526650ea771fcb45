package evidence

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Evidence quotes the event. For the zero event it is empty, which a finding leaves out.
func (e Event) Evidence() diagnosis.Evidence {
	label := e.Reason
	if e.Count > 1 {
		label = fmt.Sprintf("%s (x%d)", e.Reason, e.Count)
	}
	quote := text.Labelled(label, e.Message)
	if len(quote) > diagnosis.MaxText {
		quote = text.Labelled(label, errtext.Gist(e.Message))
	}
	return diagnosis.Evidence{Source: diagnosis.SourceEvent, Text: quote}
}

// NewestEvidence quotes the last of the events, if there is one.
func (l Events) NewestEvidence() diagnosis.Evidence {
	e, _ := l.Newest()
	return e.Evidence()
}

// Span words the time between two stamps, in whole seconds.
func Span(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return "an unknown time"
	}
	return duration.HumanDuration(max(to.Truncate(time.Second).Sub(from.Truncate(time.Second)), 0))
}
