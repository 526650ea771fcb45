package jobset

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
)

func addReplicatedJob(app *cli.App, cmd *cobra.Command, target *string, usage string) {
	cmd.Flags().StringVarP(target, "replicated-job", "r", "", usage)
	complete := func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return app.CompleteFunc(func(ctx context.Context, c *client.Client, _ []string) (found []string, err error) {
			named, err := names(args)
			if err != nil {
				return nil, err
			}
			summaries, err := jobset.List(ctx, c, jobset.ListOptions{Namespace: app.Namespace(), Names: named})
			for _, summary := range summaries {
				for _, rjob := range summary.ReplicatedJobs {
					found = append(found, rjob.Name)
				}
			}
			return found, err
		})(cmd, nil, typed)
	}
	_ = cmd.RegisterFlagCompletionFunc("replicated-job", complete)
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

// addFollowFlags gives a command that waits for ready pods --fail-fast and --stable-for.
func addFollowFlags(cmd *cobra.Command, opts *follow.Options) {
	addFailFast(cmd, opts)
	cli.AddStableFor(cmd, &opts.StableFor)
}

func addFailFast(cmd *cobra.Command, opts *follow.Options) {
	flag := cmd.Flags().VarPF((*negated)(&opts.KeepWaiting), "fail-fast", "", "Stop at once on a cause that waiting cannot mend")
	flag.NoOptDefVal = "true"
}

// negated is a flag that sets the opposite of its value.
type negated bool

func (n *negated) Type() string   { return "bool" }
func (n *negated) String() string { return strconv.FormatBool(!bool(*n)) }

func (n *negated) Set(text string) error {
	value, err := strconv.ParseBool(text)
	*n = negated(!value)
	return err
}
