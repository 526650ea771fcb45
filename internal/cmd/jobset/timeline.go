package jobset

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/timeline"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
)

func newTimeline(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "timeline NAME",
		Short: "Show a JobSet's whole run: queueing, attempts, failures and resizes",
		Long: `
			Show when a JobSet was queued, each attempt and the failure that ended it, each resize, and
			the share of the time in which all its pods ran. -o html writes one self-contained page.

			A cluster keeps only events of earlier attempts, usually for an hour. A trace from
			"kubectl vk pod trace" keeps the whole run, with the cause of each failure.`,
		Example: `
			# Where did the time go?
			kubectl jobset timeline training

			# A recorded run, as a page
			kubectl jobset timeline training -f run.jsonl -o html > run.html`,
		Args:              oneName,
		ValidArgsFunction: cli.FirstArg(completeNames(app)),
	}
	output := app.AddOutput(cmd, "html")
	paths := cmd.Flags().StringArrayP("filename", "f", nil, "Read this trace, dump or `file` (- is stdin), not the cluster")
	cli.AddTimeout(cmd, cli.ReadTimeout)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := readTimeline(cmd.Context(), app, args, *paths)
		if err != nil {
			return err
		}
		if output.Format() == "html" {
			return writeTimelinePage(app.Out, t)
		}
		return printOne(output, t.Metadata, t, func(w io.Writer) error { return writeTimeline(w, app, output, t) })
	}
	return app.Document(cmd, cli.Reference{
		Results: cli.Results[timeline.Timeline](),
		Needs:   []cli.Permission{{Verbs: "get", Resources: jobSets, For: "all but -f"}},
		Uses:    whyUses,
	})
}

func readTimeline(ctx context.Context, app *cli.App, args, paths []string) (*timeline.Timeline, error) {
	if len(paths) == 0 {
		c, target, err := connect(app, args)
		if err != nil {
			return nil, err
		}
		return timeline.Read(ctx, c, target)
	}
	named, err := names(args)
	if err != nil {
		return nil, err
	}
	warn := func(message string) { app.Warnf("%s", message) }
	saved, err := files.Load(files.Options{Paths: paths, Stdin: app.In, Versions: true, Warn: warn})
	if err != nil {
		return nil, err
	}
	// Files are searched in all their namespaces, whatever the context's is.
	target := model.Target{Name: named[0]}
	if app.NamespaceChosen() {
		target.Namespace = app.Namespace()
	}
	return timeline.FromFiles(saved, target)
}
