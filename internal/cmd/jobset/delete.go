package jobset

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func newDelete(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete NAME...",
		Short: "Delete JobSets, and wait until their pods are gone",
		Long: `
			Delete JobSets with their Jobs, and wait until their pods are gone, so that the nodes, the
			quota and the name are free when the command returns.

			It asks first if claims would go too, or if a scale was interrupted and is given up.`,
		Example: `
			# Stop a run for good
			kubectl jobset delete sweep

			# Clean up in a script, whether or not they exist
			kubectl jobset delete training pipeline --ignore-not-found`,
	}
	flags := addChangeFlags(app, cmd, "Delete a JobSet even if its owner would create it again")
	cmd.Args, cmd.ValidArgsFunction = cli.Args(1, -1, "a JobSet name"), completeNames(app)
	d := &deleteCommand{changeFlags: flags}
	cmd.Flags().BoolVar(&d.ignoreNotFound, "ignore-not-found", false, "Take a JobSet that does not exist for deleted")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return d.run(cmd.Context(), args) }
	return app.Document(cmd, cli.Reference{
		Results: resultTypes,
		Needs:   []cli.Permission{{Verbs: "get list watch delete", Resources: jobSets}},
		Uses: []cli.Permission{
			{Verbs: "list watch", Resources: "jobs.batch pods", For: "progress, and naming what holds the deletion up"},
			{Verbs: "list", Resources: "persistentvolumeclaims", For: "naming the claims that go with it"},
			{Verbs: "get patch delete", Resources: "configmaps", For: "giving up an unfinished replacement, with its other permissions"},
		},
	})
}

type deleteCommand struct {
	*changeFlags
	ignoreNotFound bool
}

// run asks for every deletion before it waits for any, so that all pods stop at the same time.
func (d *deleteCommand) run(ctx context.Context, args []string) error {
	named, err := names(args)
	if err != nil {
		return err
	}
	c, err := d.app.Client()
	if err != nil {
		return err
	}
	var (
		begun   []*jobset.Deletion
		results []*follow.Result
		failed  []error
	)
	d.bar = d.app.Progress()
	for _, name := range named {
		deletion, err := jobset.Delete(ctx, c, model.Target{Namespace: d.app.Namespace(), Name: name}, d.options(ctx, name))
		if err == nil {
			begun = append(begun, deletion)
		} else if !d.ignoreNotFound || !apierrors.IsNotFound(err) {
			failed = append(failed, err)
		}
	}
	for _, deletion := range begun {
		result, err := deletion.Result(ctx)
		if err != nil {
			failed = append(failed, unfinished(err))
			continue
		}
		d.warn(result.Plan.Warnings...)
		results = append(results, result)
	}
	d.bar.Done()
	if len(results) == 0 && (len(failed) > 0 || d.output.Human()) {
		return errors.Join(failed...)
	}
	exit := printResults(d.app, d.output, named, results, func(r *follow.Result) string {
		switch r.Outcome {
		case follow.OutcomeTimedOut:
			return "is being deleted; " + outcomeWords(r)
		case follow.OutcomeAccepted:
			return "is being deleted"
		}
		return "deleted" + cli.DryRunSuffix(d.opts.DryRun)
	})
	return cmp.Or(errors.Join(failed...), exit)
}
