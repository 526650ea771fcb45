package pod

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
)

type whyCommand struct {
	*source
	printer            diagnosisPrinter
	all                bool
	logs, previousLogs []string
}

func newWhyCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [POD... | TYPE/NAME]",
		Short: "Name the root cause of a pod's state, with evidence and the next command",
		Long: `
			Name the root cause of a pod's state, with the evidence and the next command to type.

			TYPE/NAME explains a Deployment, StatefulSet, DaemonSet, ReplicaSet, Job or Koordinator
			reservation, also when it has no pods. Without names it shows the pods in scope that are
			not well, grouped by cause and owner.

			With -f it needs no cluster. It reads the output of "kubectl get -o yaml" or "-o json" and
			of "kubectl cluster-info dump", and the dumps and traces of this plugin.

			It exits 0 if all is well, 3 if something is failing, and 5 if a pod is still under way,
			the evidence does not settle it, or no pod matches.`,
		Example: `
			# Explain one pod, or a workload
			kubectl vk pod why web-0
			kubectl vk pod why deploy/web

			# Find everything that is broken
			kubectl vk pod why -A

			# Explain a pod from files that someone sent you
			kubectl vk pod why -f pod.yaml -f events.yaml --previous-log main=crash.log`,
	}
	why := &whyCommand{source: addSource(app, cmd), printer: diagnosisPrinter{app, app.AddOutput(cmd)}}
	cmd.Flags().BoolVar(&why.all, "all", false, "Also show the pods that are well")
	cmd.Flags().StringArrayVar(&why.logs, "log", nil, "With -f, add a container's log, as `CONTAINER=FILE`")
	cmd.Flags().StringArrayVar(&why.previousLogs, "previous-log", nil, "With -f, add the log of its previous run, as `CONTAINER=FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return why.run(cmd.Context(), args) }
	return cmd
}

func (w *whyCommand) run(ctx context.Context, args []string) error {
	t, err := w.target(args)
	switch {
	case err != nil:
		return err
	case !w.offline() && len(w.logs)+len(w.previousLogs) > 0:
		return cli.Usagef("--log and --previous-log need -f; a cluster's logs are read anyway")
	case !w.offline() && len(args) == 0:
		return w.survey(ctx, t)
	}
	selected, err := w.read(ctx, t, collect.Options{EveryLog: t.workload == nil})
	if err != nil {
		return err
	}
	if err := cmp.Or(w.addLogs(selected, w.logs, false), w.addLogs(selected, w.previousLogs, true)); err != nil {
		return err
	}
	snapshot := selected.snapshot
	if w.offline() && w.at.IsZero() && w.printer.output.Human() && !snapshot.Time.IsZero() {
		w.app.Infof("As of %s, the newest time in the input (--at changes it):", snapshot.Time.UTC().Format(time.RFC3339))
	}
	if selected.workload != nil {
		// A trace holds a workload's pods but not the workload, and then they speak for it.
		if d, err := lifecycle.DiagnoseWorkload(*selected.workload, snapshot, snapshot.Time); err == nil {
			return cmp.Or(w.printer.workload(d), cli.Exit(report.Code(d.Verdict)))
		}
	}
	var diagnoses []lifecycle.PodDiagnosis
	for _, pod := range selected.pods {
		d := lifecycle.Diagnose(pod, snapshot, snapshot.Time)
		// A pod that was deleted on its way up is no problem any more.
		well := d.Verdict == diagnosis.Healthy || d.Verdict == diagnosis.Waiting && snapshot.Gone(pod)
		if !well || w.all || len(t.names) > 0 || len(selected.pods) == 1 && w.printer.output.Human() && d.Verdict == diagnosis.Healthy {
			diagnoses = append(diagnoses, d)
		}
	}
	if len(t.names) == 0 {
		return w.printScope(&collect.SurveyResult{Total: len(selected.pods), Pods: diagnoses, Missing: snapshot.Missing})
	}
	return cmp.Or(w.printer.pods(t.names, diagnoses), selected.notFound, cli.Exit(worstCode(diagnoses)))
}

func (w *whyCommand) survey(ctx context.Context, t target) error {
	c, err := w.app.Client()
	if err != nil {
		return err
	}
	result, err := collect.Survey(ctx, c, collect.SurveyOptions{Query: t.query, All: w.all})
	if err != nil {
		return err
	}
	return w.printScope(result)
}

func (w *whyCommand) printScope(result *collect.SurveyResult) error {
	if err := w.printer.pods(nil, result.Pods); err != nil {
		return err
	}
	if len(result.Pods) == 0 {
		for _, what := range result.Missing {
			w.app.Warnf("missing %s", what)
		}
	}
	if result.Total == 0 {
		w.app.Infof("No pods found%s.", w.where())
		return cli.Exit(cli.NoVerdict)
	}
	unwell := len(slices.DeleteFunc(slices.Clone(result.Pods), func(d lifecycle.PodDiagnosis) bool { return d.Verdict == diagnosis.Healthy }))
	if w.printer.output.Human() && (result.Total > 1 || len(result.Pods) == 0) {
		if len(result.Pods) > 0 {
			w.app.Infof("")
		}
		w.app.Infof("%d of %s%s not well.", unwell, text.Count(result.Total, "pod"), w.where())
	}
	return cli.Exit(worstCode(result.Pods))
}

func (w *whyCommand) addLogs(selected *selection, flags []string, previous bool) error {
	for _, flag := range flags {
		name, path, ok := strings.Cut(flag, "=")
		if !ok || name == "" || path == "" {
			return cli.Usagef("%q is not CONTAINER=FILE", flag)
		}
		if len(selected.pods) != 1 {
			return cli.Usagef("a log belongs to one pod, and the input has %d: name the pod", len(selected.pods))
		}
		pod := selected.pods[0]
		if !slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool { return c.Name == name }) {
			return fmt.Errorf("pod %q has no container %q", pod.Name, name)
		}
		content, err := readLogEnd(path)
		if err != nil {
			return err
		}
		selected.snapshot.AddLog(lifecycle.Log{Namespace: pod.Namespace, Pod: pod.Name, PodUID: pod.UID, Container: name, Previous: previous, Text: content})
	}
	return nil
}

func readLogEnd(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	tail := text.Tail{Limit: 1 << 20}
	_, err = io.Copy(&tail, document.UTF8(file))
	return tail.String(), err
}
