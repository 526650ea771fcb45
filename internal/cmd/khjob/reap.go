package khjob

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/reap"
)

const (
	maxAgeEnv     = "KHJOB_MAX_AGE"
	defaultMaxAge = 15 * time.Minute
)

type reapCommand struct {
	*connection
	cmd    *cobra.Command
	scope  *cli.Scope
	output *cli.Output

	policy          reap.Options
	failedOlderThan time.Duration
	sweep           reap.SweepOptions
	yes             bool
}

func newReapCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reap",
		Short: "Remove finished runs with their states and pods",
		Long: `
			Remove finished runs whole: the khjob and its khstate, the HealthCheck or the Job, and the
			checker pods. It shows its plan and asks first. Age counts from when a run finished.

			It leaves runs in progress, whatever belongs to a khcheck of the same name, HealthChecks
			that "run" did not create, and anything that changed after the plan was made. A failed
			deletion does not end the sweep, but makes it exit 1.`,
		Example: `
			# See what would go
			kubectl khjob reap -A --stuck --orphans --dry-run

			# Keep failures for a week and the last three runs of each check, and save the rest
			kubectl khjob reap --failed-older-than 7d --keep-last 3 --archive runs.jsonl --yes

			# Trim the pods that installed checks pile up
			kubectl khjob reap --check-pods --yes`,
		Args:              cli.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	o := &reapCommand{
		connection: addConnection(app, cmd, 10*time.Minute), cmd: cmd, scope: app.AddScope(cmd), output: app.AddOutput(cmd),
	}
	flags := cmd.Flags()
	cli.DurationVar(cmd, &o.policy.OlderThan, "older-than", 0, "Take runs that finished this long ago (default $"+maxAgeEnv+", else 15m)")
	cli.DurationVar(cmd, &o.failedOlderThan, "failed-older-than", 0, "The same for runs that did not pass (default --older-than)")
	flags.IntVar(&o.policy.KeepLast, "keep-last", 0, "Keep the newest `N` finished runs of each check, however old")
	flags.BoolVar(&o.policy.Stuck, "stuck", false, "Also take runs that timed out, never started or were abandoned")
	flags.BoolVar(&o.policy.Orphans, "orphans", false, "Also take khstates and checker pods whose owner is gone")
	flags.BoolVar(&o.policy.CheckPods, "check-pods", false,
		"Also take the finished pods of installed checks, but for the newest or --keep-last")
	flags.StringVar(&o.sweep.Archive, "archive", "", "First append results and log tails to this `file`, as JSON Lines")
	cli.AddDryRun(cmd, &o.sweep.DryRun)
	cli.AddYes(cmd, &o.yes)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) }
	return app.Document(cmd, cli.Reference{
		Results: cli.Results[reap.Item](),
		Needs: []cli.Permission{
			{Verbs: "list delete", Resources: allRuns + " " + khstates + " pods", For: inUse},
			{Verbs: "list", Resources: khchecks, For: "telling which khstates and pods are a khcheck's"},
		},
		Uses: []cli.Permission{deletedPods, {Verbs: "get", Resources: "pods/log", For: "the logs in --archive"}},
	})
}

func (o *reapCommand) resolve() (err error) {
	if o.policy.ListOptions, err = listOptions(o.scope, nil); err != nil {
		return err
	}
	if o.policy.KeepLast < 0 {
		return cli.Usagef("--keep-last cannot be negative")
	}
	if o.cmd.Flags().Changed("archive") && o.sweep.Archive == "" {
		return cli.Usagef("--archive needs a file name")
	}
	if overwrittenByOutput(o.sweep.Archive) {
		return cli.Usagef("the output is redirected to the archive and would overwrite it: name another file")
	}
	if o.cmd.Flags().Changed("failed-older-than") {
		o.policy.FailedOlderThan = &o.failedOlderThan
	}
	if o.cmd.Flags().Changed("older-than") {
		return nil
	}
	o.policy.OlderThan = defaultMaxAge
	if value := os.Getenv(maxAgeEnv); value != "" {
		if o.policy.OlderThan, err = text.ParseDuration(value); err != nil {
			return cli.Usagef("invalid %s %q: %w", maxAgeEnv, value, err)
		}
	}
	return nil
}

func (o *reapCommand) run(ctx context.Context) error {
	if err := o.resolve(); err != nil {
		return err
	}
	if err := o.connect(ctx); err != nil {
		return err
	}
	plan, err := reap.MakePlan(ctx, o.cluster, o.policy)
	if err != nil {
		return err
	}
	if err := o.showPlan(plan); err != nil {
		return err
	}
	if len(plan.Take) > 0 && o.sweep.DryRun == client.DryRunNone {
		if err := o.app.Confirm(ctx, o.yes, "Delete "+countObjects(plan.Take)+"?"); err != nil {
			return err
		}
	}

	progress, done := o.app.Progress(), 0
	o.sweep.Done = func(item *reap.Item) {
		done++
		switch item.Result {
		case reap.Skipped:
			o.app.Warnf("skipped %s: %s", item.Name, item.Error)
		case reap.Incomplete:
			o.app.Warnf("cannot remove %s: %s", item.Name, item.Error)
		}
		if len(plan.Take) > 1 {
			progress.Count(done, len(plan.Take), "swept")
		}
	}
	err = reap.Sweep(ctx, o.cluster, plan, o.sweep)
	progress.Done()
	if err != nil && done == 0 {
		return err
	}
	if err := o.showOutcome(plan); err != nil {
		return err
	}
	if err != nil {
		state := fmt.Sprintf("%d of %d are left; the same command finishes the sweep", len(plan.Take)-done, len(plan.Take))
		return cli.Unfinished(err, state, diagnosis.Command{})
	}
	if failed := withResult(plan.Take, reap.Incomplete); len(failed) > 0 {
		return fmt.Errorf("%d of %d could not be removed; the next sweep tries again", len(failed), len(plan.Take))
	}
	return nil
}

// overwrittenByOutput catches "--archive /dev/stdout > file". In a pipe the two take turns.
func overwrittenByOutput(path string) bool {
	archive, err := os.Stat(path)
	if err != nil || !archive.Mode().IsRegular() {
		return false
	}
	return slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(stream *os.File) bool {
		output, err := stream.Stat()
		return err == nil && os.SameFile(archive, output)
	})
}
