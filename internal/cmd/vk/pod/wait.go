package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/grace"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/wait"
)

// explainLimit bounds the reading of evidence after a wait has failed or timed out.
const explainLimit = 6 * time.Second

type waitCommand struct {
	app       *cli.App
	least     int32
	scope     *cli.Scope
	manifests *manifests
	printer   diagnosisPrinter
	opts      wait.Options
	failFast  bool
	dump      string
}

func newWaitCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait [POD... | TYPE/NAME... | TYPE NAME...]",
		Short: "Wait until pods or other objects are ready, done or gone, and say why not",
		Long: `
			Wait until pods or other objects are ready, have succeeded or are gone.

			Ready means what the type promises: a rollout is complete, a Job has completed, a ConfigMap
			exists. Without names it waits for the pods in scope and for all that their workloads want.
			Nothing need exist yet, but there must be something in the end.

			It waits through what usually mends itself, such as a first crash, a registry that is down or
			a pod that does not fit yet. It stops at once, with exit code 3, on what does not, such as an
			image that does not exist or a third restart. On a timeout it exits 4. Either way it says why.`,
		Example: `
			# Wait for all that a manifest made
			kubectl vk pod wait --manifest release.yaml

			# Wait for two ready pods of a controller, and keep the evidence if that fails
			kubectl vk pod wait -n system -l app=manager --min 2 --timeout 2m --dump out/

			# Wait for a rollout whose pods stay up, and never restart
			kubectl vk pod wait deploy/web --stable-for 10s --no-restarts

			# Wait for a Job to complete, or for a pod to go
			kubectl vk pod wait job/migrate
			kubectl vk pod wait web-0 --for deleted`,
		ValidArgsFunction: completeTarget(app),
	}
	w := &waitCommand{app: app, scope: app.AddScope(cmd), printer: diagnosisPrinter{app, app.AddOutput(cmd)}}
	w.manifests = addManifests(app, cmd, w.scope)
	cmd.Flags().StringVar((*string)(&w.opts.For), "for", string(wait.Ready), "What to wait for: ready, succeeded or deleted")
	cli.CompleteValues(cmd, "for", "ready", "succeeded", "deleted")
	cmd.Flags().Int32Var(&w.least, "min", 0,
		"Be content with this many pods of the current revision (default: all, and at least one)")
	cmd.Flags().BoolVar(&w.failFast, "fail-fast", true, "Stop at once on a cause that waiting cannot mend")
	cmd.Flags().BoolVar(&w.opts.NoRestarts, "no-restarts", false, "Exit 3 if a container has restarted")
	cli.AddStableFor(cmd, &w.opts.Stable)
	cli.AddDump(cmd, &w.dump)
	cli.AddTimeout(cmd, 5*time.Minute)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return w.run(cmd.Context(), args) }
	return app.Document(cmd, cli.Reference{
		Results: diagnosisResults,
		Needs: []cli.Permission{
			{Verbs: "list watch", Resources: "pods", For: "And on each type that is named"},
			{Verbs: "list watch", Resources: "jobs.batch", For: "`--for succeeded` on the pods of Jobs, without `--min`"},
		},
		Uses: append([]cli.Permission{
			{Verbs: "list watch", Resources: workloadResources, For: "Pods that a workload wants and does not have yet"},
			{Verbs: "list watch", Resources: "events"},
			{Verbs: "get", Resources: "namespaces", For: "`--for deleted` in a namespace that does not exist"},
		}, evidencePermissions...),
	})
}

