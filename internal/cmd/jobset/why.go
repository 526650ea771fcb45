package jobset

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/why"
)

func newWhy(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why NAME",
		Short: "Name the first failure of a JobSet, or what keeps it from running",
		Long: `
			Name the pod that failed first, with its diagnosis and the end of its log, and leave out
			the pods that were only stopped because of it.

			It also explains a JobSet without Jobs or pods: a bad template, a quota, a missing or
			stalled controller, a dependency, exclusive placement, an interrupted scale, or a pod that
			blocks a restart. Under Kueue it tells a JobSet that will start from one that never will.

			Exits 0 if the JobSet is well, 3 if it is failing, and 5 if it is waiting or the evidence
			does not settle it.`,
		Example: `
			# Explain a JobSet
			kubectl jobset why training

			# Only the id of the cause
			kubectl jobset why training -o jsonpath='{.findings[0].cause}'`,
		Args:              oneName,
		ValidArgsFunction: cli.FirstArg(completeNames(app)),
	}
	output := app.AddOutput(cmd)
	cli.AddTimeout(cmd, cli.ReadTimeout)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, target, err := connect(app, args)
		if err != nil {
			return err
		}
		d, err := why.Explain(cmd.Context(), c, target)
		if err != nil {
			return err
		}
		err = printOne(output, d.Metadata, d, func(w io.Writer) error {
			return cmp.Or(
				report.Heading(w, objectName(d.Metadata), d.Verdict, []string{"state " + string(d.State)}, report.For(app)),
				writeFindings(app, w, d.Findings, d.Missing),
			)
		})
		if err != nil {
			return err
		}
		return cli.Exit(report.Code(d.Verdict))
	}
	return app.Document(cmd, cli.Reference{
		Results: cli.Results[why.Diagnosis](),
		Needs:   []cli.Permission{{Verbs: "get", Resources: jobSets}},
		Uses:    whyUses,
	})
}
