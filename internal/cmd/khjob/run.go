package khjob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

type runOptions struct {
	*gate
	connection *connection
	source     *checkSource
	waits      bool
	dryRun     client.DryRun
}

func runCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run [NAME] (-f FILE | --image IMAGE [-- ARGS...] | --from-check CHECK)",
		Aliases: []string{"trigger"},
		Short:   "Run checks once and exit with their verdict",
		Long: `
			Validate the checks, start each under a fresh name (NAME and a suffix), wait, and exit 0
			only if every checker reported OK. Manifests of either Kuberhealthy generation run on
			either.

			On v3 a run is always removed afterwards, also after Ctrl-C or --timeout, since it would
			repeat. On v2 it is left for "reap", unless it Errored: that would keep Kuberhealthy's
			status page failing.`,
		Example: `
			# Gate a pipeline on a directory of checks
			kubectl khjob run -f checks/ --junit report.xml

			# Run a copy of an installed check now, and watch its log
			kubectl khjob run --from-check dns-status-internal -n kuberhealthy --logs

			# Run an image
			kubectl khjob run shop --image kuberhealthy/http-check:v1.5.0 --env CHECK_URL=http://shop`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	o := &runOptions{connection: addConnection(app, cmd, waitTimeout)}
	o.source = addCheckSource(o.connection, cmd)
	o.gate = addGate(o.connection, cmd, "Remove each run once its result is printed (default: on v3, and on v2 if it Errored)")
	o.owner = true
	cmd.Flags().BoolVar(&o.waits, "wait", true, "Wait for the verdict")
	cli.AddDryRun(cmd, &o.dryRun)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) }
	return cmd
}

func (o *runOptions) run(ctx context.Context, args []string) error {
	if !o.waits && (o.logs || o.rm || o.junit != "" || o.dump != "") {
		return cli.Usagef("--logs, --rm, --junit and --dump need a result: with --wait=false, give them to wait")
	}
	checks, err := o.source.read(ctx, args)
	if err != nil {
		return hintAtAPI(err)
	}
	if o.cluster, err = o.connection.connect(ctx); err != nil {
		return err
	}
	launches, err := o.cluster.Prepare(ctx, checks, khjob.PrepareOptions{SkipServer: o.dryRun == client.DryRunClient})
	if err != nil {
		return hintAtAPI(err)
	}
	single := len(o.source.files.Paths) == 0
	if o.dryRun != client.DryRunNone {
		return o.printLaunches(launches, single)
	}
	if err := o.beginReport(unstarted(checks)); err != nil {
		return err
	}

	runs, err := o.cluster.Start(ctx, launches)
	if err != nil {
		o.remove(ctx, runs)
		return errors.Join(err, errors.Join(o.failures...))
	}
	onV3 := runs[0].API == khjob.V3
	if !o.waits {
		if onV3 {
			o.app.Warnf("Kuberhealthy v3 repeats a check until it is removed; wait or reap does that: %s", o.app.Retarget(waitCommandFor(runs)))
		}
		return o.printStarted(runs, single)
	}
	if onV3 && o.cmd.Flags().Changed("rm") && !o.rm {
		o.app.Warnf("--rm=false has no effect on Kuberhealthy v3, where a run that is kept repeats")
	}
	o.warnOfShortDeadline(ctx, checks)
	return o.await(ctx, runs, single)
}

func (o *runOptions) warnOfShortDeadline(ctx context.Context, checks []*khjob.Check) {
	deadline, limited := ctx.Deadline()
	outlasts := func(check *khjob.Check) bool { return check.Timeout > time.Until(deadline) }
	if i := slices.IndexFunc(checks, outlasts); limited && i >= 0 && !o.cmd.Flags().Changed("timeout") {
		o.app.Warnf("%s may take %s, but the wait ends after %s: raise --timeout", checks[i].Name, text.Duration(checks[i].Timeout), text.Duration(waitTimeout))
	}
}

func unstarted(checks []*khjob.Check) []*khjob.CheckRun {
	runs := make([]*khjob.CheckRun, len(checks))
	for i, check := range checks {
		runs[i] = &khjob.CheckRun{
			Ref: client.Ref{Name: check.Name, Namespace: check.Namespace}, Check: check.Name,
			Verdict: khjob.Pending, Summary: "kubectl khjob ended before it had a result",
		}
	}
	return runs
}

func (o *runOptions) printStarted(runs []*khjob.CheckRun, single bool) error {
	return printLines(o.output, runs, single, runName, " started")
}

func (o *runOptions) printLaunches(launches []khjob.Launch, single bool) error {
	objects := make([]*unstructured.Unstructured, len(launches))
	for i, launch := range launches {
		objects[i] = launch.Object
	}
	name := func(object *unstructured.Unstructured) string { return typedName(launches[0].API, object.GetName()) }
	return printLines(o.output, objects, single, name, " started"+cli.DryRunSuffix(o.dryRun))
}

// printLines tells people "NAME what" for each item, as kubectl does after a change.
func printLines[T any](output *cli.Output, items []T, single bool, name func(T) string, what string) error {
	view := cli.View[T]{Name: name, Text: func(w io.Writer, items []T) error {
		for _, item := range items {
			if _, err := fmt.Fprintln(w, name(item)+what); err != nil {
				return err
			}
		}
		return nil
	}}
	if single {
		return view.PrintOne(output, items[0])
	}
	return view.PrintList(output, items)
}
