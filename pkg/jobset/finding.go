package jobset

import (
	"fmt"
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// finding builds a lifecycle.Finding.
type finding lifecycle.Finding

func found(cause lifecycle.Cause, format string, args ...any) finding {
	return finding{Cause: cause, Summary: fmt.Sprintf(format, args...)}
}

func (f finding) because(source lifecycle.Source, format string, args ...any) finding {
	f.Evidence = append(slices.Clip(f.Evidence), lifecycle.Evidence{Source: source, Text: fmt.Sprintf(format, args...)})
	return f
}

func (f finding) try(commands ...string) finding {
	f.Next = slices.Concat(f.Next, commands)
	return f
}

func (f finding) permanent() finding {
	f.Permanent = true
	return f
}

func (f finding) as(verdict lifecycle.Verdict) (lifecycle.Verdict, []lifecycle.Finding) {
	return verdict, []lifecycle.Finding{lifecycle.Finding(f)}
}

func nothing() (lifecycle.Verdict, []lifecycle.Finding) { return "", nil }

// kubectl writes a command for the namespace of js.
func (js *object) kubectl(args ...string) string {
	return text.Command(slices.Concat([]string{"kubectl"}, args, []string{"-n", js.Namespace})...)
}
