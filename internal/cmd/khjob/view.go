package khjob

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

// shownLogLines is how much of a failed checker's log people see unasked.
const shownLogLines = 10

func exitCode(verdict khjob.Verdict) cli.Code {
	switch verdict {
	case khjob.Passed:
		return cli.OK
	case khjob.Failed, khjob.Errored:
		return cli.Unhealthy
	default:
		return cli.NoVerdict
	}
}

// typedName is accepted by kubectl as well as by this plugin.
func typedName(api khjob.API, name string) string {
	if api == khjob.V3 {
		return "healthcheck/" + name
	}
	return "khjob/" + name
}

func runName(run *khjob.CheckRun) string { return typedName(run.API, run.Name) }

// gist is the one fact that a table has room for.
func gist(run *khjob.CheckRun) string {
	switch {
	case run.Verdict == khjob.Failed:
		return strings.Join(run.Errors, "; ")
	case run.Verdict == khjob.Errored && len(run.Findings) > 0:
		return run.Findings[0].Summary
	}
	return run.Summary
}

func took(run *khjob.CheckRun) string {
	if run.Duration.Duration == 0 && run.Pod == "" && run.Node == "" {
		return "-"
	}
	return run.Duration.Duration.String()
}

type runColumn = cli.Column[*khjob.CheckRun]

// messageWidth is what the names of the runs leave of 100 columns. A watch has none yet, and gets room for usual ones.
func messageWidth(runs []*khjob.CheckRun, withNamespace bool) int {
	const gap, others, least = 3, len("   Running   DURATION   9m59s   "), 20
	name, namespace := len("dns-status-internal-x7k2p"), len("kuberhealthy")
	for _, run := range runs {
		name, namespace = max(name, len(run.Name)), max(namespace, len(run.Namespace))
	}
	width := 100 - name - others
	if withNamespace {
		width -= namespace + gap
	}
	return max(width, least)
}

func listView(now func() time.Time, scope *cli.Scope, runs []*khjob.CheckRun) cli.View[*khjob.CheckRun] {
	return cli.View[*khjob.CheckRun]{
		Name:  runName,
		Empty: "No runs found" + scope.Where() + ".",
		Columns: []runColumn{
			{Header: "NAMESPACE", Hidden: !scope.AllNamespaces, Value: func(r *khjob.CheckRun) string { return r.Namespace }},
			{Header: "NAME", Value: func(r *khjob.CheckRun) string { return r.Name }},
			{
				Header: "VERDICT", Value: func(r *khjob.CheckRun) string { return string(r.Verdict) },
				Outcome: func(r *khjob.CheckRun) cli.Code { return exitCode(r.Verdict) },
			},
			{Header: "DURATION", Clock: true, Value: took},
			{Header: "AGE", Clock: true, Value: func(r *khjob.CheckRun) string { return cli.Age(now(), r.CreatedAt.Time) }},
			{Header: "CHECK", Wide: true, Value: func(r *khjob.CheckRun) string { return r.Check }},
			{Header: "API", Wide: true, Value: func(r *khjob.CheckRun) string { return string(r.API) }},
			{Header: "NODE", Wide: true, Value: func(r *khjob.CheckRun) string { return r.Node }},
			{Header: "POD", Wide: true, Value: func(r *khjob.CheckRun) string { return r.Pod }},
			{Header: "MESSAGE", MaxWidth: messageWidth(runs, scope.AllNamespaces), Value: func(r *khjob.CheckRun) string {
				if r.Removed {
					return "(deleted) " + gist(r)
				}
				return gist(r)
			}},
		},
	}
}

// resultView gives each run a line, with its findings beneath, and several runs a total.
func resultView(app *cli.App, withLogs bool) cli.View[*khjob.CheckRun] {
	return cli.View[*khjob.CheckRun]{Name: runName, Text: func(w io.Writer, runs []*khjob.CheckRun) error {
		var out strings.Builder
		for _, run := range runs {
			writeResult(&out, app, run, withLogs)
		}
		if len(runs) > 1 {
			fmt.Fprintf(&out, "\n%s\n", total(runs))
		}
		_, err := io.WriteString(w, out.String())
		return err
	}}
}

func writeResult(out *strings.Builder, app *cli.App, run *khjob.CheckRun, withLogs bool) {
	colors := app.Colors()
	fmt.Fprintf(out, "%s: %s", text.Line(run.Name), colors.Outcome(exitCode(run.Verdict), string(run.Verdict)))
	if took := took(run); took != "-" && run.Verdict.Over() {
		fmt.Fprintf(out, " after %s", took)
	} else if took != "-" {
		fmt.Fprintf(out, " for %s", took)
	}
	if run.Node != "" {
		fmt.Fprintf(out, " on %s", text.Line(run.Node))
	}
	out.WriteString("\n")
	layout := report.For(app).Indented()
	// Every error that the checker reported is part of the result.
	layout.Wide = run.Verdict == khjob.Failed
	_ = report.Findings(out, run.Findings, layout)
	if withLogs && run.Verdict != khjob.Passed && !quotesLog(run.Findings) {
		for _, log := range run.Logs {
			fmt.Fprintf(out, "  %s\n", colors.Dim("log of "+text.Line(log.Container)+":"))
			for _, line := range log.Lines[max(len(log.Lines)-shownLogLines, 0):] {
				fmt.Fprintf(out, "    %s\n", text.Terminal(line))
			}
		}
	}
	_ = report.Missing(out, run.Missing, layout)
}

func quotesLog(findings []diagnosis.Finding) bool {
	return slices.ContainsFunc(findings, func(finding diagnosis.Finding) bool {
		return slices.ContainsFunc(finding.Evidence, func(e diagnosis.Evidence) bool { return e.Source == diagnosis.SourceLog })
	})
}

// total is "3 runs: 2 passed, 1 failed".
func total(runs []*khjob.CheckRun) string {
	counts := map[khjob.Verdict]int{}
	for _, run := range runs {
		counts[run.Verdict]++
	}
	var parts []string
	for _, verdict := range []khjob.Verdict{khjob.Passed, khjob.Failed, khjob.Errored, khjob.Unknown, khjob.Running, khjob.Pending} {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], strings.ToLower(string(verdict))))
		}
	}
	return text.Count(len(runs), "run") + ": " + strings.Join(parts, ", ")
}
