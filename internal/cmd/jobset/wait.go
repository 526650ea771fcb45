package jobset

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
)

func newWait(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait (NAME... | -l SELECTOR)",
		Short: "Wait until JobSets finish or are ready, and say why if they fail",
		Long: `
			Wait until each JobSet has finished, or with --for ready until all its pods are ready.

			Exits 0 if it completed or is ready, 3 if it failed and 4 if --timeout ran out; the last
			two come with the diagnosis that "why" gives. It also exits 3, and leaves the JobSet as it
			is, on a cause that waiting cannot mend, such as a missing image or a queue that is too small.

			The wait carries on through restarts and scaling, and keeps the log of a failing pod before
			a restart deletes it.`,
		Example: `
			# Gate a pipeline on the result, and keep the evidence of a failure
			kubectl jobset wait training --timeout 2h --dump evidence

			# Wait until every pod is up
			kubectl jobset wait sweep --for ready`,
		ValidArgsFunction: completeNames(app),
	}
	var opts jobset.WaitOptions
	output := app.AddOutput(cmd)
	scope := app.AddSelector(cmd)
	cmd.Flags().StringVar((*string)(&opts.For), "for", string(jobset.Finished), `What to wait for: "finished" or "ready"`)
	cli.CompleteValues(cmd, "for", string(jobset.Finished), string(jobset.Ready))
	addFollowFlags(cmd, &opts.Options)
	cli.AddDump(cmd, &opts.DumpDir)
	cli.AddTimeout(cmd, 0)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if opts.For != jobset.Finished && opts.For != jobset.Ready {
			return cli.Usagef("unknown --for %q: use finished or ready", opts.For)
		}
		if opts.For != jobset.Ready && opts.StableFor.Explicit {
			return cli.Usagef("--stable-for goes with --for ready")
		}
		named, err := names(args)
		if err != nil {
			return err
		}
		if _, err := scope.Query(named); err != nil {
			return err
		}
		if len(named) == 0 && scope.Selector == "" {
			return cli.Usagef("missing a JobSet name, or -l")
		}
		c, err := app.Client()
		if err != nil {
			return err
		}
		chosen := jobset.ListOptions{Namespace: app.Namespace(), LabelSelector: scope.Selector, Names: named}
		refs, err := choose(cmd.Context(), c, chosen)
		if err != nil {
			return err
		}
		results, err := await(cmd.Context(), app, c, refs, opts)
		if err != nil {
			return err
		}
		return printResults(app, output, named, results, waitLine)
	}
	return app.Document(cmd, cli.Reference{
		Results: resultTypes,
		Needs:   []cli.Permission{{Verbs: "get list watch", Resources: jobSets}},
		Uses:    followUses,
	})
}

func choose(ctx context.Context, c *client.Client, opts jobset.ListOptions) (refs []client.Ref, err error) {
	for _, name := range opts.Names {
		refs = append(refs, client.Ref{Namespace: opts.Namespace, Name: name})
	}
	if len(refs) > 0 {
		return refs, nil
	}
	summaries, err := jobset.List(ctx, c, opts)
	if err == nil && len(summaries) == 0 {
		err = fmt.Errorf("no JobSet matches %q in %s namespace", opts.LabelSelector, opts.Namespace)
	}
	for _, summary := range summaries {
		refs = append(refs, summary.Metadata)
	}
	return refs, err
}

func await(ctx context.Context, app *cli.App, c *client.Client, refs []client.Ref, opts jobset.WaitOptions) ([]*follow.Result, error) {
	stderr := &reporter{app: app, bar: app.Progress()}
	defer stderr.bar.Done()
	opts.Progress = stderr.progress
	results, err := jobset.Wait(ctx, c, refs, opts)
	if err == nil || ctx.Err() == nil {
		return results, err
	}
	again := []string{"jobset", "wait"}
	for _, ref := range refs {
		again = append(again, ref.Name)
	}
	again = append(again, "-n", refs[0].Namespace)
	if opts.For == jobset.Ready {
		again = append(again, "--for", string(opts.For))
	}
	return nil, cli.Unfinished(err, "only the wait has ended; nothing in the cluster was stopped", diagnosis.Kubectl("", again...))
}

func waitLine(r *follow.Result) string {
	if r.Outcome == follow.OutcomeReady {
		return "ready: " + r.Message
	}
	return outcomeWords(r)
}
