package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/parallel"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// maxVictims bounds the groups that are listed beneath one cause.
const maxVictims = 10

// Entries prints each thing to mend once, the worst and largest first: pods of one owner with the
// same causes are one group, and groups with the same root stand beneath it. Evidence that is
// missing for every entry is said once, at the end.
func Entries(w io.Writer, entries []Entry, opts Options) error {
	common, entries := takeCommonGaps(entries)
	out := bytes.Join(parallel.Map(fold(entries), opts.incident), []byte("\n"))
	_, err := w.Write(opts.missing(out, common))
	return err
}

func (o Options) incident(in incident) []byte {
	const usualSize = 400
	out := make(page, 0, usualSize)
	if len(in.victims) == 0 {
		return o.group(out, in.cause, in.cause.example())
	}
	out = o.group(out, in.cause, in.cause.example(), "affects "+in.victimCount())
	beneath := o.Indented()
	for i, g := range in.victims {
		example := withoutRoot(g.example())
		subject, _ := g.heading()
		switch {
		case i == maxVictims && !o.Wide:
			return beneath.row(out, "victim", fmt.Sprintf("and %d more; -o wide lists them", len(in.victims)-i))
		// Only a victim has the evidence and the commands for a cause that is not listed itself.
		case o.Wide, i == 0 && in.inferred:
			out = beneath.group(out, g, example)
		default:
			if g[0].Namespace != "" {
				subject += " in " + g[0].Namespace
			}
			out = beneath.row(out, "victim", text.Line(subject+": "+causesOf(example)))
		}
	}
	return out
}

func (o Options) group(out page, g group, example Entry, moreDetails ...string) page {
	subject, details := g.heading()
	body := o.Indented()
	out = o.heading(out, subject, example.Verdict, append(details, moreDetails...))
	out = body.findings(out, example.Findings)
	switch {
	case len(g) > 1 && o.Wide:
		out = body.row(out, "pods", text.Line(strings.Join(g.names(), ", ")))
	case len(g) > 1:
		out = body.row(out, "pods", text.Line(text.Few(g.names())))
	}
	return body.missing(out, example.Missing)
}

// withoutRoot is for a victim that stands beneath its root.
func withoutRoot(e Entry) Entry {
	shown := *e.root()
	e.Findings = slices.Clone(e.Findings)
	for i, f := range e.Findings {
		if f.Root != nil && *f.Root == shown {
			e.Findings[i].Root = nil
		}
	}
	return e
}

func causesOf(e Entry) string {
	var causes []string
	for _, f := range e.Findings {
		causes = append(causes, string(f.Cause))
	}
	return strings.Join(slices.Compact(causes), ", ")
}

// rootLine is empty if the finding has no root, or says the same itself.
func rootLine(f diagnosis.Finding) string {
	if f.Root == nil || f.Root.Cause == f.Cause && strings.Contains(f.Summary, f.Root.Name) {
		return ""
	}
	subject := Entry{Kind: f.Root.Kind, Name: f.Root.Name}.subject()
	if f.Root.Namespace != "" {
		subject += " in " + f.Root.Namespace
	}
	return fmt.Sprintf("%s: %s: %s", subject, f.Root.Cause, f.Root.Summary)
}

func changeLine(c diagnosis.Change) string {
	return c.Field + ": " + cmp.Or(c.From, "<none>") + " -> " + cmp.Or(c.To, "<none>")
}
