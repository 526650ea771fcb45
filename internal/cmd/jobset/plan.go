package jobset

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

var methodWords = map[model.Method]string{
	model.MethodInPlace:  "change it in place",
	model.MethodReplace:  "replace the JobSet; the Jobs that stay keep running",
	model.MethodRecreate: "replace the JobSet and start every Job again",
	model.MethodDelete:   "delete the JobSet with all that it owns",
}

func writePlan(w io.Writer, name string, p *plan.Plan) {
	var out strings.Builder
	row := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&out, "  %-7s %s\n", label+":", text.Line(value))
		}
	}
	if p.Resumed {
		fmt.Fprintf(&out, "Plan for jobset/%s, finishing an interrupted change:\n", text.Line(name))
	} else {
		fmt.Fprintf(&out, "Plan for jobset/%s:\n", text.Line(name))
	}
	if p.ReplicatedJob != "" {
		row("size", fmt.Sprintf("%s from %s to %s", p.ReplicatedJob, p.From, p.To))
	}
	row("how", howWords(p))
	if p.Queue != nil {
		row("why", p.Queue.StopsBecause)
		row("queue", queueWords(p.Queue))
	}
	if len(p.Claims) > 0 {
		row("claims", strings.Join(p.Claims, ", ")+"; their data is deleted")
	}
	row("start", foldJobs(p.Start))
	row("stay", foldJobs(p.Stay))
	row("stop", foldJobs(p.Stop))
	_, _ = io.WriteString(w, out.String())
}

func howWords(p *plan.Plan) string {
	switch {
	case p.Queue == nil || p.Method == model.MethodRecreate:
		return methodWords[p.Method]
	case p.Queue.StopsPods && p.Replaces():
		return "stop every pod, and replace the JobSet; the Jobs that stay get new pods"
	case p.Queue.StopsPods:
		return "stop every pod, and change it in place; the Jobs get new pods"
	case p.Replaces():
		return "replace the JobSet"
	}
	return methodWords[p.Method]
}

func queueWords(q *plan.QueueEffect) string {
	var parts []string
	switch {
	case !q.KeepsAge:
		parts = append(parts, "it is queued anew, so it loses its age and goes behind those that wait")
	case q.Requeues:
		parts = append(parts, "it is queued again, and keeps its age")
	}
	switch q.Fits {
	case kueue.Now:
		parts = append(parts, "it fits the quota now")
	case kueue.Later:
		parts = append(parts, "it has to wait for quota: "+q.Reason)
	case kueue.Never:
		parts = append(parts, "it never fits: "+q.Reason)
	default:
		parts = append(parts, "whether it fits the quota is not known")
	}
	return text.Labelled(q.Name, strings.Join(parts, "; "))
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
