package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/wait"
)

// explainLimit bounds the reading of evidence after a wait has failed or timed out.
const explainLimit = 6 * time.Second

type waitCommand struct {
	app      *cli.App
	scope    *cli.Scope
	printer  diagnosisPrinter
	opts     wait.Options
	failFast bool
	dump     string
}

func newWaitCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait [POD... | TYPE/NAME]",
		Short: "Wait until pods are ready, have succeeded or are gone, and say why not",
		Long: `
			Wait until pods are ready, have succeeded or are gone.

			The pods need not exist yet, and may be replaced meanwhile. All of them must get there, and
			there must be at least one; with --min, that many are enough. A workload is ready when its
			rollout is complete.

			It waits through what usually mends itself, such as a first crash, a registry that is down or
			a pod that does not fit yet. It stops at once, with exit code 3, on what does not, such as an
			image that does not exist or a third restart. On a timeout it exits 4. Either way it says why
			each pod is not there.`,
		Example: `
			# Wait for two ready pods of a controller, and keep the evidence if that fails
			kubectl vk pod wait -n system -l app=manager --min 2 --timeout 2m --dump out/

			# Wait for a rollout in which no container restarts
			kubectl vk pod wait deploy/web --no-restarts

			# Wait for a Job to succeed, or for a pod to go
			kubectl vk pod wait job/migrate --for succeeded
			kubectl vk pod wait web-0 --for deleted`,
		ValidArgsFunction: completeTarget(app),
	}
	w := &waitCommand{app: app, scope: app.AddScope(cmd), printer: diagnosisPrinter{app, app.AddOutput(cmd)}}
	cmd.Flags().StringVar((*string)(&w.opts.For), "for", string(wait.Ready), "What to wait for: ready, succeeded or deleted")
	cli.CompleteValues(cmd, "for", "ready", "succeeded", "deleted")
	cmd.Flags().IntVar(&w.opts.Min, "min", 0, "Be content with this many pods (default: all, and at least one)")
	cmd.Flags().BoolVar(&w.failFast, "fail-fast", true, "Stop at once on a cause that waiting cannot mend")
	cmd.Flags().BoolVar(&w.opts.NoRestarts, "no-restarts", false, "Exit 3 if a container has restarted")
	cli.AddDump(cmd, &w.dump)
	cli.AddTimeout(cmd, 5*time.Minute)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return w.run(cmd.Context(), args) }
	return cmd
}

func (w *waitCommand) run(ctx context.Context, args []string) error {
	t, err := parseTarget(w.scope, args)
	if err != nil {
		return err
	}
	w.opts.Query, w.opts.Names, w.opts.Workload, w.opts.KeepWaiting = t.query, t.names, t.workload, !w.failFast
	if err := w.opts.Validate(); err != nil {
		return cli.Usagef("%w", err)
	}
	c, err := w.app.Client()
	if err != nil {
		return err
	}
	progress := w.app.Progress()
	w.opts.OnProgress = func(p wait.Progress) { progress.Update(p.Done, p.Total, p.State) }
	result, err := wait.Until(ctx, c, w.opts)
	progress.Done()
	switch {
	case err == nil && result.Met:
		return w.printSuccess(result)
	case err == nil:
		err = cli.Exitf(cli.Unhealthy, "%s", result.Reason)
	case result == nil && cli.IsTimeout(ctx):
		return cmp.Or(w.printer.pods(nil, nil), err)
	case result == nil:
		return err
	case errors.Is(err, context.Canceled):
		return cli.Unfinished(err, "nothing was changed; "+result.Reason, diagnosis.Kubectl("", w.whyCommand(args)...))
	case !cli.IsTimeout(ctx):
		return err
	default:
		err = fmt.Errorf("%w: %s", err, result.Reason)
	}
	printErr := w.printFailure(ctx, c, result)
	dump := record.DumpOptions{Dir: w.dump, Pods: result.Pods, Recording: result.Evidence}
	if result.Workload != nil {
		dump.Objects = append(dump.Objects, result.Workload)
	}
	report.Dump(ctx, w.app, dump)
	return cmp.Or(printErr, err)
}

func (w *waitCommand) whyCommand(args []string) []string {
	words := append([]string{"vk", "pod", "why"}, args...)
	if w.scope.Selector != "" {
		words = append(words, "-l", w.scope.Selector)
	}
	if w.scope.AllNamespaces {
		return append(words, "-A")
	}
	return append(words, "-n", w.app.Namespace())
}

