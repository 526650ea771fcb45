package jobset

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/logs"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

type submitCommand struct {
	app        *cli.App
	output     *cli.Output
	files      *client.ManifestOptions
	opts       jobset.SubmitOptions
	wait, logs bool
	following  follow.Options
}

func newSubmit(app *cli.App) *cobra.Command {
	s := &submitCommand{app: app}
	cmd := &cobra.Command{
		Use:   "submit -f FILE",
		Short: "Check JobSets and their Job templates, then create them",
		Long: `
			Create the JobSets in a file, once the server has accepted each of them and a Job from
			each of their templates in a dry run. JobSet itself accepts a bad template and then
			creates nothing. It also refuses a JobSet that would never start: one that its Kueue queue
			can never admit, or whose queue, priority class or service account does not exist.

			With --wait or --logs the command goes on as "wait" does, and exits with the result.`,
		Example: `
			# Start a run
			kubectl jobset submit -f examples/jobset/training.yaml

			# Run one to its end, showing its logs
			kubectl jobset submit -f examples/jobset/pipeline.yaml --logs

			# Only check a file
			kubectl jobset submit -f examples/jobset/failing.yaml --dry-run=server`,
		Args: cli.NoArgs,
		RunE: s.run,
	}
	s.files = app.AddFiles(cmd, `File or directory of JobSets; "-" is standard input`)
	return s.addFlags(cmd)
}

// addFlags adds what "submit" and "create" have in common.
func (s *submitCommand) addFlags(cmd *cobra.Command) *cobra.Command {
	s.output = s.app.AddOutput(cmd)
	cmd.Flags().BoolVar(&s.wait, "wait", false, "Wait until the JobSets have finished")
	cmd.Flags().BoolVar(&s.logs, "logs", false, "Wait, and print the logs of all pods meanwhile")
	cli.AddDryRun(cmd, &s.opts.DryRun)
	cmd.Flags().BoolVar(&s.opts.Force, "force", false, "Create a JobSet that would never start as things stand")
	addFailFast(cmd, &s.following)
	cli.AddDump(cmd, &s.following.DumpDir)
	cli.AddTimeout(cmd, 0)
	return s.app.Document(cmd, cli.Reference{
		Results: resultTypes,
		Needs:   []cli.Permission{{Verbs: "create", Resources: jobSets}},
		Uses: append([]cli.Permission{
			{Verbs: "create", Resources: "jobs.batch", For: "trying the Job templates"},
			{Verbs: "get", Resources: "serviceaccounts namespaces priorityclasses.scheduling.k8s.io", For: "seeing that it can start"},
			{Verbs: "create", Resources: "workloads.kueue.x-k8s.io", For: "trying more than 8 replicated jobs with Kueue"},
			{Verbs: "get list watch", Resources: jobSets, For: "--wait and --logs"},
		}, followUses...),
	})
}

func (s *submitCommand) checkFlags(cmd *cobra.Command) error {
	if s.logs && !s.wait && cmd.Flags().Changed("wait") {
		return cli.Usagef("--logs waits for the end, so it does not go with --wait=false")
	}
	return nil
}

func (s *submitCommand) run(cmd *cobra.Command, _ []string) error {
	if err := s.checkFlags(cmd); err != nil {
		return err
	}
	if len(s.files.Paths) == 0 {
		return cli.Usagef("missing -f FILE")
	}
	manifests, err := client.ReadManifests(*s.files)
	if err != nil {
		return err
	}
	return s.submit(cmd.Context(), manifests)
}

func (s *submitCommand) submit(ctx context.Context, manifests []client.Manifest) (err error) {
	waits := (s.wait || s.logs) && s.opts.DryRun == client.DryRunNone
	var namespaces []string
	for _, manifest := range manifests {
		namespace, err := s.app.NamespaceOf(manifest)
		if err != nil {
			return err
		}
		namespaces = append(namespaces, namespace)
	}
	if waits && len(slices.Compact(namespaces)) > 1 {
		return cli.Usagef("JobSets that are waited for together must share a namespace; submit them apart")
	}
	var c *client.Client
	if s.opts.DryRun != client.DryRunClient {
		if c, err = s.app.Client(); err != nil {
			return err
		}
	}

	s.opts.Namespace = s.app.Namespace()
	results, err := jobset.Submit(ctx, c, manifests, s.opts)
	var named []string
	for _, r := range results {
		named = append(named, r.Metadata.Name)
		if waits || err != nil {
			s.app.Infof("%s created", objectName(r.Metadata))
			for _, warning := range r.Warnings {
				s.app.Warnf("%s", warning)
			}
		}
	}
	if err != nil {
		return err
	}
	if !waits {
		created := func(*follow.Result) string { return "created" + cli.DryRunSuffix(s.opts.DryRun) }
		return printResults(s.app, s.output, named, results, created)
	}
	if results, err = s.follow(ctx, c, results); err != nil {
		return err
	}
	return printResults(s.app, s.output, named, results, waitLine)
}

func (s *submitCommand) follow(ctx context.Context, c *client.Client, created []*follow.Result) ([]*follow.Result, error) {
	logCtx, stopLogs := context.WithCancel(ctx)
	defer stopLogs()
	var (
		readers sync.WaitGroup
		refs    []client.Ref
	)
	for _, r := range created {
		refs = append(refs, r.Metadata)
		if s.logs {
			readers.Go(func() { s.printLogs(logCtx, c, r.Metadata, len(created) > 1) })
		}
	}
	results, err := await(ctx, s.app, c, refs, jobset.WaitOptions{Options: s.following})
	// The logs end by themselves once the JobSets have; a node that hangs must not hold up the result.
	patience := 30 * time.Second
	switch {
	case err != nil:
		patience = 0
	case slices.ContainsFunc(results, func(r *follow.Result) bool { return r.Outcome == follow.OutcomeStuck }):
		patience = time.Second
	}
	defer time.AfterFunc(patience, stopLogs).Stop()
	readers.Wait()
	return results, err
}

func (s *submitCommand) printLogs(ctx context.Context, c *client.Client, ref client.Ref, several bool) {
	printer := logPrinter{out: s.app.Out, colors: s.app.Colors(), prefix: true}
	if !s.output.Human() {
		printer.out, printer.colors = s.app.Err, s.app.ErrColors()
	}
	if several {
		printer.jobSet = ref.Name + "-"
	}
	opts := logs.Options{Follow: true, Warn: func(warning string) { s.app.Warnf("%s", warning) }}
	err := logs.Read(ctx, c, model.Target{Namespace: ref.Namespace, Name: ref.Name}, opts, printer.print)
	if err != nil && ctx.Err() == nil {
		s.app.Warnf("the logs of %s have stopped: %s", objectName(ref), cli.Explain(err))
	}
}
