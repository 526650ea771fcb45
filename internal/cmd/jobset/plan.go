package jobset

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

var methodWords = map[model.Method]string{
	model.MethodInPlace:  "change it in place",
	model.MethodReplace:  "replace the JobSet; the Jobs that stay keep running",
	model.MethodRecreate: "replace the JobSet and start every Job again",
}

func writePlan(w io.Writer, name string, p *plan.Plan) {
	var out strings.Builder
	row := func(label, value string) { fmt.Fprintf(&out, "  %-7s %s\n", label+":", text.Line(value)) }
	if p.Resumed {
		fmt.Fprintf(&out, "Plan for jobset/%s, finishing an interrupted change:\n", text.Line(name))
	} else {
		fmt.Fprintf(&out, "Plan for jobset/%s:\n", text.Line(name))
	}
	if p.ReplicatedJob != "" {
		row("size", fmt.Sprintf("%s from %s to %s", p.ReplicatedJob, p.From, p.To))
	}
	row("how", methodWords[p.Method])
	for _, group := range []struct {
		label string
		jobs  []string
	}{{"start", p.Start}, {"stay", p.Stay}, {"stop", p.Stop}} {
		if len(group.jobs) > 0 {
			row(group.label, foldJobs(group.jobs))
		}
	}
	_, _ = io.WriteString(w, out.String())
}

// foldJobs shortens each long run of consecutive Jobs to its ends.
func foldJobs(jobs []string) string {
	const longestShown = 4
	var parts []string
	for start := 0; start < len(jobs); {
		end := start + 1
		for end < len(jobs) && jobs[end] == nextJob(jobs[end-1]) {
			end++
		}
		if end-start > longestShown {
			parts = append(parts, fmt.Sprintf("%s to %s (%d Jobs)", jobs[start], jobs[end-1], end-start))
		} else {
			parts = append(parts, jobs[start:end]...)
		}
		start = end
	}
	return strings.Join(parts, ", ")
}

func nextJob(name string) string {
	cut := strings.LastIndexByte(name, '-') + 1
	index, _ := strconv.Atoi(name[cut:])
	return name[:cut] + strconv.Itoa(index+1)
}
