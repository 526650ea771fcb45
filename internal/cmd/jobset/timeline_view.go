package jobset

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/timeline"
)

// timelineRow is a span, or a moment such as a failure.
type timelineRow struct {
	What, Attempt, Took, Detail string
	// Summary is the sentence of a failure, whose Detail is its cause.
	Summary string
	At      time.Time
	// From and Length are parts of the whole run, from 0 to 1.
	From, Length float64
}

const (
	rowFailed  = "Failed"
	rowResized = "Resized"
)

func timelineRows(t *timeline.Timeline) (rows []timelineRow) {
	add := func(row timelineRow, seconds float64) {
		whole := max(t.Seconds, 1)
		row.From, row.Length = min(max(row.At.Sub(t.Start).Seconds()/whole, 0), 1), seconds/whole
		rows = append(rows, row)
	}
	for _, attempt := range t.Attempts {
		if f := attempt.Failure; f != nil {
			add(timelineRow{What: rowFailed, Attempt: fmt.Sprint(attempt.Number), At: f.Time, Detail: string(f.Cause),
				Summary: f.Summary}, 0)
		}
	}
	for _, resize := range t.Resizes {
		add(timelineRow{What: rowResized, At: resize.Time,
			Detail: fmt.Sprintf("%s to %s, from %s", resize.ReplicatedJob, resize.To, resize.From)}, 0)
	}
	for _, span := range t.Spans {
		row := timelineRow{What: string(span.Phase), At: span.Start, Took: formatSeconds(span.Seconds), Detail: span.Detail}
		if span.Attempt > 0 {
			row.Attempt = fmt.Sprint(span.Attempt)
		}
		add(row, span.Seconds)
	}
	slices.SortStableFunc(rows, func(a, b timelineRow) int { return a.At.Compare(b.At) })
	return rows
}

func formatSeconds(seconds float64) string {
	return text.Duration(time.Duration(seconds) * time.Second)
}

// timelineTotals is one sentence on where the time went.
func timelineTotals(t *timeline.Timeline) string {
	if t.RunningShare == nil {
		return "nothing is known yet of " + formatSeconds(t.Seconds)
	}
	// Rounding down keeps 100% for a run that lost no time.
	totals := fmt.Sprintf("all pods ran for %s of %s (%.0f%%)", formatSeconds(t.RunningSeconds),
		formatSeconds(t.Seconds-t.SecondsIn(timeline.Unknown)), math.Floor(*t.RunningShare*100))
	for _, phase := range timeline.Phases {
		if seconds := t.SecondsIn(phase); seconds > 0 && phase != timeline.Running {
			totals += fmt.Sprintf(", %s %s", strings.ToLower(string(phase)), formatSeconds(seconds))
		}
	}
	return totals
}

func (r timelineRow) bar() string {
	const width = 24
	start, end := min(int(math.Round(r.From*width)), width-1), int(math.Round((r.From+r.Length)*width))
	glyphs := map[string]string{string(timeline.Running): "█", string(timeline.Unknown): "?", rowFailed: "x", rowResized: "+"}
	return strings.Repeat(" ", start) + strings.Repeat(cmp.Or(glyphs[r.What], "░"), max(end-start, 1))
}

func writeTimeline(w io.Writer, app *cli.App, output *cli.Output, t *timeline.Timeline) error {
	if _, err := fmt.Fprintf(w, "%s: %s; %s\n", objectName(t.Metadata), t.State, timelineTotals(t)); err != nil {
		return err
	}
	type row = timelineRow
	rows := timelineRows(t)
	err := cli.WriteTable(w, output, []cli.Column[row]{
		{Header: "ATTEMPT", Value: func(r row) string { return blank(r.Attempt) }},
		{Header: "PHASE", Value: func(r row) string { return r.What }},
		{Header: "BEGAN", Wide: true, Value: func(r row) string { return text.Stamp(r.At) }},
		{Header: "TOOK", Value: func(r row) string { return blank(r.Took) }},
		{Header: "TIMELINE", Value: row.bar},
		{Header: "DETAIL", MaxWidth: max(app.Width()-58, 30), Value: func(r row) string { return blank(r.Detail) }},
	}, rows)
	if err != nil {
		return err
	}
	// A failure's sentence is too long for a cell.
	gap := "\n"
	for _, attempt := range t.Attempts {
		if f := attempt.Failure; f != nil {
			if _, err := fmt.Fprintf(w, "%sattempt %d: %s\n", gap, attempt.Number, text.Line(f.Summary)); err != nil {
				return err
			}
			gap = ""
		}
	}
	return report.Missing(w, t.Missing, report.For(app))
}

//go:embed timeline.html
var timelinePage string

func writeTimelinePage(w io.Writer, t *timeline.Timeline) error {
	page, err := template.New("timeline").Funcs(template.FuncMap{
		"clean":   text.Line,
		"stamp":   text.Stamp,
		"percent": func(part float64) string { return fmt.Sprintf("%.3f", part*100) },
	}).Parse(timelinePage)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		*timeline.Timeline
		Totals string
		Rows   []timelineRow
	}{t, timelineTotals(t), timelineRows(t)})
}
