package pod

import (
	"cmp"
	"fmt"
	"io"
	"reflect"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

const markdownFormat = "markdown"

// diagnosisPrinter prints diagnoses in the format that -o chose.
type diagnosisPrinter struct {
	app    *cli.App
	output *cli.Output
}

func (p diagnosisPrinter) options() report.Options {
	opts := report.For(p.app)
	opts.Wide = p.output.Wide()
	return opts
}

// diagnosisResults are the types that "why" and "wait" print.
var diagnosisResults = []reflect.Type{reflect.TypeFor[lifecycle.PodDiagnosis](), reflect.TypeFor[lifecycle.WorkloadDiagnosis]()}

func diagnosisView(text func(io.Writer, []lifecycle.Diagnosis) error) cli.View[lifecycle.Diagnosis] {
	return cli.View[lifecycle.Diagnosis]{Name: func(d lifecycle.Diagnosis) string { return d.Key().String() }, Text: text}
}

// shape says how results are laid out.
type shape int

const (
	// folded is for what a query found: pods that fail alike are one entry.
	folded shape = iota
	// listed shows each of several objects that were named.
	listed
	// single is for one name, which gives the object itself in place of a List.
	single
)

func (s shape) print(view cli.View[lifecycle.Diagnosis], output *cli.Output, items []lifecycle.Diagnosis) error {
	if s == single && len(items) == 1 {
		return view.PrintOne(output, items[0])
	}
	return view.PrintList(output, items)
}

// print takes the title for a report in Markdown.
func (p diagnosisPrinter) print(s shape, title string, items []lifecycle.Diagnosis) error {
	if p.output.Format() == markdownFormat {
		return report.Markdown(p.app.Out, title, entriesOf(items), p.options())
	}
	write := separated(p.write)
	if s == folded {
		write = p.writeFolded
	}
	return s.print(diagnosisView(write), p.output, items)
}

func (p diagnosisPrinter) writeFolded(w io.Writer, items []lifecycle.Diagnosis) error {
	return report.Entries(w, entriesOf(items), p.options())
}

func (p diagnosisPrinter) write(w io.Writer, item lifecycle.Diagnosis) error {
	opts := p.options()
	d, isWorkload := item.(lifecycle.WorkloadDiagnosis)
	if !isWorkload {
		return p.writeFolded(w, []lifecycle.Diagnosis{item})
	}
	var details []string
	if d.Metadata.Namespace != "" {
		details = append(details, "namespace "+d.Metadata.Namespace)
	}
	if d.State != "" {
		details = append(details, d.State)
	}
	// The pods' causes are printed under the pods.
	err := cmp.Or(report.Heading(w, d.Key().String(), d.Verdict, details, opts),
		report.Findings(w, d.Findings[:d.Own], opts.Indented()))
	if len(d.Pods) == 0 {
		return cmp.Or(err, report.Missing(w, d.Missing, opts.Indented()))
	}
	return cmp.Or(err, report.Entries(w, report.PodEntries(d.Pods...), opts.Indented()))
}

// entriesOf lays diagnoses out flat, with each pod once. An object is left out if its pods say it all.
func entriesOf(items []lifecycle.Diagnosis) []report.Entry {
	entries := make([]report.Entry, 0, len(items))
	seen := make(sets.Set[client.Ref], len(items))
	addPod := func(d lifecycle.PodDiagnosis) {
		if !seen.Has(d.Metadata) {
			seen.Insert(d.Metadata)
			entries = append(entries, report.PodEntries(d)...)
		}
	}
	for _, item := range items {
		switch d := item.(type) {
		case lifecycle.PodDiagnosis:
			addPod(d)
		case lifecycle.WorkloadDiagnosis:
			entry := report.Entry{
				Kind: d.WorkloadKind, Namespace: d.Metadata.Namespace, Name: d.Metadata.Name,
				Verdict: d.Verdict, Findings: d.Findings[:d.Own], Missing: d.Missing,
			}
			if d.State != "" {
				entry.Details = []string{d.State}
			}
			if d.Own > 0 {
				entries = append(entries, entry)
			}
			for _, pod := range d.Pods {
				addPod(pod)
			}
		}
	}
	return entries
}

// separated is a View.Text that writes items with a blank line between them.
func separated[T any](write func(io.Writer, T) error) func(io.Writer, []T) error {
	return func(w io.Writer, items []T) error {
		for i, item := range items {
			if i > 0 {
				_, _ = fmt.Fprintln(w) // a failure shows in the next write
			}
			if err := write(w, item); err != nil {
				return err
			}
		}
		return nil
	}
}
