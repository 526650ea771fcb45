// Package report prints diagnoses for people, the same way in every plugin.
package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Options say how to print. The zero value is plain text.
type Options struct {
	// Indent goes before every line.
	Indent string
	Colors cli.Colors
	// Retarget adapts a suggested command to this run's connection flags. Several goroutines call it at once.
	Retarget func(diagnosis.Command) string
	// Wide prints all evidence, uncut.
	Wide bool
	// Width is the column at which text wraps; 0 leaves lines whole, as a pipe wants them.
	Width int
}

// For returns the options for app's stdout.
func For(app *cli.App) Options {
	return Options{Colors: app.Colors(), Retarget: app.Retarget, Width: app.WrapWidth()}
}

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
	// labelWidth fits "status:", the longest of the usual labels.
	labelWidth = 7
)

// Findings prints each cause with its summary, evidence and next commands.
func Findings(w io.Writer, findings []diagnosis.Finding, opts Options) error {
	_, err := io.WriteString(w, opts.findings(findings))
	return err
}

// Missing prints the evidence that could not be read.
func Missing(w io.Writer, missing diagnosis.Gaps, opts Options) error {
	_, err := io.WriteString(w, opts.missing(missing))
	return err
}

// Heading prints "SUBJECT: VERDICT (details)". It escapes all three.
func Heading(w io.Writer, subject string, verdict diagnosis.Verdict, details []string, opts Options) error {
	_, err := io.WriteString(w, opts.heading(subject, verdict, details))
	return err
}

func (o Options) heading(subject string, verdict diagnosis.Verdict, details []string) string {
	subject, outcome, aside := text.Line(subject), text.Line(string(verdict)), text.Line(inBrackets(details))
	line := o.Indent + o.Colors.Bold(subject) + ": " + o.Colors.Outcome(Code(verdict), outcome)
	if o.Width > 0 && aside != "" && len(o.Indent+subject+": "+outcome+aside) > o.Width {
		return line + "\n" + o.Indent + "  " + o.Colors.Dim(o.wrap(aside[1:], 2)) + "\n"
	}
	return line + o.Colors.Dim(aside) + "\n"
}

func (o Options) findings(findings []diagnosis.Finding) string {
	var out strings.Builder
	body := o.Indented()
	for _, f := range findings {
		cause := text.Line(string(f.Cause))
		summary := strings.TrimPrefix(o.wrap(cause+": "+text.Line(f.Summary), 2), cause)
		out.WriteString(o.Indent + o.Colors.Bold(cause) + summary + "\n")
		if line := rootLine(f); line != "" {
			out.WriteString(body.row("root", text.Line(line)))
		}
		for i, e := range f.Evidence {
			if !o.Wide && i == maxEvidence {
				break
			}
			line := text.Line(e.Text)
			if !o.Wide && len(line) > maxEvidenceText {
				line = text.Clip(line, maxEvidenceText)
			}
			out.WriteString(body.row(string(e.Source), line))
		}
		for _, change := range f.Changes {
			out.WriteString(body.row("change", text.Line(changeLine(change))))
		}
		// A command stays on one line, to be pasted.
		unwrapped := body
		unwrapped.Width = 0
		for _, command := range f.Next {
			out.WriteString(unwrapped.row("next", o.command(command)))
		}
	}
	return out.String()
}

func (o Options) command(command diagnosis.Command) string {
	if o.Retarget == nil {
		return command.String()
	}
	return o.Retarget(command)
}

func (o Options) missing(gaps diagnosis.Gaps) string {
	var out strings.Builder
	for _, gap := range gaps {
		out.WriteString(o.row("missing", text.Line(gap.String())))
	}
	return out.String()
}

func (o Options) row(label, escaped string) string {
	label = fmt.Sprintf("%-*s", labelWidth, text.Line(label)+":")
	return o.Indent + o.Colors.Dim(label) + " " + o.wrap(escaped, len(label)+1) + "\n"
}

// wrap breaks a line between words, and indents what follows by hang more than the options do.
func (o Options) wrap(line string, hang int) string {
	const narrowest = 20
	if o.Width == 0 {
		return line
	}
	indent := o.Indent + strings.Repeat(" ", hang)
	return strings.ReplaceAll(wordwrap.WrapString(line, uint(max(o.Width-len(indent), narrowest))), "\n", "\n"+indent)
}

// Cause words an entry of the catalogue.
func (o Options) Cause(d diagnosis.Declaration) string {
	var details []string
	if d.Final {
		details = append(details, "final: waiting does not mend it")
	}
	body := o.Indented()
	return o.heading(string(d.ID), d.Verdict, details) + body.row("means", d.Meaning) + body.row("fix", d.Fix)
}
