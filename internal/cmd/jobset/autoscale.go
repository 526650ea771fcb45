package jobset

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/autoscale"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

func newAutoscale(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "autoscale NAME --min A --max B",
		Short: "Keep a JobSet at the size that fits, until it ends",
		Long: `
			Follow the free room on the nodes and in the quotas, and resize each Job of one replicated
			job in place. It grows when room has stayed free for --cooldown. It shrinks when its own
			pods have stayed unschedulable for that long, or for two minutes if that is shorter.

			Each decision is printed with its reason. No refusal of "scale" is overridden. The command
			ends with the JobSet, and exits as "wait" does.`,
		Example: `
			# Train on whatever nodes there are, with 2 to 8 pods
			kubectl jobset autoscale training --min 2 --max 8`,
		Args: oneName, ValidArgsFunction: cli.FirstArg(completeNames(app)),
	}
	var opts jobset.AutoscaleOptions
	output := app.AddOutput(cmd)
	addReplicatedJob(app, cmd, &opts.ReplicatedJob, "The replicated job to resize; needed if there are several")
	least := optionalCount(cmd, "min", "Fewest pods in each Job")
	most := optionalCount(cmd, "max", "Most pods in each Job")
	cli.DurationVar(cmd, &opts.Cooldown, "cooldown", autoscale.DefaultCooldown, "How long room must stay free before it is used")
	cli.AddYes(cmd, &opts.MayRequeue)
	cli.AddDump(cmd, &opts.DumpDir)
	cli.AddTimeout(cmd, 0)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts.Min, opts.Max = ptr.Deref(least(), 1), ptr.Deref(most(), 0)
		switch {
		case most() == nil:
			return cli.Usagef("missing --max")
		case opts.Min < 1 || opts.Max < opts.Min:
			return cli.Usagef("--min must be at least 1, and --max at least --min")
		case opts.Cooldown < time.Second:
			return cli.Usagef("--cooldown must be at least 1s")
		}
		return runAutoscale(cmd.Context(), app, output, args, opts)
	}
	return app.Document(cmd, cli.Reference{
		Results: resultTypes,
		Needs: slices.Concat(editNeeds, []cli.Permission{
			{Verbs: "list watch", Resources: "nodes pods", For: "the free room, in all namespaces"},
		}),
		Uses: slices.Concat(roomUses, queueUses, followUses),
	})
}

func runAutoscale(ctx context.Context, app *cli.App, output *cli.Output, args []string, opts jobset.AutoscaleOptions) error {
	c, target, err := connect(app, args)
	if err != nil {
		return err
	}
	stderr := &reporter{app: app, bar: app.Progress()}
	opts.Progress = stderr.progress
	opts.Warn = func(warning string) { stderr.warn(warning) }
	opts.Decided = func(d plan.Decision) { app.Infof("%s", decisionLine(target.Name, d)) }
	opts.ConfirmRequeue = func(reason string) error {
		app.Infof("A resize of jobset/%s stops all its pods until it is admitted again: %s.", target.Name, reason)
		return stderr.confirm(ctx, false)
	}
	result, err := jobset.Autoscale(ctx, c, target, opts)
	stderr.bar.Done()
	if err != nil {
		return unfinished(err)
	}
	return printResults(app, output, args, []*follow.Result{result}, outcomeWords)
}

func decisionLine(name string, d plan.Decision) string {
	verb := "grew"
	switch {
	case d.Refusal != "":
		verb = "did not go"
	case d.To < d.From:
		verb = "shrank"
	}
	line := fmt.Sprintf("%s jobset/%s %s from %d to %s per Job: %s",
		text.Stamp(d.Time), name, verb, d.From, text.Count(d.To, "pod"), d.Reason)
	if d.Refusal != "" {
		line += "; but " + d.Refusal
	}
	return line
}
