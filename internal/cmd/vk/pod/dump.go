package pod

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
)

func newDumpCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dump [POD... | TYPE/NAME] --dir DIR",
		Short: "Write pods with their owners, nodes, events and logs to a directory",
		Long: `
			Write pods with their owners, nodes, events, current and previous container logs and kubelet
			logs to a directory, which "why", "timeline" and "latency" read with -f.

			A dump never holds Secrets, and the literal values of environment variables are redacted
			unless --show-env is given. Logs and command lines are written as they are.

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
		selected, err := selectLive(ctx, c, t, collect.Options{SkipLogs: true})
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
				_, err := fmt.Fprintf(w, "wrote %s and %s to %s\n", text.Count(result.Pods, "pod"), text.Count(result.Logs, "log"), text.Line(opts.Dir))
				return err
			},
		}.PrintOne(output, result)
		if ctx.Err() != nil {
			return fmt.Errorf("%w: the dump is incomplete", ctx.Err())
		}
		return cmp.Or(err, selected.notFound)
	}
	return cmd
}

func addShowEnv(cmd *cobra.Command, target *bool) {
	cmd.Flags().BoolVar(target, "show-env", false, "Keep the literal values of environment variables, which are otherwise redacted")
}
