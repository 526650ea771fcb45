package jobset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
)

// changeFlags are the flags of every command that changes a JobSet.
type changeFlags struct {
	app    *cli.App
	output *cli.Output
	opts   jobset.ChangeOptions
	wait   bool
	yes    bool
}

func addChangeFlags(app *cli.App, cmd *cobra.Command, forceUsage string) *changeFlags {
	f := &changeFlags{app: app, output: app.AddOutput(cmd)}
	cmd.Args, cmd.ValidArgsFunction = oneName, cli.FirstArg(completeNames(app))
	cmd.Flags().BoolVar(&f.wait, "wait", true, "Wait until the Jobs and pods show the change")
	cmd.Flags().BoolVar(&f.opts.Force, "force", false, forceUsage)
	cli.AddYes(cmd, &f.yes)
	cli.AddDryRun(cmd, &f.opts.DryRun)
	cli.AddDump(cmd, &f.opts.DumpDir)
	cli.AddTimeout(cmd, changeTimeout)
	return f
}

type operation func(context.Context, *client.Client, jobset.Target, jobset.ChangeOptions) (*jobset.Result, error)

// run makes a change and prints its result. done is the past tense of the command.
func (f *changeFlags) run(ctx context.Context, args []string, done string, change operation) error {
	c, target, err := connect(f.app, args)
	if err != nil {
		return err
	}
	bar := f.app.Progress()
	var warned []string
	warn := func(plan *jobset.Plan) {
		for _, warning := range plan.Warnings {
			if !slices.Contains(warned, warning) {
				warned = append(warned, warning)
				f.app.Warnf("%s", warning)
			}
		}
	}
	opts := f.opts
	opts.NoWait = !f.wait
	opts.Progress = func(p jobset.Progress) { showProgress(bar, p) }
	opts.Confirm = func(plan *jobset.Plan) error {
		if !needsConsent(plan) {
			warn(plan)
			return nil
		}
		writePlan(f.app.Err, target.Name, plan)
		warn(plan)
		err := f.app.Confirm(ctx, f.yes, "Go ahead?")
		bar = f.app.Progress()
		return err
	}

	result, err := change(ctx, c, target, opts)
	bar.Done()
	if r := timedOutPartway(ctx, err, target); r != nil && !f.output.Human() {
		// The error below gives the exit code, and the command that carries on.
		_ = printResults(f.app, f.output, args, []*jobset.Result{r}, outcomeWords)
	}
	if err != nil {
		return unfinished(err)
	}
	warn(result.Plan)
	return printResults(f.app, f.output, args, []*jobset.Result{result}, func(r *jobset.Result) string {
		return changeLine(r, done) + cli.DryRunSuffix(opts.DryRun)
	})
}

// timedOutPartway is the result that a script gets when the deadline passes in mid-change, or nil.
func timedOutPartway(ctx context.Context, err error, target jobset.Target) *jobset.Result {
	stopped, ok := errors.AsType[*jobset.UnfinishedError](err)
	if !ok || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil
	}
	return &jobset.Result{
		TypeMeta: client.TypeMeta("JobSetResult"), Metadata: client.Ref{Namespace: target.Namespace, Name: target.Name},
		Outcome: jobset.OutcomeTimedOut, Message: stopped.State,
	}
}

// needsConsent leaves out the restart of a running JobSet, which does only what the user named.
func needsConsent(plan *jobset.Plan) bool {
	return plan.Destructive() && (plan.ReplicatedJob != "" || plan.Method != jobset.MethodInPlace)
}

func changeLine(r *jobset.Result, done string) string {
	plan := r.Plan
	line := done
	switch {
	case plan.ReplicatedJob != "" && plan.From == plan.To:
		line = fmt.Sprintf("already has %s in %s", plan.To, plan.ReplicatedJob)
	case plan.ReplicatedJob != "":
		line = fmt.Sprintf("%s: %s from %s to %s", done, plan.ReplicatedJob, plan.From, plan.To)
	case plan.Method == jobset.MethodNone && done == "resumed":
		line = "is not suspended"
	case plan.Method == jobset.MethodNone:
		line = "is already " + done
	}
	if r.Outcome == jobset.OutcomePlanned || r.Outcome == jobset.OutcomeAccepted || r.Outcome == jobset.OutcomeSuspended && done == "suspended" {
		return line
	}
	return line + "; " + outcomeWords(r)
}
