package vk

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/cmd/vk/internal/view"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/doctor"
)

func newDoctorCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [NODE...]",
		Short: "Explain why a virtual node gets no pods, or does not run them",
		Long: `
			Explain why a virtual node gets no pods, or does not run them, and how to mend it.

			It looks for a stale lease, pods stranded on a dead node, a cordon, a missing toleration or
			OS label, a full node, a stray DaemonSet, an unreachable kubelet endpoint, and pods that the
			provider cannot run. Unscheduled pods are read from all namespaces unless -n is given.

			Exits 3 if it finds any of these, 5 if it could not read enough to tell, and 1 if there is
			no node to examine. Warnings do not change the exit code.`,
		Example: `
			# Examine every virtual node
			kubectl vk doctor

			# Find why the pods of one namespace do not reach a node
			kubectl vk doctor mock-1 -n default`,
	}
	nodes, output := addNodeFlags(app, cmd), app.AddOutput(cmd)
	cli.AddTimeout(cmd, cli.ReadTimeout)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, selection, err := nodes.connect(args)
		if err != nil {
			return err
		}
		opts := doctor.Options{Selection: selection}
		if app.NamespaceChosen() {
			opts.Namespace = app.Namespace()
		}
		diagnoses, err := doctor.Examine(cmd.Context(), c, opts)
		if err != nil {
			return err
		}
		style := report.For(app)
		style.Wide = output.Wide()
		results := cli.View[doctor.NodeDiagnosis]{
			Name: func(d doctor.NodeDiagnosis) string { return view.NodeName(d.Metadata) },
			Text: func(w io.Writer, diagnoses []doctor.NodeDiagnosis) error {
				for _, d := range diagnoses {
					if err := writeNodeDiagnosis(w, d, style); err != nil {
						return err
					}
				}
				return nil
			},
		}
		if err := results.Print(output, selection.Names, diagnoses); err != nil {
			return err
		}
		code := cli.OK
		for _, d := range diagnoses {
			code = cli.Worst(code, report.Code(d.Verdict))
		}
		return cli.Exit(code)
	}
	return app.Document(cmd, doctorReference)
}

func writeNodeDiagnosis(w io.Writer, d doctor.NodeDiagnosis, style report.Options) error {
	body := style.Indented()
	err := errors.Join(
		report.Heading(w, view.NodeName(d.Metadata), d.Verdict, []string{"provider " + d.Provider}, style),
		report.Findings(w, d.Findings, body),
		report.Missing(w, d.Missing, body),
	)
	if err != nil || len(d.Warnings) == 0 {
		return err
	}
	_, err = fmt.Fprintln(w, body.Indent+style.Colors.Warn("warnings:"))
	return errors.Join(err, report.Findings(w, d.Warnings, body.Indented()))
}
