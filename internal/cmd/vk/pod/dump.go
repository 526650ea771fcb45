package pod

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
)

func newDumpCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dump [POD... | TYPE/NAME...] --dir DIR",
		Short: "Write pods and workloads, with all that explains them, to a directory",
		Long: `
			Write pods and workloads to a directory, with their owners, nodes, events, container logs and
			kubelet logs, and whatever else their diagnosis reads. "why", "timeline" and "latency" read it
			with -f, and answer as the cluster did.

			The files are for their owner only, and never hold the data of a Secret or ConfigMap. The values
			of environment variables are redacted unless --show-env is given, and credentials are masked in
			arguments, annotations, messages and logs.

			Kubelet logs need the node log query, which most clusters have switched off. Whatever cannot
			be read is named in a warning, and the rest is written.`,
		Example: `
			# Keep the evidence about a namespace, and read it later
			kubectl vk pod dump -n shop --dir out/
			kubectl vk pod why -f out/

			# Only one workload
			kubectl vk pod dump deploy/web --dir out/`,
		ValidArgsFunction: completeTarget(app),
	}
	var opts record.DumpOptions
	scope, output := app.AddScope(cmd), app.AddOutput(cmd)
	cmd.Flags().StringVar(&opts.Dir, "dir", "", "The `directory` to write to (required)")
	_ = cmd.MarkFlagDirname("dir")
	addShowEnv(cmd, &opts.ShowEnv)
	cli.AddTimeout(cmd, 5*time.Minute)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		t, err := parseTarget(scope, args)
		if err != nil {
			return err
		}
		if opts.Dir == "" {
			return cli.Usagef("missing --dir, the directory to write to")
		}
		c, err := app.Client()
		if err != nil {
			return err
		}
		selected, err := selectForDump(ctx, c, t)
		if err != nil {
			return err
		}
		opts.Pods, opts.Unlisted = selected.pods, selected.unlisted
		for _, obj := range selected.objects {
			opts.Objects = append(opts.Objects, obj)
		}
		if len(opts.Pods)+len(opts.Objects) == 0 {
			app.Warnf("no pods found%s", scope.Where())
		}
		result, err := record.Dump(ctx, c, opts)
		if err != nil {
			return err
		}
		report.DumpGaps(app, result)
		err = cli.View[*record.DumpResult]{
			Name: func(r *record.DumpResult) string { return r.Metadata.Name },
			Text: func(w io.Writer, _ []*record.DumpResult) error {
				_, err := fmt.Fprintf(w, "wrote %s to %s\n", contentsOf(result), text.Line(opts.Dir))
				return err
			},
		}.PrintOne(output, result)
		if ctx.Err() != nil {
			return fmt.Errorf("%w: the dump is incomplete", ctx.Err())
		}
		return cmp.Or(err, selected.notFound)
	}
	return app.Document(cmd, cli.Reference{
		Results: cli.Results[record.DumpResult](),
		Needs:   []cli.Permission{{Verbs: "get list", Resources: "pods"}},
		Uses: []cli.Permission{
			{Verbs: "list", Resources: "events"},
			{Verbs: "get", Resources: "pods/log nodes/proxy"},
			{Verbs: "get list", Resources: workloadResources},
			{Verbs: "get list", Resources: "nodes", For: "these, and all else that pod why uses"},
		},
	})
}

func selectForDump(ctx context.Context, c *client.Client, t target) (*selection, error) {
	if len(t.refs) > 0 {
		return selectNamed(ctx, c, t, collect.Options{SkipLogs: true})
	}
	scope, err := collect.ReadScope(ctx, c, t.query)
	return &selection{pods: scope.Pods, objects: scope.Workloads, unlisted: scope.Missing}, err
}

func contentsOf(result *record.DumpResult) string {
	pods, logs := text.Count(result.Pods, "pod"), text.Count(result.Logs, "log")
	if result.Objects == 0 {
		return pods + " and " + logs
	}
	return fmt.Sprintf("%s, %s and %s", pods, text.Count(result.Objects, "other object"), logs)
}

func addShowEnv(cmd *cobra.Command, target *bool) {
	cmd.Flags().BoolVar(target, "show-env", false,
		"Keep the literal values of environment variables, which are otherwise redacted")
}