func (w *waitCommand) printSuccess(result *wait.Result) error {
	snapshot := result.Evidence
	if workload := w.opts.Workload; workload != nil {
		if w.printer.output.Human() {
			_, err := fmt.Fprintln(w.app.Out, text.Line(workload.String()+": "+result.Reason))
			return err
		}
		d, err := lifecycle.DiagnoseWorkload(*workload, snapshot, snapshot.Time)
		if err != nil {
			d = w.absentWorkload()
		}
		return w.printer.workload(d)
	}
	blocking := map[*corev1.Pod]bool{}
	for _, pod := range result.Blocking {
		blocking[pod] = true
	}
	var there []lifecycle.PodDiagnosis
	for _, pod := range result.Pods {
		if !blocking[pod] {
			there = append(there, lifecycle.Diagnose(pod, snapshot, snapshot.Time))
		}
	}
	if w.opts.For == wait.Deleted {
		there = w.absentPods(result)
	}
	return cli.View[lifecycle.PodDiagnosis]{
		Name: func(d lifecycle.PodDiagnosis) string { return "pod/" + d.Metadata.Name },
		Text: func(out io.Writer, items []lifecycle.PodDiagnosis) (err error) {
			for _, d := range items {
				_, err = fmt.Fprintf(out, "pod/%s %s\n", text.Line(d.Metadata.Name), w.opts.For)
			}
			return err
		},
	}.Print(w.printer.output, w.opts.Names, there)
}

// printFailure falls back on what the wait saw if the cluster no longer answers.
func (w *waitCommand) printFailure(ctx context.Context, c *client.Client, result *wait.Result) error {
	ctx, cancel := grace.Period(ctx, explainLimit)
	defer cancel()
	seen := result.Evidence
	if workload := w.opts.Workload; workload != nil && w.opts.For != wait.Deleted {
		if result.Workload == nil {
			return w.printer.workload(w.absentWorkload())
		}
		if fresh, err := collect.Object(ctx, c, *workload, collect.Options{}); err == nil {
			seen = fresh
		}
		d, err := lifecycle.DiagnoseWorkload(*workload, seen, seen.Time)
		return cmp.Or(err, w.printer.workload(d))
	}
	diagnoses, err := collect.Explain(ctx, c, result.Blocking, collect.Options{EveryLog: len(w.opts.Names) > 0})
	if err != nil {
		for _, pod := range result.Blocking {
			diagnoses = append(diagnoses, lifecycle.Diagnose(pod, seen, seen.Time))
		}
	}
	if w.opts.For != wait.Deleted {
		diagnoses = append(diagnoses, w.absentPods(result)...)
	}
	return w.printer.pods(w.opts.Names, diagnoses)
}

func (w *waitCommand) absence(resource string) diagnosis.Finding {
	if w.opts.For == wait.Deleted {
		return diagnosis.Finding{Cause: diagnosis.CauseDeleted, Summary: "it is gone"}
	}
	return diagnosis.Finding{Cause: diagnosis.CausePodNotFound, Summary: "it does not exist; check the name, the namespace and the context",
		Next: []diagnosis.Command{diagnosis.Kubectl(w.opts.Query.Namespace, "get", resource)}}
}

func (w *waitCommand) absentPods(result *wait.Result) (out []lifecycle.PodDiagnosis) {
	f := w.absence("pods")
	for _, name := range result.Absent {
		out = append(out, lifecycle.PodDiagnosis{
			TypeMeta: client.TypeMeta("PodDiagnosis"), Metadata: client.Ref{Namespace: w.opts.Query.Namespace, Name: name},
			Verdict: f.Cause.Verdict(), Findings: []diagnosis.Finding{f},
		})
	}
	return out
}

func (w *waitCommand) absentWorkload() lifecycle.WorkloadDiagnosis {
	workload := w.opts.Workload
	kind, _ := apitype.CommonKind(workload.Kind)
	f := w.absence(kind.Resource.Resource)
	return lifecycle.WorkloadDiagnosis{
		TypeMeta: client.TypeMeta("WorkloadDiagnosis"), Metadata: client.Ref{Namespace: workload.Namespace, Name: workload.Name},
		WorkloadKind: workload.Kind.Kind, WorkloadGroup: workload.Kind.Group, Verdict: f.Cause.Verdict(), Findings: []diagnosis.Finding{f}, Pods: []lifecycle.PodDiagnosis{},
	}
}
