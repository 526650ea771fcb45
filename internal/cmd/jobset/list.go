package jobset

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func newList(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [NAME...]",
		Aliases: []string{"ls", "get"},
		Short:   "List JobSets with their state, pods and restarts",
		Long: `
			List JobSets. PODS is ready of wanted, and JOBS is succeeded of wanted. Under Kueue,
			REASON is the cause for which a JobSet is held; "why" gives its figures.

			A JobSet in the state Replacing is in the middle of a change of size. If that was
			interrupted, the command that finishes it is shown below the table.`,
		Example: `
			# JobSets in this namespace
			kubectl jobset list

			# In all namespaces, with the size of each replicated job
			kubectl jobset list -A -o wide`,
		ValidArgsFunction: completeNames(app),
	}
	var watch bool
	output, scope := app.AddOutput(cmd), app.AddScope(cmd)
	cli.AddWatch(cmd, &watch)
	cli.AddTimeout(cmd, cli.ReadTimeout)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		named, err := names(args)
		if err != nil {
			return err
		}
		query, err := scope.Query(named)
		if err != nil {
			return err
		}
		c, err := app.Client()
		if err != nil {
			return err
		}
		opts := jobset.ListOptions{Namespace: query.Namespace, LabelSelector: query.LabelSelector, Names: named}
		warnings := &reporter{app: app}
		if watch {
			var stream *cli.Stream[*model.Summary]
			return jobset.Watch(cmd.Context(), c, opts, func(summaries []*model.Summary) error {
				if stream == nil {
					stream = listView(scope, summaries).Stream(output, func(s *model.Summary) client.Ref { return s.Metadata })
				}
				defer warnOfGaps(warnings, summaries)
				return stream.Update(summaries)
			})
		}
		summaries, err := jobset.List(cmd.Context(), c, opts)
		if err != nil {
			return err
		}
		defer warnOfGaps(warnings, summaries)
		return listView(scope, summaries).Print(output, named, summaries)
	}
	return app.Document(cmd, cli.Reference{
		Results: cli.Results[model.Summary](),
		Needs:   []cli.Permission{{Verbs: "list", Resources: jobSets}},
		Uses: []cli.Permission{
			{Verbs: "list", Resources: "jobs.batch pods configmaps workloads.kueue.x-k8s.io"},
			{Verbs: "watch", Resources: "jobsets.jobset.x-k8s.io jobs.batch pods configmaps workloads.kueue.x-k8s.io", For: "-w"},
		},
	})
}

// warnOfGaps warns of unfinished changes and missing evidence.
func warnOfGaps(w *reporter, summaries []*model.Summary) {
	for _, s := range summaries {
		if u := s.Unfinished; u != nil {
			w.warn(fmt.Sprintf("%s: %s is unfinished; if it was interrupted, finish it with: %s",
				objectName(s.Metadata), u.Change, w.app.Retarget(u.Command)))
		}
		w.missing(s.Missing)
	}
}

// listView shows the queues if any of the JobSets has one.
func listView(scope *cli.Scope, summaries []*model.Summary) cli.View[*model.Summary] {
	type summary = *model.Summary
	noQueues := !slices.ContainsFunc(summaries, func(s summary) bool { return s.Queue != "" || s.Reason != "" })
	counted := func(s summary, done, wanted int64) string {
		if s.Missing.Forbids("jobs") {
			return fmt.Sprintf("?/%d", wanted)
		}
		return fmt.Sprintf("%d/%d", done, wanted)
	}
	return cli.View[summary]{
		Name:  func(s summary) string { return objectName(s.Metadata) },
		Empty: "No JobSets found" + scope.Where() + ".",
		Columns: []cli.Column[summary]{
			{Header: "NAMESPACE", Hidden: !scope.AllNamespaces, Value: func(s summary) string { return s.Metadata.Namespace }},
			{Header: "NAME", Value: func(s summary) string { return s.Metadata.Name }},
			{
				Header: "STATE", Value: func(s summary) string { return string(s.State) },
				Outcome: func(s summary) cli.Code { return stateCode(s.State) },
			},
			{Header: "PODS", Value: func(s summary) string { return counted(s, s.Pods.Ready, s.Pods.Wanted) }},
			{Header: "JOBS", Value: func(s summary) string { return counted(s, s.Jobs.Succeeded, s.Jobs.Wanted) }},
			{Header: "RESTARTS", Value: func(s summary) string { return fmt.Sprint(s.Restarts) }},
			{Header: "AGE", Clock: true, Value: func(s summary) string { return cli.Age(time.Now(), s.CreatedAt) }},
			{Header: "REPLICATED-JOBS", Wide: true, Value: sizes},
			{Header: "QUEUE", Wide: noQueues, Value: func(s summary) string { return s.Queue }},
			{
				Header: "REASON", Hidden: noQueues, Value: func(s summary) string { return string(s.Reason) },
				Outcome: func(s summary) cli.Code { return report.Code(s.Reason.Verdict()) },
			},
		},
	}
}

func sizes(s *model.Summary) string {
	parts := make([]string, len(s.ReplicatedJobs))
	for i, rjob := range s.ReplicatedJobs {
		parts[i] = fmt.Sprintf("%s=%dx%d", rjob.Name, rjob.Size.Replicas, rjob.Size.Pods)
	}
	return strings.Join(parts, ",")
}

// stateCode chooses the colour of a state.
func stateCode(state model.State) cli.Code {
	switch state {
	case model.StateRunning, model.StateCompleted:
		return cli.OK
	case model.StateFailed:
		return cli.Unhealthy
	default:
		return cli.NoVerdict
	}
}
