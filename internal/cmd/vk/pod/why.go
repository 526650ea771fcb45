package pod

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

type whyCommand struct {
	*source
	manifests          *manifests
	printer            diagnosisPrinter
	all                bool
	logs, previousLogs []string
}

// evidencePermissions are what a diagnosis is fuller with.
var evidencePermissions = []cli.Permission{
	{Verbs: "list", Resources: "events"},
	{Verbs: "get", Resources: "pods/log"},
	{Verbs: "get list", Resources: "nodes persistentvolumeclaims volumeattachments.storage.k8s.io leases.coordination.k8s.io"},
	{
		Verbs: "get list", Resources: workloadResources + " controllerrevisions.apps",
		For: "Workloads that lack pods, and what changed in a revision",
	},
	{Verbs: "get list", Resources: "services endpointslices.discovery.k8s.io", For: "Following a cause into a Service"},
	{
		Verbs: "get list", Resources: "workloads.kueue.x-k8s.io localqueues.kueue.x-k8s.io clusterqueues.kueue.x-k8s.io",
		For: "Pods and Jobs that Kueue holds",
	},
	{Verbs: "get list", Resources: "reservations.scheduling.koordinator.sh", For: "Pods that need a Koordinator reservation"},
}

const workloadResources = "deployments.apps statefulsets.apps daemonsets.apps replicasets.apps jobs.batch"

func newWhyCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [POD... | TYPE/NAME... | TYPE NAME...]",
		Short: "Name the root cause of what is not well, with evidence and the next command",
		Long: `
			Name the root cause of the state of a pod or any other object, with the evidence and the next
			command to type.

			TYPE is any type that the cluster serves. Without names it shows the pods and workloads in scope
			that are not well, grouped by cause, and prints nothing if all are.

			With -f it needs no cluster. It reads the output of "kubectl get -o yaml", "kubectl describe pod"
			and "kubectl cluster-info dump", support bundles, and the dumps and traces of this plugin.

			It exits 0 if all is well, 3 if something is failing, and 5 if something is still under way,
			the evidence does not settle it, or nothing matches.`,
		Example: `
			# Explain one pod, or a workload
			kubectl vk pod why web-0
			kubectl vk pod why deploy/web

			# Find everything that is broken
			kubectl vk pod why -A

			# Report on all that a manifest made, for a ticket or a CI summary
			kubectl vk pod why --manifest release.yaml -o markdown

			# Explain a pod from files that someone sent you
			kubectl vk pod why -f pod.yaml -f events.yaml --previous-log main=crash.log`,
	}
	why := &whyCommand{source: addSource(app, cmd), printer: diagnosisPrinter{app, app.AddOutput(cmd, markdownFormat)}}
	why.anyObject = true
	why.manifests = addManifests(app, cmd, why.scope)
	cmd.Flags().BoolVar(&why.all, "all", false, "Also show the pods that are well")
	cmd.Flags().StringArrayVar(&why.logs, "log", nil, "With -f, add a container's log, as `CONTAINER=FILE`")
	cmd.Flags().StringArrayVar(&why.previousLogs, "previous-log", nil,
		"With -f, add the log of its previous run, as `CONTAINER=FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return why.run(cmd.Context(), args) }
	return app.Document(cmd, cli.Reference{
		Results: diagnosisResults,
		Needs:   []cli.Permission{{Verbs: "get list", Resources: "pods", For: "And `get` on each type that is named"}},
		Uses:    evidencePermissions,
	})
}

func (w *whyCommand) run(ctx context.Context, args []string) error {
	t, err := w.target(args)
	switch {
	case err != nil:
		return err
	case !w.offline() && len(w.logs)+len(w.previousLogs) > 0:
		return cli.Usagef("--log and --previous-log need -f; a cluster's logs are read anyway")
	case slices.Contains(w.files, "-") && slices.Contains(w.manifests.opts.Paths, "-"):
		return cli.Usagef("only one of -f and --manifest can read standard input")
	}
	if err := w.manifests.addTo(&t); err != nil {
		return err
	}
	if !w.offline() && len(t.refs) == 0 {
		return w.survey(ctx, t.query)
	}
	selected, err := w.read(ctx, t, collect.Options{EveryLog: true})
	if err != nil {
		return err
	}
	err = cmp.Or(addLogFiles(selected, w.logs, evidence.Current), addLogFiles(selected, w.previousLogs, evidence.Previous))
	if err != nil {
		return err
	}
	asOf := selected.snapshot.Time
	if w.offline() && w.at.IsZero() && w.printer.output.Human() && !asOf.IsZero() {
		w.app.Infof("As of %s, the newest time in the input (--at changes it):", text.Stamp(asOf))
	}
	if len(selected.named) == 0 {
		return w.savedScope(selected)
	}
	return w.printNamed(selected)
}

