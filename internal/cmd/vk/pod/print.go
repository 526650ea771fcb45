package pod

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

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

// pods folds pods that fail alike, unless they were asked for by name.
func (p diagnosisPrinter) pods(names []string, diagnoses []lifecycle.PodDiagnosis) error {
	return cli.View[lifecycle.PodDiagnosis]{
		Name: func(d lifecycle.PodDiagnosis) string { return "pod/" + d.Metadata.Name },
		Text: func(w io.Writer, items []lifecycle.PodDiagnosis) error {
			if len(names) == 0 {
				return report.Pods(w, items, p.options())
			}
			return separated(w, items, func(d lifecycle.PodDiagnosis) error { return report.Pod(w, d, p.options()) })
		},
	}.Print(p.output, names, diagnoses)
}

func (p diagnosisPrinter) workload(d lifecycle.WorkloadDiagnosis) error {
	name := d.Key().String()
	return cli.View[lifecycle.WorkloadDiagnosis]{
		Name: func(lifecycle.WorkloadDiagnosis) string { return name },
		Text: func(w io.Writer, _ []lifecycle.WorkloadDiagnosis) error {
			opts := p.options()
			var details []string
			if d.Metadata.Namespace != "" {
				details = append(details, "namespace "+d.Metadata.Namespace)
			}
			if d.State != "" {
				details = append(details, d.State)
			}
			// The pods' causes are printed under the pods.
			own := slices.DeleteFunc(slices.Clone(d.Findings), func(f diagnosis.Finding) bool {
				return slices.ContainsFunc(d.Pods, func(pod lifecycle.PodDiagnosis) bool {
					return slices.ContainsFunc(pod.Findings, func(g diagnosis.Finding) bool { return g.Summary == f.Summary })
				})
			})
			err := cmp.Or(report.Heading(w, name, d.Verdict, details, opts), report.Findings(w, own, opts.Indented()))
			if len(d.Pods) == 0 {
				return cmp.Or(err, report.Missing(w, d.Missing, opts.Indented()))
			}
			return cmp.Or(err, report.Pods(w, d.Pods, opts.Indented()))
		},
	}.PrintOne(p.output, d)
}

// separated prints items with a blank line between them.
func separated[T any](w io.Writer, items []T, printItem func(T) error) error {
	for i, item := range items {
		if i > 0 {
			if _, err := fmt.Fprintln(w); err != nil {
				return err
			}
		}
		if err := printItem(item); err != nil {
			return err
		}
	}
	return nil
}

func worstCode(diagnoses []lifecycle.PodDiagnosis) cli.Code {
	worst := diagnosis.Healthy
	for _, d := range diagnoses {
		worst = worst.Worse(d.Verdict)
	}
	return report.Code(worst)
}
