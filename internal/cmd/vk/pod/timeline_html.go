package pod

import (
	"bufio"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

//go:embed timeline.html
var timelinePage string

// pageData is what timeline.html shows. Times are seconds, which its style sheet scales.
type pageData struct {
	Time    string
	Pods    []pagePod
	Missing diagnosis.Gaps
	// Span is the longest start-up.
	Span float64
}

type pagePod struct {
	timeline.PodTimeline
	Startup, Later []pageStage
	Ready          string
	// Offset is from the first pod's start to this one's, and Length that of its start-up.
	Offset, Length, LaterLength float64
}

type pageStage struct {
	timeline.Stage
	Label, Took, Began string
	From, Length       float64
}

func writeTimelinePage(w io.Writer, timelines []timeline.PodTimeline, snapshot *lifecycle.Snapshot) error {
	page, err := template.New("timeline").Funcs(template.FuncMap{
		"clean":   text.Line,
		"seconds": func(s float64) string { return strings.TrimSuffix(fmt.Sprintf("%.3f", s), ".000") },
	}).Parse(timelinePage)
	if err != nil {
		return err
	}
	data := pageData{Time: text.Stamp(snapshot.Time), Missing: snapshot.Missing, Span: 1}
	var everything []timeline.Stage
	for _, t := range timelines {
		everything = append(append(everything, t.Stages...), t.ToReady)
	}
	first, _ := extent(everything)
	for _, t := range timelines {
		startup, later := splitStages(t)
		from, to := extent(append(slices.Clone(startup), t.ToRunning, t.ToReady))
		laterFrom, laterTo := extent(later)
		pod := pagePod{
			PodTimeline: t, Startup: pageStages(startup, from), Later: pageStages(later, laterFrom), Ready: formatStage(t.ToReady),
			Offset: max(from.Sub(first).Seconds(), 0), Length: to.Sub(from).Seconds(),
			LaterLength: max(laterTo.Sub(laterFrom).Seconds(), 1),
		}
		data.Pods = append(data.Pods, pod)
		data.Span = max(data.Span, pod.Length)
	}
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := page.Execute(buffered, data); err != nil {
		return err
	}
	return buffered.Flush()
}

func pageStages(stages []timeline.Stage, origin time.Time) []pageStage {
	out := make([]pageStage, len(stages))
	for i, s := range stages {
		out[i] = pageStage{
			Stage: s, Label: stageLabel(s), Took: formatStage(s), Began: formatStart(s), Length: s.Duration().Seconds(),
		}
		if s.State != timeline.StageUnknown {
			out[i].From = s.Start.Sub(origin).Seconds()
		}
	}
	return out
}