func (w *whyCommand) printNamed(selected *selection) error {
	var items []lifecycle.Diagnosis
	for _, obj := range selected.named {
		items = append(items, lifecycle.DiagnoseObject(obj, selected.snapshot))
	}
	for _, key := range selected.absent {
		if w.offline() {
			for _, d := range lifecycle.DiagnoseScope(selected.snapshot.PodsOf(key), nil, selected.snapshot).Unwell {
				items = append(items, d)
			}
		} else if len(selected.objects) > 0 || key.Kind != evidence.PodKind {
			items = append(items, lifecycle.Absence(key, lifecycle.NotFound(key)))
		}
	}
	worst, unwell := diagnosis.Healthy, 0
	for _, d := range items {
		worst = worst.Worse(d.Outcome())
		if d.Outcome() != diagnosis.Healthy {
			unwell++
		}
	}
	layout, title := listed, fmt.Sprintf("%d of %s not well", unwell, text.Count(len(items), "object"))
	if len(items) == 1 && selected.notFound == nil && !w.manifests.given() {
		layout, title = single, fmt.Sprintf("%s: %s", items[0].Key(), worst)
	}
	return cmp.Or(w.printer.print(layout, title, items), selected.notFound, exitFor(worst, selected.snapshot))
}

// exitFor does not let input that is incomplete pass for healthy.
func exitFor(verdict diagnosis.Verdict, s *lifecycle.Snapshot) error {
	if partial := s.Origin.Partial; partial != "" && verdict == diagnosis.Healthy {
		return cli.Exitf(cli.NoVerdict, "nothing is wrong in what the input holds, but it is incomplete (%s)", partial)
	}
	return cli.Exit(report.Code(verdict))
}

func (w *whyCommand) survey(ctx context.Context, query client.Query) error {
	c, err := w.app.Client()
	if err != nil {
		return err
	}
	// A survey keeps most of what it decodes, so collecting often would free little.
	debug.SetGCPercent(200)
	scope, err := collect.Survey(ctx, c, collect.SurveyOptions{Query: query, All: w.all})
	if err != nil {
		return err
	}
	return cmp.Or(w.printScope(scope), cli.Exit(report.Code(scope.Verdict())))
}

func (w *whyCommand) savedScope(selected *selection) error {
	scope := lifecycle.DiagnoseScope(selected.pods, selected.objects, selected.snapshot)
	// Someone who hands over one pod wants to hear about it, even if it is well.
	lone := scope.PodCount == 1 && w.printer.output.Human() && len(scope.Well) == 1 && scope.Well[0].Verdict == diagnosis.Healthy
	if !w.all && !lone {
		scope.Well = nil
	}
	if err := cmp.Or(w.printScope(scope), selected.notFound); err != nil {
		return err
	}
	return exitFor(scope.Verdict(), selected.snapshot)
}

func (w *whyCommand) printScope(scope lifecycle.ScopeDiagnosis) error {
	items := scope.Items()
	summary := fmt.Sprintf("%d of %s%s not well", len(scope.Unwell), text.Count(scope.PodCount, "pod"), w.where())
	if len(scope.Workloads) > 0 {
		summary += ", and " + text.Count(len(scope.Workloads), "workload")
	}
	nothing := scope.PodCount == 0 && len(scope.Workloads) == 0
	if nothing {
		summary = "No pods found" + w.where()
	}
	if err := w.printer.print(folded, summary, items); err != nil {
		return err
	}
	if len(items) == 0 {
		for _, what := range scope.Missing {
			w.app.Warnf("missing %s", what)
		}
	}
	if nothing || w.printer.output.Human() && (scope.PodCount > 1 || len(items) != 1) {
		if len(items) > 0 {
			w.app.Infof("")
		}
		w.app.Infof("%s.", summary)
	}
	return nil
}
