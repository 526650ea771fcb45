// Package report prints diagnoses for people, the same way in every plugin.
package report

import (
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
	_, err := w.Write(opts.findings(nil, findings))
	return err
}

// Missing prints the evidence that could not be read.
func Missing(w io.Writer, missing diagnosis.Gaps, opts Options) error {
	_, err := w.Write(opts.missing(nil, missing))
	return err
}

// Heading prints "SUBJECT: VERDICT (details)". It escapes all three.
func Heading(w io.Writer, subject string, verdict diagnosis.Verdict, details []string, opts Options) error {
	_, err := w.Write(opts.heading(nil, subject, verdict, details))
	return err
}

// page is text that is being written. The methods that take one add to it and return it, as append does.
type page []byte

func (p page) add(texts ...string) page {
	for _, s := range texts {
		p = append(p, s...)
	}
	return p
}

func (o Options) heading(out page, subject string, verdict diagnosis.Verdict, details []string) page {
	subject, outcome, aside := text.Line(subject), text.Line(string(verdict)), text.Line(inBrackets(details))
	out = out.add(o.Indent, o.Colors.Bold(subject), ": ", o.Colors.Outcome(Code(verdict), outcome))
	if o.Width > 0 && aside != "" && len(o.Indent+subject+": "+outcome+aside) > o.Width {
		return out.add("\n", o.Indent, "  ", o.Colors.Dim(o.wrap(aside[1:], 2)), "\n")
	}
	return out.add(o.Colors.Dim(aside), "\n")
}

func (o Options) findings(out page, findings []diagnosis.Finding) page {
	body := o.Indented()
	for _, f := range findings {
		cause := text.Line(string(f.Cause))
		summary := strings.TrimPrefix(o.wrap(cause+": "+text.Line(f.Summary), 2), cause)
		out = out.add(o.Indent, o.Colors.Bold(cause), summary, "\n")
		if line := rootLine(f); line != "" {
			out = body.row(out, "root", text.Line(line))
		}
		for i, e := range f.Evidence {
			if !o.Wide && i == maxEvidence {
				break
			}
			line := text.Line(e.Text)
			if !o.Wide && len(line) > maxEvidenceText {
				line = text.Clip(line, maxEvidenceText)
			}
			out = body.row(out, string(e.Source), line)
		}
		for _, change := range f.Changes {
			out = body.row(out, "change", text.Line(changeLine(change)))
		}
		// A command stays on one line, to be pasted.
		unwrapped := body
		unwrapped.Width = 0
		for _, command := range f.Next {
			out = unwrapped.row(out, "next", o.command(command))
		}
	}
	return out
}

func (o Options) command(command diagnosis.Command) string {
	if o.Retarget == nil {
		return command.String()
	}
	return o.Retarget(command)
}

func (o Options) missing(out page, gaps diagnosis.Gaps) page {
	for _, gap := range gaps {
		out = o.row(out, "missing", text.Line(gap.String()))
	}
	return out
}

func (o Options) row(out page, label, escaped string) page {
	label = text.Line(label) + ":"
	label += strings.Repeat(" ", max(labelWidth-len(label), 0))
	return out.add(o.Indent, o.Colors.Dim(label), " ", o.wrap(escaped, len(label)+1), "\n")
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
	out := o.heading(nil, string(d.ID), d.Verdict, details)
	out = body.row(out, "means", d.Meaning)
	return string(body.row(out, "fix", d.Fix))
}