// prepare reports wrong usage before it needs the cluster, where it can.
func (w *waitCommand) prepare(ctx context.Context, args []string) (*client.Client, error) {
	w.opts.Min = int(w.least)
	t, err := parseTarget(w.scope, args)
	if err != nil {
		return nil, err
	}
	if err := w.manifests.addTo(&t); err != nil {
		return nil, err
	}
	w.opts.Query, w.opts.KeepWaiting = t.query, !w.failFast
	for _, ref := range t.refs {
		if common, ok := ref.common(); ok && !t.typeFirst {
			w.opts.Targets = append(w.opts.Targets, apitype.Target{Type: common, Name: ref.name})
		}
	}
	if err := w.opts.Validate(); err != nil {
		return nil, cli.Usagef("%w", err)
	}
	c, err := w.app.Client()
	if err != nil {
		return nil, err
	}
	if w.opts.For == wait.Deleted {
		t.onUnserved = func(ref reference) { w.app.Warnf("%s counts as deleted: the cluster no longer has its type", ref) }
	}
	w.opts.Targets, err = t.resolve(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := w.opts.Validate(); err != nil {
		return nil, cli.Usagef("%w", err)
	}
	return c, nil
}

func (w *waitCommand) run(ctx context.Context, args []string) error {
	c, err := w.prepare(ctx, args)
	var result *wait.Result
	if err == nil {
		progress := w.app.Progress()
		w.opts.OnProgress = func(p wait.Progress) { progress.Update(p.Done, p.Total, p.State) }
		result, err = wait.Until(ctx, c, w.opts)
		progress.Done()
	}
	switch {
	case err == nil && result.Met:
		return w.printSuccess(result)
	case err == nil:
		err = cli.Exitf(cli.Unhealthy, "%s", result.Reason)
	case result == nil && cli.IsTimeout(ctx):
		return cmp.Or(w.printer.print(folded, "", nil), err)
	case result == nil:
		return err
	case errors.Is(err, context.Canceled):
		return cli.Unfinished(err, "nothing was changed; "+result.Reason, w.whyCommand(args))
	case !cli.IsTimeout(ctx):
		return err
	default:
		err = fmt.Errorf("%w: %s", err, result.Reason)
	}
	explainCtx, cancel := grace.Period(ctx, explainLimit)
	defer cancel()
	printErr := w.printer.print(w.shape(result), "", result.Explain(explainCtx, c))
	dump := record.DumpOptions{Dir: w.dump, Pods: result.Pods, Recording: result.Evidence}
	for _, obj := range result.Objects {
		dump.Objects = append(dump.Objects, obj)
	}
	report.Dump(ctx, w.app, dump)
	return cmp.Or(printErr, err)
}

func (w *waitCommand) shape(result *wait.Result) shape {
	switch targets := w.opts.Targets; {
	case len(targets) == 0:
		return folded
	case len(targets) > 1 || w.manifests.given():
		return listed
	case w.opts.For == wait.Deleted && targets[0].Type.Kind != evidence.PodKind && len(result.Blocking) > 0:
		return folded // the pods that are left
	}
	return single
}

func (w *waitCommand) whyCommand(args []string) diagnosis.Command {
	words := append([]string{"vk", "pod", "why"}, args...)
	if slices.Contains(w.manifests.opts.Paths, "-") {
		return diagnosis.Command{} // what was on standard input cannot be named again
	}
	for _, path := range w.manifests.opts.Paths {
		words = append(words, "--manifest", path)
	}
	if w.manifests.opts.Recursive {
		words = append(words, "-R")
	}
	if w.scope.Selector != "" {
		words = append(words, "-l", w.scope.Selector)
	}
	switch {
	case w.scope.AllNamespaces:
		return diagnosis.Kubectl("", append(words, "-A")...)
	case w.manifests.given() && !w.app.NamespaceChosen():
		return diagnosis.Kubectl("", words...)
	}
	return diagnosis.Kubectl(w.app.Namespace(), words...)
}

func (w *waitCommand) printSuccess(result *wait.Result) error {
	if w.opts.For == wait.Deleted {
		w.warnOfNeverSeen(result)
	}
	for _, gap := range result.Evidence.Missing {
		if gap.What != "events" {
			w.app.Warnf("could not check %s", gap)
		}
	}
	view := diagnosisView(cli.EachLine(func(d lifecycle.Diagnosis) []string {
		if state := result.StateOf(d.Key()); state != "" {
			return []string{fmt.Sprintf("%s: %s", d.Key(), state)}
		}
		return []string{fmt.Sprintf("%s %s", d.Key(), w.opts.For)}
	}))
	return w.shape(result).print(view, w.printer.output, result.Diagnoses())
}

// warnOfNeverSeen speaks up because a misspelt name is as gone as a deleted one.
func (w *waitCommand) warnOfNeverSeen(result *wait.Result) {
	var names []string
	for _, key := range result.NeverSeen() {
		names = append(names, key.String())
	}
	const advice = "unless it was gone before the wait began, check the spelling and the namespace"
	if len(names) > 0 {
		w.app.Warnf("never saw %s; %s", text.Few(names), advice)
	} else if result.SawNothing() {
		w.app.Warnf("never saw a pod%s; %s", w.scope.Where(), advice)
	}
}
