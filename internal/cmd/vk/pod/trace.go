package pod

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
)

// stopLimit bounds the recording of the final state.
const stopLimit = 15 * time.Second

type traceCommand struct {
	app                 *cli.App
	scope               *cli.Scope
	out, dump           string
	noRestarts, showEnv bool
}

func newTraceCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace --out FILE [flags] [-- COMMAND...]",
		Short: "Record pods, workloads, nodes and events while a command runs",
		Long: `
			Record changes of pods, workloads and nodes, events, and the logs of containers that fail, as
			JSON Lines. The trace keeps pods that are gone by the end, and has finer times than a cluster
			does. "why", "timeline" and "latency" read it with -f, even if it was cut short.

			The file is for its owner only, with secrets masked as in a dump. It replaces an earlier
			trace, and no other file.

			COMMAND starts once the recording has, and trace exits with its code. If that is 0, it exits 3
			for a restart under --no-restarts, and 1 if the recording broke off. --dump writes its
			evidence whenever the exit code is not 0.

			Without COMMAND it records until it is interrupted or --timeout runs out.`,
		Example: `
			# Run the tests; fail if any container restarts, and keep the evidence
			kubectl vk pod trace -A --out run.jsonl --no-restarts --dump out/ -- make e2e

			# Then see what failed and what was slow
			kubectl vk pod why -f run.jsonl
			kubectl vk pod latency -f run.jsonl`,
	}
	trace := &traceCommand{app: app, scope: app.AddScope(cmd)}
	cmd.Flags().StringVar(&trace.out, "out", "", "The `file` to write the trace to (required)")
	cmd.Flags().BoolVar(&trace.noRestarts, "no-restarts", false, "Exit 3 if a container restarts during the trace")
	addShowEnv(cmd, &trace.showEnv)
	cli.AddDump(cmd, &trace.dump)
	cmd.Flags().Lookup("dump").Usage = "On any failure, write the evidence to this `directory`"
	cli.AddTimeout(cmd, 0)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return cli.Usagef("unexpected argument %q: put -- before the command, and choose pods with -l", args[0])
		}
		return trace.run(cmd.Context(), args)
	}
	return app.Document(cmd, cli.Reference{
		Needs: []cli.Permission{{Verbs: "list watch", Resources: "pods"}},
		Uses: []cli.Permission{
			{Verbs: "list watch", Resources: "events nodes"},
			{Verbs: "list watch", Resources: workloadResources},
			{Verbs: "list watch", Resources: "jobsets.jobset.x-k8s.io workloads.kueue.x-k8s.io", For: "a JobSet's timeline"},
			{Verbs: "get", Resources: "pods/log"},
		},
	})
}

func (t *traceCommand) run(ctx context.Context, command []string) error {
	query, err := t.scope.Query(nil)
	if err != nil {
		return err
	}
	if t.out == "" || t.out == "-" {
		return cli.Usagef("missing --out, the file to write the trace to")
	}
	if len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			return fmt.Errorf("cannot run the command: %w", err)
		}
	}
	file, err := record.NewTraceFile(t.out)
	if err != nil {
		return err
	}
	c, err := t.app.Client()
	if err != nil {
		return err
	}
	recorder, err := record.StartTrace(ctx, c, record.TraceOptions{Query: query, Out: file, ShowEnv: t.showEnv})
	if err != nil {
		return cmp.Or(err, file.Close())
	}
	t.app.Infof("recording pods%s to %s", t.scope.Where(), t.out)

	var outcome error
	if len(command) > 0 {
		outcome = runChild(ctx, command)
	} else {
		select {
		case <-ctx.Done():
		case <-recorder.Failed():
		}
	}
	ended := ctx.Err()
	stopCtx, cancel := grace.Period(ctx, stopLimit)
	defer cancel()
	summary, err := recorder.Stop(stopCtx)
	err = cmp.Or(err, file.Close())
	t.printSummary(summary)
	if err != nil && (outcome != nil || ended != nil) {
		t.app.Warnf("%v", err)
	}

	var restarted error
	if t.noRestarts && len(summary.Restarts) > 0 {
		restarted = cli.Exitf(cli.Unhealthy, "%s restarted during the trace", text.Count(len(summary.Restarts), "container"))
	}
	switch {
	case ended != nil && len(command) > 0:
		outcome = fmt.Errorf("%w: the command was stopped", ended)
	case ended != nil:
		outcome = cmp.Or(restarted, ended)
	case t.noRestarts && summary.Pods == 0 && cmp.Or(outcome, err) == nil:
		outcome = cli.Exitf(cli.NoVerdict, "no pods%s were seen, so --no-restarts checked nothing", t.scope.Where())
	default:
		outcome = cmp.Or(outcome, err, restarted)
	}
	interrupted := ended != nil && !cli.IsTimeout(ctx)
	if outcome != nil && !interrupted {
		t.writeDump(ctx)
	}
	return outcome
}

func (t *traceCommand) printSummary(summary record.TraceSummary) {
	const shown = 10
	for _, what := range summary.Missing {
		t.app.Warnf("not in the trace: %s", what)
	}
	for i, r := range summary.Restarts {
		if i == shown {
			t.app.Infof("restarted: %d more", len(summary.Restarts)-shown)
			break
		}
		t.app.Infof("restarted: container %s of pod %s, %s (%s)",
			r.Container, r.Pod, text.Count(r.Count, "time"), cmp.Or(r.LastExit, "exit unknown"))
	}
	t.app.Infof("recorded %s, %s and %s; next: %s", text.Count(summary.Pods, "pod"), text.Count(summary.Events, "event"),
		text.Count(summary.Logs, "log"), text.Command("kubectl", "vk", "pod", "why", "-f", t.out))
}

func (t *traceCommand) writeDump(ctx context.Context) {
	if t.dump == "" {
		return
	}
	recording, err := files.Load(files.Options{Paths: []string{t.out}})
	if err != nil {
		t.app.Warnf("no dump was written: %v", err)
		return
	}
	opts := record.DumpOptions{Dir: t.dump, Pods: recording.Pods(), Recording: recording, ShowEnv: t.showEnv}
	for _, obj := range recording.Objects() {
		if recording.Origin.Covers(evidence.KeyOf(obj)) {
			opts.Objects = append(opts.Objects, obj)
		}
	}
	report.Dump(ctx, t.app, opts)
}
