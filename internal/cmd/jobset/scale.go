package jobset

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func newScale(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale NAME (--pods N|+N|-N|max | --replicas N)",
		Short: "Change the pods per Job or the number of Jobs, without losing work",
		Long: `
			Resize one replicated job, and wait until its Jobs and pods match.

			--pods changes the pods in each Job, in place. It needs JobSet v0.12 or later with the
			ElasticJobSet feature gate; without that, --strategy recreate starts every Job again.
			"+2" and "-2" count from the size now, and "max" is the largest size that can be scheduled
			now, by the room on the nodes, the ResourceQuotas and the quota in Kueue.

			--replicas changes the number of Jobs while the others keep running. JobSet forbids that
			edit, so the object is saved in a ConfigMap, replaced, and given its Jobs back. If the
			command is interrupted, run it again, from any machine, to finish.

			A JobSet that Kueue has admitted is stopped for the change and followed until it is
			admitted again. An elastic one shrinks in place, and grows in place if its pod template has
			Kueue's scheduling gate. One that is still queued is simply changed.

			A change that would lose work or stall the JobSet is refused, with the reason.`,
		Example: `
			# Grow each Job from 2 to 4 pods
			kubectl jobset scale training --pods 4

			# Take all the room there is
			kubectl jobset scale sweep --pods max --dry-run=server

			# See which Jobs would start, stay and stop
			kubectl jobset scale sweep --replicas 4 --dry-run=server

			# In a script: drop to one Job, but only if there are still four
			kubectl jobset scale sweep -r trials --replicas 1 --current-replicas 4 --yes`,
	}
	flags := addChangeFlags(app, cmd, "Make a change that would be refused for losing work, where the refusal allows it")
	addFollowFlags(cmd, &flags.opts.Options)
	var opts jobset.ScaleOptions
	addReplicatedJob(app, cmd, &opts.ReplicatedJob, "The replicated job to resize; needed if there are several")
	pods := cmd.Flags().String("pods", "", `Pods in each Job: a number, +N or -N, or "max"`)
	cli.CompleteValues(cmd, "pods", "max")
	replicas := cmd.Flags().String("replicas", "", "New number of Jobs")
	cli.CompleteValues(cmd, "replicas")
	currentPods := optionalCount(cmd, "current-pods", "Scale only if each Job has this many pods now")
	currentReplicas := optionalCount(cmd, "current-replicas", "Scale only if there are this many Jobs now")
	strategy := cmd.Flags().String("strategy", string(model.KeepRunning), `"keep-running", or "recreate" to start every Job again`)
	cli.CompleteValues(cmd, "strategy", string(model.KeepRunning), string(model.Recreate))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts.CurrentPods, opts.CurrentReplicas, opts.Strategy = currentPods(), currentReplicas(), model.Strategy(*strategy)
		if err := parseSize(*pods, *replicas, &opts); err != nil {
			return err
		}
		if opts.Strategy != model.KeepRunning && opts.Strategy != model.Recreate {
			return cli.Usagef("unknown --strategy %q: use keep-running or recreate", opts.Strategy)
		}
		return flags.run(cmd.Context(), args, "scaled", scaleAs(opts))
	}
	return app.Document(cmd, cli.Reference{
		Results: resultTypes, Needs: editNeeds,
		Uses: slices.Concat([]cli.Permission{
			{Verbs: "create", Resources: "jobs.batch", For: "trying the new size on the Job API"},
			{Verbs: "patch", Resources: jobSets + "/status", For: "carrying the restart counts through a replacement"},
			{Verbs: "list", Resources: "nodes pods", For: "--pods max, in all namespaces"},
		}, replaceUses, roomUses, queueUses, followUses),
	})
}

func scaleAs(opts jobset.ScaleOptions) operation {
	return func(ctx context.Context, c *client.Client, target model.Target, change jobset.ChangeOptions) (*follow.Result, error) {
		opts.ChangeOptions = change
		return jobset.Scale(ctx, c, target, opts)
	}
}

func parseSize(pods, replicas string, opts *jobset.ScaleOptions) error {
	given := cmp.Or(pods, replicas)
	number, err := strconv.ParseInt(given, 10, 32)
	n, signed := int32(number), strings.HasPrefix(given, "+") || strings.HasPrefix(given, "-")
	switch {
	case given == "":
		return cli.Usagef("give --pods for the pods in each Job, or --replicas for the number of Jobs")
	case pods != "" && replicas != "":
		return cli.Usagef("give --pods or --replicas, one change at a time")
	// "+2" must not pass for 2, which may be a shrink.
	case replicas != "" && (err != nil || signed):
		return cli.Usagef("--replicas takes the new number of Jobs, with no sign, not %q", replicas)
	case replicas != "":
		opts.Replicas = &n
	case pods == "max":
		opts.MaxPods = true
	case err != nil:
		return cli.Usagef(`--pods takes a number, +N, -N or "max", not %q`, pods)
	case signed:
		opts.PodsBy = &n
	case n < 1:
		return cli.Usagef("--pods must be at least 1; to stop every pod, use kubectl jobset suspend")
	default:
		opts.Pods = &n
	}
	return nil
}
