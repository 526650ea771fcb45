package jobset

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Without -o wide, a large JobSet shows this many of the Jobs and pods in one state, and this
// many events.
const (
	alikeShown  = 5
	eventsShown = 10
)

func newDescribe(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "describe NAME",
		Short: "Show a JobSet as a tree of replicated jobs, Jobs and pods",
		Long: `
			Show the state, policies and recent events of a JobSet, and the tree of its replicated
			jobs, Jobs and pods. Long runs of Jobs and pods in one state are folded; -o wide shows
			them all, with their nodes.`,
		Example: `
			# See where each pod is
			kubectl jobset describe training -o wide`,
		Args:              oneName,
		ValidArgsFunction: cli.FirstArg(completeNames(app)),
	}
	output := app.AddOutput(cmd)
	cli.AddTimeout(cmd, cli.ReadTimeout)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, target, err := connect(app, args)
		if err != nil {
			return err
		}
		d, err := jobset.Describe(cmd.Context(), c, target)
		if err != nil {
			return err
		}
		defer (&reporter{app: app}).missing(d.Missing)
		return printOne(output, d.Metadata, d, func(w io.Writer) error { return writeDescription(w, app, output, d, time.Now()) })
	}
	return app.Document(cmd, cli.Reference{
		Results: cli.Results[jobset.Description](),
		Needs:   []cli.Permission{{Verbs: "get", Resources: jobSets}},
		Uses:    inspectUses,
	})
}

func writeDescription(w io.Writer, app *cli.App, output *cli.Output, d *jobset.Description, now time.Time) error {
	var head strings.Builder
	field := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&head, "%-14s%s\n", label+":", text.Line(value))
		}
	}
	field("Name", d.Metadata.Name)
	field("Namespace", d.Metadata.Namespace)
	field("State", string(d.State))
	field("Created", cli.Age(now, d.CreatedAt)+" ago")
	if !d.FinishedAt.IsZero() {
		field("Finished", cli.Age(now, d.FinishedAt)+" ago")
	}
	field("Pods", fmt.Sprintf("%d/%d ready, %d succeeded", d.Pods.Ready, d.Pods.Wanted, d.Pods.Succeeded))
	field("Restarts", fmt.Sprintf("%d (%d of maxRestarts %d used)", d.Restarts, d.CountedRestarts, d.MaxRestarts))
	field("Completes on", "the success of "+d.SuccessPolicy)
	field("Coordinator", d.Coordinator)
	field("Queue", d.Queue)
	field("Held because", d.Message)
	field("Evictions", d.Evictions)
	if u := d.Unfinished; u != nil {
		field("Unfinished", u.Change)
		field("To finish", app.Retarget(u.Command))
	}
	if _, err := fmt.Fprintln(w, head.String()); err != nil {
		return err
	}
	err := cli.WriteTable(w, output, []cli.Column[treeRow]{
		{Header: "NAME", Value: func(r treeRow) string { return r.name }},
		{Header: "STATE", Value: func(r treeRow) string { return blank(r.state) }},
		{Header: "READY", Value: func(r treeRow) string { return blank(r.ready) }},
		{Header: "AGE", Value: func(r treeRow) string { return blank(r.age) }},
		{Header: "NODE", Wide: true, Value: func(r treeRow) string { return blank(r.node) }},
	}, tree(d, output.Wide(), now))
	if err != nil || len(d.Events) == 0 {
		return err
	}

	events := d.Events
	if !output.Wide() {
		events = shortened(events)
	}
	if _, err := fmt.Fprintln(w); err != nil {
		return err
	}
	return cli.WriteTable(w, output, []cli.Column[jobset.Event]{
		{Header: "AGE", Value: func(e jobset.Event) string { return cli.Age(now, e.Time) }},
		{Header: "EVENT", MaxWidth: 24, Value: func(e jobset.Event) string { return e.Reason }},
		{Header: "OBJECT", Wide: true, Value: func(e jobset.Event) string { return e.Object }},
		{Header: "MESSAGE", MaxWidth: max(app.Width()-36, 30), Value: func(e jobset.Event) string { return e.Message }},
	}, events)
}

