package cli

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/stability"
)

// AddStableFor gives cmd --stable-for.
func AddStableFor(cmd *cobra.Command, target *stability.Rule) {
	*target = stability.Default
	cmd.Flags().Var((*stableValue)(target), "stable-for",
		"How long a container with no readiness probe must have run to count as ready; if given, how long every pod must have been ready")
	CompleteValues(cmd, "stable-for")
}

type stableValue stability.Rule

func (v *stableValue) Type() string   { return "duration" }
func (v *stableValue) String() string { return (*durationValue)(&v.For).String() }

func (v *stableValue) Set(s string) error {
	v.Explicit = true
	return (*durationValue)(&v.For).Set(s)
}
