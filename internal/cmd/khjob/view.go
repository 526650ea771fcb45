package khjob

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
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

func worstCode(runs []*khjob.CheckRun) cli.Code {
	code := cli.OK
	for _, run := range runs {
		code = cli.Worst(code, exitCode(run.Verdict))
	}
	return code
}

// mainFact is the one fact that a table has room for.
func mainFact(run *khjob.CheckRun) string {
	switch {
	case run.Verdict == khjob.Failed:
		return strings.Join(run.Errors, "; ")
	case run.Verdict == khjob.Errored && len(run.Findings) > 0:
		return run.Findings[0].Summary
	}
	return run.Summary
}

func took(run *khjob.CheckRun) string {
	if run.Duration.Duration == 0 && run.Pod == "" {
		return "-"
	}
	return run.Duration.Duration.String()
}

type (
	runView   = cli.View[*khjob.CheckRun]
	runColumn = cli.Column[*khjob.CheckRun]
)

// column is a column that needs nothing but a heading and a value.
func column(header string, value func(*khjob.CheckRun) string) runColumn {
	return runColumn{Header: header, Value: value}
}

func wide(c runColumn) runColumn {
	c.Wide = true
	return c
}

func namespaceColumn(scope *cli.Scope) runColumn {
	return runColumn{Header: "NAMESPACE", Hidden: !scope.AllNamespaces, Value: func(r *khjob.CheckRun) string { return r.Namespace }}
}

var (
	nameColumn     = column("NAME", func(r *khjob.CheckRun) string { return r.Name })
	checkColumn    = column("CHECK", func(r *khjob.CheckRun) string { return r.Check })
	apiColumn      = column("API", func(r *khjob.CheckRun) string { return string(r.API) })
	nodeColumn     = column("NODE", func(r *khjob.CheckRun) string { return r.Node })
	podColumn      = column("POD", func(r *khjob.CheckRun) string { return r.Pod })
	durationColumn = runColumn{Header: "DURATION", Clock: true, Value: took}
	verdictColumn  = runColumn{
		Header: "VERDICT", Value: func(r *khjob.CheckRun) string { return string(r.Verdict) },
		Outcome: func(r *khjob.CheckRun) cli.Code { return exitCode(r.Verdict) },
	}
)

// withMessage adds the last column, in what the others leave of 100. A watch has no runs yet, and
// gets room for usual ones.
func withMessage(runs []*khjob.CheckRun, columns ...runColumn) []runColumn {
	const gap, least = 3, 20
	if len(runs) == 0 {
		runs = []*khjob.CheckRun{{Ref: client.Ref{Namespace: "kuberhealthy", Name: "dns-status-internal-x7k2p"}}}
	}
	room := 100
	for _, c := range columns {
		if c.Wide || c.Hidden {
			continue
		}
		width := len(c.Header)
		for _, run := range runs {
			width = max(width, len(cmp.Or(c.Value(run), "<none>")))
		}
		room -= width + gap
	}
	return append(columns, runColumn{Header: "MESSAGE", MaxWidth: max(room, least), Value: func(r *khjob.CheckRun) string {
		if r.Removed && !r.Pinned() {
			return "(deleted) " + mainFact(r)
		}
		return mainFact(r)
	}})
}

func listView(now func() time.Time, scope *cli.Scope, runs []*khjob.CheckRun) runView {
	age := runColumn{Header: "AGE", Clock: true, Value: func(r *khjob.CheckRun) string { return cli.Age(now(), r.CreatedAt.Time) }}
	return runView{
		Name:  (*khjob.CheckRun).TypedName,
		Empty: "No runs found" + scope.Where() + ".",
		Columns: withMessage(runs, namespaceColumn(scope), nameColumn, verdictColumn, durationColumn, age,
			wide(checkColumn), wide(apiColumn), wide(nodeColumn), wide(podColumn)),
	}
}

// resultWriter words results for people.
type resultWriter struct {
	app *cli.App
	// logs adds the end of the log of each run that has not passed.
	logs bool
}

// exitWith prints a run, and ends the command with the code of its verdict.
func (r resultWriter) exitWith(output *cli.Output, run *khjob.CheckRun) error {
	if err := r.view().PrintOne(output, run); err != nil {
		return err
	}
	return cli.Exit(exitCode(run.Verdict))
}

// nodeView is a table by node, followed by one run of each kind of failure in full.
func (r resultWriter) nodeView(output *cli.Output) runView {
	return runView{Name: (*khjob.CheckRun).TypedName, Text: func(w io.Writer, runs []*khjob.CheckRun) error {
		runs = slices.SortedStableFunc(slices.Values(runs), func(a, b *khjob.CheckRun) int { return cmp.Compare(a.Node, b.Node) })
		ofCheck := checkColumn
		ofCheck.Wide = !slices.ContainsFunc(runs, func(run *khjob.CheckRun) bool { return run.Check != runs[0].Check })
		columns := withMessage(runs, nodeColumn, ofCheck, verdictColumn, durationColumn, wide(nameColumn), wide(podColumn))
		if err := cli.WriteTable(w, output, columns, runs); err != nil {
			return err
		}
		type failure struct {
			check string
			cause diagnosis.Cause
		}
		var out strings.Builder
		shown := map[failure]bool{}
		for _, run := range runs {
			if len(run.Findings) == 0 || shown[failure{run.Check, run.Findings[0].Cause}] {
				continue
			}
			shown[failure{run.Check, run.Findings[0].Cause}] = true
			out.WriteString("\n")
			r.write(&out, run)
		}
		_, err := fmt.Fprintf(w, "%s\n%s\n", out.String(), total(runs))
		return err
	}}
}

// view gives each run a line, with its findings beneath, and several runs a total.
func (r resultWriter) view() runView {
	return runView{Name: (*khjob.CheckRun).TypedName, Text: func(w io.Writer, runs []*khjob.CheckRun) error {
		var out strings.Builder
		for _, run := range runs {
			r.write(&out, run)
		}
		if len(runs) > 1 {
			fmt.Fprintf(&out, "\n%s\n", total(runs))
		}
		_, err := io.WriteString(w, out.String())
		return err
	}}
}

func (r resultWriter) write(out *strings.Builder, run *khjob.CheckRun) {
	colors := r.app.Colors()
	fmt.Fprintf(out, "%s: %s", text.Line(run.Name), colors.Outcome(exitCode(run.Verdict), string(run.Verdict)))
	if took := took(run); took != "-" && run.Verdict.Over() {
		fmt.Fprintf(out, " after %s", took)
	} else if took != "-" {
		fmt.Fprintf(out, " for %s", took)
	}
	if run.Node != "" {
		fmt.Fprintf(out, " on %s", text.Line(run.Node))
	}
	if run.Age != nil {
		fmt.Fprintf(out, ", %s ago", duration.HumanDuration(run.Age.Duration))
	}
	out.WriteString("\n")
	layout := report.For(r.app).Indented()
	// Every error that the checker reported is part of the result.
	layout.Wide = run.Verdict == khjob.Failed
	_ = report.Findings(out, run.Findings, layout)
	if r.logs && run.Verdict != khjob.Passed && !quotesLog(run.Findings) {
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
