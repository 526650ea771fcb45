package jobset

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
)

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
