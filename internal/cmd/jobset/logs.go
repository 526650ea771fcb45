package jobset

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/logs"
)

func newLogs(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs NAME",
		Short: "Print the logs of a JobSet's pods",
		Long: `
			Print the logs of all pods of a JobSet, each line prefixed with the replicated job, the
			Job's index and the pod's index.

			With -f the command picks up new pods through scaling and restarts, and ends when the
			JobSet does. A container beyond --max-log-requests is read as soon as it ends, so the log
			of a failing pod is shown before a restart deletes it.`,
		Example: `
			# Follow a whole run
			kubectl jobset logs training -f

			# The last lines of the first pod of each worker Job
			kubectl jobset logs pipeline -r workers --pod-index 0 --tail 20`,
		Args:              oneName,
		ValidArgsFunction: cli.FirstArg(completeNames(app)),
	}
	var opts logs.Options
	printer := logPrinter{out: app.Out, colors: app.Colors()}
	addReplicatedJob(app, cmd, &opts.ReplicatedJob, "Only this replicated job")
	flags := cmd.Flags()
	flags.Int32SliceVar(&opts.JobIndexes, "job-index", nil, "Only the Jobs with these `indexes`, such as 0 or 0,3")
	flags.Int32SliceVar(&opts.PodIndexes, "pod-index", nil, "Only the pods with these `indexes` in their Job")
	flags.StringVarP(&opts.Container, "container", "c", "", "Only this container")
	flags.BoolVarP(&opts.Follow, "follow", "f", false, "Keep printing until the JobSet has finished")
	flags.BoolVarP(&opts.Previous, "previous", "p", false, "Print the run before the current one of each restarted container")
	flags.Int64Var(&opts.Tail, "tail", -1, "Start from this many last lines of each container; -1 is all")
	flags.IntVar(&opts.MaxStreams, "max-log-requests", logs.DefaultMaxStreams, "Most containers to follow at once")
	flags.BoolVar(&printer.prefix, "prefix", true, "Start each line with where it comes from")
	flags.BoolVar(&printer.timestamps, "timestamps", false, "Show the time of each line")
	for _, name := range []string{"job-index", "pod-index"} {
		flags.Lookup(name).DefValue = ""
	}
	cli.DurationVar(cmd, &opts.Since, "since", 0, "Only lines newer than this, such as 10m")
	cli.AddTimeout(cmd, 10*cli.ReadTimeout)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case opts.Follow && opts.Previous:
			return cli.Usagef("a previous run has ended, so -p does not go with -f")
		case opts.MaxStreams < 1:
			return cli.Usagef("--max-log-requests must be at least 1")
		}
		opts.OnlyNew, opts.Tail = opts.Tail == 0, max(opts.Tail, 0)
		c, target, err := connect(app, args)
		if err != nil {
			return err
		}
		opts.Warn = func(warning string) { app.Warnf("%s", warning) }
		return logs.Read(cmd.Context(), c, target, opts, printer.print)
	}
	return app.Document(cmd, cli.Reference{
		Needs: []cli.Permission{
			{Verbs: "get", Resources: "jobsets.jobset.x-k8s.io pods/log"},
			{Verbs: "list", Resources: "pods"},
		},
		Uses: []cli.Permission{
			{Verbs: "list watch", Resources: "jobsets.jobset.x-k8s.io pods jobs.batch", For: "-f"},
		},
	})
}

type logPrinter struct {
	out                io.Writer
	colors             cli.Colors
	prefix, timestamps bool
	// jobSet goes before the prefix where the logs of several JobSets mix.
	jobSet string
}

func (p logPrinter) print(line logs.Line) error {
	var lead string
	if p.prefix {
		lead = p.colors.Dim("["+text.Line(p.jobSet+line.Prefix)+"]") + " "
	}
	if p.timestamps && !line.Time.IsZero() {
		lead += line.Time.UTC().Format("2006-01-02T15:04:05.000Z") + " "
	}
	_, err := fmt.Fprintln(p.out, lead+text.Terminal(line.Text))
	return err
}
