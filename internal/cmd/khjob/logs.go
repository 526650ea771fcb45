package khjob

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

func newLogsCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs NAME",
		Short: "Print the log of a run's checker",
		Long: `
			Print the log of a run's checker pod. Where the pod has several containers, each line
			starts with its container's name. As with kubectl logs, nothing is masked.

			Kuberhealthy v2 evicts a pod that times out before it records the error, so such a log
			can be read only while the run lasts: use --follow.`,
		Example: `
			kubectl khjob logs dns-x7k2p

			# Wait for the pod, then follow it to its end
			kubectl khjob logs dns-x7k2p -f`,
		Args: cli.Args(1, 1, "the name of a run"),
	}
	connection := addConnection(app, cmd, cli.ReadTimeout)
	cmd.ValidArgsFunction = cli.FirstArg(connection.completeRuns())
	var opts client.LogOptions
	cmd.Flags().BoolVarP(&opts.Follow, "follow", "f", false, "Wait for the pod and keep reading until it ends")
	cmd.Flags().StringVarP(&opts.Container, "container", "c", "", "Read only this container")
	cmd.Flags().Int64Var(&opts.Tail, "tail", -1, "Start with this many last lines; -1 is all")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if opts.Tail < -1 {
			return cli.Usagef("--tail takes a number of lines, or -1 for all")
		}
		opts.OnlyNew, opts.Tail = opts.Tail == 0, max(opts.Tail, 0)
		runs, err := connection.find(cmd.Context(), args)
		if err != nil {
			return err
		}
		return connection.cluster.Logs(cmd.Context(), runs[0], opts, func(line khjob.LogLine) {
			prefix := line.Container
			if line.Sole || opts.Container != "" {
				prefix = ""
			}
			printLogLine(app.Out, prefix, line.Text)
		})
	}
	reference := reading(cli.Permission{Verbs: "watch", Resources: allRuns + " " + khstates + " pods", For: "--follow"})
	reference.Results = nil
	reference.Needs = append(reference.Needs,
		cli.Permission{Verbs: "list", Resources: "pods"}, cli.Permission{Verbs: "get", Resources: "pods/log"})
	return app.Document(cmd, reference)
}

func printLogLine(w io.Writer, prefix, line string) {
	if prefix != "" {
		line = "[" + prefix + "] " + line
	}
	_, _ = fmt.Fprintln(w, text.Terminal(line))
}