// shortened keeps the last events. It puts a failed Job first, since the controller names it last
// and a narrow table cuts that.
func shortened(events []jobset.Event) (short []jobset.Event) {
	for _, e := range events[max(len(events)-eventsShown, 0):] {
		if job := history.BlamedJob(e.Message); job != "" {
			what, _, _ := strings.Cut(e.Message, " (first failed job")
			e.Reason, e.Message = strings.TrimSuffix(e.Reason, "FailurePolicyAction"), "Job "+job+" failed: "+what
		}
		short = append(short, e)
	}
	return short
}

// blank keeps a cell that does not apply from reading <none>.
func blank(cell string) string { return cmp.Or(cell, " ") }

type treeRow struct{ name, state, ready, age, node string }

func tree(d *jobset.Description, all bool, now time.Time) (rows []treeRow) {
	drawPod := func(pod model.PodSummary) []treeRow {
		ready := "no"
		if pod.Ready {
			ready = "yes"
		}
		return []treeRow{{name: pod.Name, state: podState(pod), ready: ready, age: cli.Age(now, pod.CreatedAt), node: pod.Node}}
	}
	drawJob := func(job model.JobSummary) []treeRow {
		ready := fmt.Sprintf("%d/%d", job.Counts.Ready, job.Counts.Wanted)
		own := treeRow{name: job.Name, state: string(job.State), ready: ready, age: cli.Age(now, job.CreatedAt)}
		return append([]treeRow{own}, branch(job.Pods, all, podKind, drawPod)...)
	}
	for _, rjob := range d.ReplicatedJobs {
		row := treeRow{name: fmt.Sprintf("%s (%s)", rjob.Name, rjob.Size)}
		if rjob.WaitingFor != "" {
			row.state = "waits for " + rjob.WaitingFor
		}
		rows = append(rows, row)
		rows = append(rows, branch(rjob.Jobs, all, jobKind, drawJob)...)
	}
	return rows
}

// jobKind keeps a running Job that lacks pods from being folded in with those that are well.
func jobKind(job model.JobSummary) string {
	if job.State == model.StateRunning && job.Counts.Ready+job.Counts.Succeeded < job.Counts.Wanted {
		return "Running, not ready"
	}
	return string(job.State)
}

func podKind(pod model.PodSummary) string {
	if pod.Status == "Running" && !pod.Ready {
		return "Running, not ready"
	}
	return podState(pod)
}

func podState(pod model.PodSummary) string {
	if pod.Restarts > 0 {
		return fmt.Sprintf("%s (%s)", pod.Status, text.Count(pod.Restarts, "restart"))
	}
	return pod.Status
}

// branch draws children beneath a parent. Unless all are wanted, it draws the first few of each
// kind and counts the rest.
func branch[T any](children []T, all bool, kind func(T) string, draw func(T) []treeRow) (rows []treeRow) {
	var (
		subtrees [][]treeRow
		folded   []string
	)
	seen := map[string]int{}
	for _, child := range children {
		seen[kind(child)]++
		switch {
		case all || seen[kind(child)] <= alikeShown:
			subtrees = append(subtrees, draw(child))
		case seen[kind(child)] == alikeShown+1:
			folded = append(folded, kind(child))
		}
	}
	for _, state := range folded {
		subtrees = append(subtrees, []treeRow{{name: fmt.Sprintf("%d more", seen[state]-alikeShown), state: state}})
	}
	for i, subtree := range subtrees {
		first, rest := "├─ ", "│  "
		if i == len(subtrees)-1 {
			first, rest = "└─ ", "   "
		}
		for _, row := range subtree {
			row.name, first = first+row.name, rest
			rows = append(rows, row)
		}
	}
	return rows
}
