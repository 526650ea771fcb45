package jobset

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func newScale(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale NAME (--pods N | --replicas N)",
		Short: "Change the pods per Job or the number of Jobs, without losing work",
		Long: `
			Resize one replicated job, and wait until its Jobs and pods match.

			--pods changes the pods in each Job, in place. It needs JobSet v0.12 or later with the
			ElasticJobSet feature gate; without that, --strategy recreate starts every Job again.

			--replicas changes the number of Jobs while the others keep running. JobSet forbids that
			edit, so the object is saved in a ConfigMap, replaced, and given its Jobs back. If the
			command is interrupted, run it again, from any machine, to finish.

			A change that would lose work or stall the JobSet is refused, with the reason.`,
		Example: `
			# Grow each Job from 2 to 4 pods
			kubectl jobset scale training --pods 4

			# See which Jobs would start, stay and stop
			kubectl jobset scale sweep --replicas 4 --dry-run=server

			# In a script: drop to one Job, but only if there are still four
			kubectl jobset scale sweep -r trials --replicas 1 --current-replicas 4 --yes`,
	}
	flags := addChangeFlags(app, cmd, "Make a change that would be refused for losing work, where the refusal allows it")
	var opts jobset.ScaleOptions
	addReplicatedJob(app, cmd, &opts.ReplicatedJob, "The replicated job to resize; needed if there are several")
	pods := optionalCount(cmd, "pods", "New number of pods in each Job")
	replicas := optionalCount(cmd, "replicas", "New number of Jobs")
	currentPods := optionalCount(cmd, "current-pods", "Scale only if each Job has this many pods now")
	currentReplicas := optionalCount(cmd, "current-replicas", "Scale only if there are this many Jobs now")
	strategy := cmd.Flags().String("strategy", string(model.KeepRunning), `"keep-running", or "recreate" to start every Job again`)
	cli.CompleteValues(cmd, "strategy", string(model.KeepRunning), string(model.Recreate))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts.Pods, opts.Replicas, opts.CurrentPods, opts.CurrentReplicas = pods(), replicas(), currentPods(), currentReplicas()
		opts.Strategy = model.Strategy(*strategy)
		if err := checkScaleFlags(opts); err != nil {
			return err
		}
		return flags.run(cmd.Context(), args, "scaled", func(ctx context.Context, c *client.Client, target model.Target, change jobset.ChangeOptions) (*follow.Result, error) {
			opts.ChangeOptions = change
			return jobset.Scale(ctx, c, target, opts)
		})
	}
	return cmd
}

// optionalCount defines a flag whose absence differs from 0.
func optionalCount(cmd *cobra.Command, name, usage string) func() *int32 {
	value := cmd.Flags().Int32(name, 0, usage)
	cli.CompleteValues(cmd, name)
	return func() *int32 {
		if !cmd.Flags().Changed(name) {
			return nil
		}
		return value
	}
}

func checkScaleFlags(opts jobset.ScaleOptions) error {
	switch {
	case opts.Pods == nil && opts.Replicas == nil:
		return cli.Usagef("give --pods for the pods in each Job, or --replicas for the number of Jobs")
	case opts.Pods != nil && opts.Replicas != nil:
		return cli.Usagef("give --pods or --replicas, one change at a time")
	case opts.Pods != nil && *opts.Pods < 1:
		return cli.Usagef("--pods must be at least 1; to stop every pod, use kubectl jobset suspend")
	case opts.Replicas != nil && *opts.Replicas < 0:
		return cli.Usagef("--replicas cannot be negative")
	case opts.Strategy != model.KeepRunning && opts.Strategy != model.Recreate:
		return cli.Usagef("unknown --strategy %q: use keep-running or recreate", opts.Strategy)
	}
	return nil
}
