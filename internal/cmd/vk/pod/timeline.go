package pod

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

func newTimelineCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "timeline [POD... | TYPE/NAME...]",
		Short: "Show where a pod's time went, stage by stage",
		Long: `
			Show a pod's stages as bars: gates, scheduling, sandbox and volumes, each pull, each init
			container, start and readiness; then, on a scale of their own, runs, restarts, resize and
			termination. Without names it shows all pods in scope.

			Most stamps are whole seconds, so "2s" may be off by up to one. A figure with a fraction comes
			from finer stamps; a trace (-f) has more of those. A stage whose evidence is gone is unknown.

			-o html writes one self-contained page that compares many pods.`,
		Example: `
			# One pod
			kubectl vk pod timeline web-0

			# All pods of a recorded run, as a page
			kubectl vk pod timeline -f run.jsonl -o html > run.html`,
	}
	source, output := addSource(app, cmd), app.AddOutput(cmd, "html")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := source.target(args)
		if err != nil {
			return err
		}
		selected, err := source.read(cmd.Context(), t, collect.Options{SkipLogs: true})
		if err != nil {
			return err
		}
		timelines := make([]timeline.PodTimeline, len(selected.pods))
		for i, pod := range selected.pods {
			timelines[i] = lifecycle.BuildTimeline(pod, selected.snapshot, selected.snapshot.Time)
		}
		if output.Format() == "html" {
			return cmp.Or(writeTimelinePage(app.Out, timelines, selected.snapshot), selected.notFound)
		}
		return cmp.Or(cli.View[timeline.PodTimeline]{
			Name:  func(t timeline.PodTimeline) string { return "pod/" + t.Metadata.Name },
			Empty: "No pods found" + source.where() + ".",
			Text:  separated(func(w io.Writer, t timeline.PodTimeline) error { return writeTimeline(w, app, output, t) }),
		}.Print(output, t.names, timelines), selected.notFound)
	}
	return app.Document(cmd, timingReference[timeline.PodTimeline]())
}

// timingReference is that of a command which reads pods and their events, and no logs.
func timingReference[Result any]() cli.Reference {
	return cli.Reference{
		Results: cli.Results[Result](),
		Needs:   []cli.Permission{{Verbs: "get list", Resources: "pods"}},
		Uses: []cli.Permission{
			{Verbs: "list", Resources: "events"},
			{Verbs: "get list", Resources: "nodes"},
			{Verbs: "get list", Resources: workloadResources, For: "TYPE/NAME"},
		},
	}
}

const barWidth = 24

type timelineRow struct {
	timeline.Stage
	bar string
}

func writeTimeline(w io.Writer, app *cli.App, output *cli.Output, t timeline.PodTimeline) error {
	details := []string{"namespace " + t.Metadata.Namespace}
	if t.Verdict != diagnosis.Healthy {
		details = append(details, string(t.Cause))
	}
	if t.Reservation != "" {
		details = append(details, "reservation "+t.Reservation)
	}
	startup, later := splitStages(t)
	rows := drawBars(append(startup, t.ToReady))
	if len(later) > 0 {
		rows = append(append(rows, timelineRow{}), drawBars(later)...)
	}
	// A blank cell would print as <none>.
	cell := func(value func(timelineRow) string) func(timelineRow) string {
		return func(r timelineRow) string {
			if r.Name == "" {
				return " "
			}
			return cmp.Or(value(r), " ")
		}
	}
	return cmp.Or(
		report.Heading(w, "pod/"+t.Metadata.Name, t.Verdict, details, report.For(app)),
		cli.WriteTable(w, output, []cli.Column[timelineRow]{
			{Header: "STAGE", MaxWidth: 22, Value: cell(func(r timelineRow) string { return stageLabel(r.Stage) })},
			{Header: "BEGAN", Wide: true, Value: cell(func(r timelineRow) string { return formatStart(r.Stage) })},
			{Header: "TOOK", Value: cell(func(r timelineRow) string { return formatStage(r.Stage) })},
			{Header: "TIMELINE", Value: cell(func(r timelineRow) string { return r.bar })},
			{Header: "DETAIL", MaxWidth: 37, Value: cell(func(r timelineRow) string { return r.Detail })},
		}, rows),
		report.Missing(w, t.Missing, report.For(app)),
	)
}

// splitStages separates what follows the start, which would dwarf it on one scale.
func splitStages(t timeline.PodTimeline) (startup, later []timeline.Stage) {
	for _, s := range t.Stages {
		switch s.Name {
		case timeline.StageRun, timeline.StageRestart, timeline.StageResize, timeline.StageTermination:
			later = append(later, s)
		default:
			startup = append(startup, s)
		}
	}
	return startup, later
}

// extent is from the first known start to the last known end.
func extent(stages []timeline.Stage) (from, to time.Time) {
	for _, s := range stages {
		if s.State == timeline.StageUnknown {
			continue
		}
		if from.IsZero() || s.Start.Before(from) {
			from = s.Start
		}
		if end := s.Start.Add(s.Duration()); end.After(to) {
			to = end
		}
	}
	return from, to
}

func drawBars(stages []timeline.Stage) []timelineRow {
	from, to := extent(stages)
	column := func(t time.Time) int {
		return int(math.Round(barWidth * float64(t.Sub(from)) / float64(max(to.Sub(from), time.Millisecond))))
	}
	rows := make([]timelineRow, len(stages))
	for i, s := range stages {
		rows[i].Stage = s
		if s.State == timeline.StageUnknown {
			continue
		}
		start := min(column(s.Start), barWidth-1)
		glyph := "█"
		if s.State == timeline.StageOngoing {
			glyph = "░"
		}
		width := max(column(s.Start.Add(s.Duration()))-start, 0)
		rows[i].bar = strings.Repeat(" ", start) + cmp.Or(strings.Repeat(glyph, width), "▏")
	}
	return rows
}

func stageLabel(s timeline.Stage) string {
	return strings.TrimSpace(string(s.Name) + " " + s.Container)
}

func formatStart(s timeline.Stage) string {
	switch {
	case s.Start.IsZero():
		return ""
	case s.Precise:
		return s.Start.Format("2006-01-02T15:04:05.000Z")
	}
	return s.Start.Format(time.RFC3339)
}

func formatStage(s timeline.Stage) string {
	switch s.State {
	case timeline.StageUnknown:
		return "unknown"
	case timeline.StageOngoing:
		return formatLength(s.Duration(), false) + "+"
	default:
		return formatLength(s.Duration(), s.Precise)
	}
}

// formatLength shows a fraction only where the stamps had one.
func formatLength(d time.Duration, precise bool) string {
	switch {
	case precise && d < 10*time.Second:
		return fmt.Sprintf("%.3fs", d.Seconds())
	case precise && d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d >= time.Hour:
		return duration.HumanDuration(d)
	}
	return text.Duration(d.Round(time.Second))
}
