// Package report prints diagnoses for people, the same way in every plugin.
package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// Options say how to print. The zero value is plain text.
type Options struct {
	// Indent goes before every line.
	Indent string
	Colors cli.Colors
	// Retarget adapts a suggested command to this run's connection flags.
	Retarget func(diagnosis.Command) string
	// Wide prints all evidence, uncut.
	Wide bool
}

// For returns the options for app's stdout.
func For(app *cli.App) Options { return Options{Colors: app.Colors(), Retarget: app.Retarget} }

// Indented returns the options for what goes under a heading.
func (o Options) Indented() Options {
	o.Indent += "  "
	return o
}

// Code is the exit code of a verdict.
func Code(verdict diagnosis.Verdict) cli.Code {
	switch verdict {
	case diagnosis.Healthy:
		return cli.OK
	case diagnosis.Failing:
		return cli.Unhealthy
	default:
		return cli.NoVerdict
	}
}

const (
	maxEvidence     = 6
	maxEvidenceText = 240
)

// Findings prints each cause with its summary, evidence and next commands.
func Findings(w io.Writer, findings []diagnosis.Finding, opts Options) error {
	var out strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&out, "%s%s: %s\n", opts.Indent, opts.Colors.Bold(text.Line(string(f.Cause))), text.Line(f.Summary))
		for i, e := range f.Evidence {
			line := text.Line(e.Text)
			if !opts.Wide {
				if i == maxEvidence {
					break
				}
				line = shorten(line)
			}
			out.WriteString(opts.Indented().row(string(e.Source), line))
		}
		for _, command := range f.Next {
			line := command.String()
			if opts.Retarget != nil {
				line = opts.Retarget(command)
			}
			out.WriteString(opts.Indented().row("next", line))
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// shorten cuts out the middle, since a wrapped error ends with its cause.
func shorten(line string) string {
	runes := []rune(line)
	if len(runes) <= maxEvidenceText {
		return line
	}
	return string(runes[:maxEvidenceText/3]) + " ... " + string(runes[len(runes)-maxEvidenceText*2/3:])
}

func (o Options) row(label, escaped string) string {
	return o.Indent + o.Colors.Dim(fmt.Sprintf("%-7s", text.Line(label)+":")) + " " + escaped + "\n"
}

// Missing prints the evidence that could not be read.
func Missing(w io.Writer, missing diagnosis.Gaps, opts Options) error {
	var out strings.Builder
	for _, what := range missing {
		out.WriteString(opts.row("missing", text.Line(what.String())))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Heading prints "SUBJECT: VERDICT (details)". It escapes all three.
func Heading(w io.Writer, subject string, verdict diagnosis.Verdict, details []string, opts Options) error {
	line := opts.Indent + opts.Colors.Bold(text.Line(subject)) + ": " + opts.Colors.Outcome(Code(verdict), text.Line(string(verdict)))
	if len(details) > 0 {
		line += opts.Colors.Dim(" (" + text.Line(strings.Join(details, ", ")) + ")")
	}
	_, err := fmt.Fprintln(w, line)
	return err
}

// Pod prints one pod's heading, findings and missing evidence.
func Pod(w io.Writer, d lifecycle.PodDiagnosis, opts Options) error {
	var details []string
	if d.Metadata.Namespace != "" {
		details = append(details, "namespace "+d.Metadata.Namespace)
	}
	if d.Node != "" {
		details = append(details, "node "+d.Node)
	}
	if d.Owner != "" {
		details = append(details, d.Owner)
	}
	return cmp.Or(
		Heading(w, "pod/"+d.Metadata.Name, d.Verdict, details, opts),
		Findings(w, d.Findings, opts.Indented()),
		Missing(w, d.Missing, opts.Indented()),
	)
}
