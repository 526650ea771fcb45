package vk

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode"
)

func newLogsCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs NODE",
		Short: "Print a virtual node's own log",
		Long: `
			Print a virtual node's own log: that of the pod which serves it, or else the node log query.

			The serving pod is the one that the node names, or the one that has the node's address. For
			a node from "kubectl vk create" that has never registered, give its namespace with -n.
			--follow, --previous and --since need a serving pod.`,
		Example: `
			kubectl vk logs edge --tail 50

			# See why its server last crashed
			kubectl vk logs edge --previous`,
		Args:              cli.Args(1, 1, "a node name"),
		ValidArgsFunction: cli.FirstArg(completeNodes(app)),
	}
	var opts vnode.LogOptions
	flags := cmd.Flags()
	flags.BoolVarP(&opts.Follow, "follow", "f", false, "Keep printing until the serving container ends")
	flags.BoolVarP(&opts.Previous, "previous", "p", false, "Print the log of the serving container's previous run")
	flags.StringVarP(&opts.Container, "container", "c", "", "The container of the serving pod, if not its first")
	tail := flags.Int64("tail", -1, "Print only this many last lines; negative prints all")
	cli.DurationVar(cmd, &opts.Since, "since", 0, "Print only lines newer than this")
	cli.AddTimeout(cmd, cli.ReadTimeout)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if opts.Node, err = nodeArg(args[0]); err != nil {
			return err
		}
		c, err := app.Client()
		if err != nil {
			return err
		}
		opts.Namespace = app.Namespace()
		if *tail >= 0 {
			opts.Tail = tail
		}
		opts.Source = func(source string) { app.Infof("reading %s", text.Line(source)) }
		return vnode.Logs(cmd.Context(), c, opts, func(line string) error {
			_, err := fmt.Fprintln(app.Out, text.Terminal(line))
			return err
		})
	}
	return app.Document(cmd, logsReference)
}
