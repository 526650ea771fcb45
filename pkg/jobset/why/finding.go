package why

import (
	"fmt"
	"slices"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// finding builds a diagnosis.Finding.
type finding diagnosis.Finding

func found(cause diagnosis.Cause, format string, args ...any) finding {
	return finding{Cause: cause, Summary: fmt.Sprintf(format, args...)}
}

func (f finding) because(source diagnosis.Source, format string, args ...any) finding {
	f.Evidence = append(slices.Clip(f.Evidence), diagnosis.Evidence{Source: source, Text: fmt.Sprintf(format, args...)})
	return f
}

func (f finding) try(commands ...diagnosis.Command) finding {
	f.Next = slices.Concat(f.Next, commands)
	return f
}

func (f finding) permanent() finding {
	f.Permanent = true
	return f
}

func (f finding) as(verdict diagnosis.Verdict) (diagnosis.Verdict, []diagnosis.Finding) {
	return verdict, []diagnosis.Finding{diagnosis.Finding(f)}
}

func nothing() (diagnosis.Verdict, []diagnosis.Finding) { return "", nil }
