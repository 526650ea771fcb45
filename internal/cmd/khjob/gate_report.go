package khjob

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

// withJUnit makes sure that an old JUnit report does not outlive the command, however that ends.
// Writing it first also proves its path before any run is started or removed.
func (g *gate) withJUnit(run func(context.Context, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if g.junit == "" {
			return run(cmd.Context(), args)
		}
		if err := writeJUnit(g.junit, noResult("kubectl khjob ended before it had a result")); err != nil {
			return err
		}
		err := run(cmd.Context(), args)
		if err != nil && !g.reported {
			_ = writeJUnit(g.junit, noResult(cli.Explain(err)))
		}
		return err
	}
}

// reportFlagError does the same for a wrong flag, which may stop the parsing before --junit.
func reportFlagError(_ *cobra.Command, err error) error {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	path := flags.String("junit", "", "")
	_ = flags.Parse(os.Args[1:])
	if *path != "" && !errors.Is(err, pflag.ErrHelp) {
		_ = writeJUnit(*path, noResult(err.Error()))
	}
	return err
}

// noResult is the one case of a report that has no runs.
func noResult(why string) []*khjob.CheckRun {
	const name = "kubectl khjob"
	ref := client.Ref{Name: name, Namespace: "command"}
	return []*khjob.CheckRun{{Ref: ref, Check: name, Verdict: khjob.Unknown, Summary: secrets.Mask(why)}}
}
