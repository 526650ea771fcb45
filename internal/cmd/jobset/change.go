package jobset

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

// changeTimeout leaves time for a node to join and a large image to be pulled.
const changeTimeout = 10 * time.Minute

// changeFlags are the flags of every command that changes a JobSet.
type changeFlags struct {
	reporter
	output *cli.Output
	opts   jobset.ChangeOptions
	wait   bool
	yes    bool
}

func addChangeFlags(app *cli.App, cmd *cobra.Command, forceUsage string) *changeFlags {
	f := &changeFlags{reporter: reporter{app: app}, output: app.AddOutput(cmd)}
	cmd.Args, cmd.ValidArgsFunction = oneName, cli.FirstArg(completeNames(app))
	cmd.Flags().BoolVar(&f.wait, "wait", true, "Wait until the Jobs and pods show the change")
	cmd.Flags().BoolVar(&f.opts.Force, "force", false, forceUsage)
	cli.AddYes(cmd, &f.yes)
	cli.AddDryRun(cmd, &f.opts.DryRun)
	cli.AddDump(cmd, &f.opts.DumpDir)
	cli.AddTimeout(cmd, changeTimeout)
	return f
}

type operation func(context.Context, *client.Client, model.Target, jobset.ChangeOptions) (*follow.Result, error)

// run makes a change and prints its result. done is the past tense of the command.
func (f *changeFlags) run(ctx context.Context, args []string, done string, change operation) error {
	c, target, err := connect(f.app, args)
	if err != nil {
		return err
	}
	f.bar = f.app.Progress()
	result, err := change(ctx, c, target, f.options(ctx, target.Name))
	f.bar.Done()
	if r := timedOutPartway(ctx, err, target); r != nil && !f.output.Human() {
		// The error below gives the exit code, and the command that carries on.
		_ = printResults(f.app, f.output, args, []*follow.Result{r}, outcomeWords)
	}
	if err != nil {
		return unfinished(err)
	}
	f.warn(result.Plan.Warnings...)
	return printResults(f.app, f.output, args, []*follow.Result{result}, func(r *follow.Result) string {
		return changeLine(r, done) + cli.DryRunSuffix(f.opts.DryRun)
	})
}

// options shows plans, warnings and progress, and asks.
func (f *changeFlags) options(ctx context.Context, name string) jobset.ChangeOptions {
	opts := f.opts
	opts.NoWait = !f.wait
	opts.Progress = f.progress
	opts.Confirm = func(p *plan.Plan) error {
		if !p.NeedsConsent() {
			f.warn(p.Warnings...)
			return nil
		}
		writePlan(f.app.Err, name, p)
		f.warn(p.Warnings...)
		return f.confirm(ctx, f.yes)
	}
	return opts
}

// timedOutPartway is the result that a script gets when the deadline passes in mid-change, or nil.
func timedOutPartway(ctx context.Context, err error, target model.Target) *follow.Result {
	stopped, ok := errors.AsType[*model.UnfinishedError](err)
	if !ok || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil
	}
	return &follow.Result{
		TypeMeta: client.TypeMeta("JobSetResult"), Metadata: client.Ref{Namespace: target.Namespace, Name: target.Name},
		Outcome: follow.OutcomeTimedOut, Message: stopped.State,
	}
}

func changeLine(r *follow.Result, done string) string {
	p := r.Plan
	line := done
	switch {
	case p.ReplicatedJob != "" && p.From == p.To:
		line = fmt.Sprintf("already has %s in %s", p.To, p.ReplicatedJob)
	case p.ReplicatedJob != "":
		line = fmt.Sprintf("%s: %s from %s to %s", done, p.ReplicatedJob, p.From, p.To)
	case p.Method == model.MethodNone && done == "resumed":
		line = "is not suspended"
	case p.Method == model.MethodNone:
		line = "is already " + done
	}
	if p.LimitedBy != "" {
		line += ", the most that fits: " + p.LimitedBy
	}
	alreadySaid := r.Outcome == follow.OutcomeSuspended && done == "suspended"
	if r.Outcome == follow.OutcomePlanned || r.Outcome == follow.OutcomeAccepted || alreadySaid {
		return line
	}
	return line + "; " + outcomeWords(r)
}
