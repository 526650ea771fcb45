package jobset

import (
	"cmp"
	"fmt"
	"io"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/report"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/follow"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

// resultTypes are what the reference lists for a command that changes or waits for a JobSet.
var resultTypes = cli.Results[follow.Result]()

func exitCode(outcome follow.Outcome) cli.Code {
	switch outcome {
	case follow.OutcomeFailed, follow.OutcomeStuck:
		return cli.Unhealthy
	case follow.OutcomeTimedOut:
		return cli.TimedOut
	case follow.OutcomeUnconfirmed:
		return cli.NoVerdict
	default:
		return cli.OK
	}
}

func outcomeWords(r *follow.Result) string {
	var restarts string
	if r.Restarts > 0 {
		restarts = " after " + text.Count(r.Restarts, "restart")
	}
	switch r.Outcome {
	case follow.OutcomeCompleted:
		return "completed" + restarts
	case follow.OutcomeFailed:
		return "failed" + restarts
	case follow.OutcomeStuck:
		return "is stuck, and was left as it is: " + r.Message
	case follow.OutcomeTimedOut:
		return "timed out: " + r.Message
	case follow.OutcomeUnconfirmed:
		return "not confirmed: " + r.Message
	default:
		return r.Message
	}
}

// worthShowing reports whether a plan says more than the line of its result.
func worthShowing(p *plan.Plan) bool {
	return p != nil && (p.ReplicatedJob != "" && p.Method != model.MethodNone || p.Destructive())
}

// printResults prints a line for each JobSet, with the findings of a bad outcome, and returns
// the worst exit code.
func printResults(app *cli.App, output *cli.Output, named []string, results []*follow.Result, line func(*follow.Result) string) error {
	view := cli.View[*follow.Result]{
		Name: func(r *follow.Result) string { return objectName(r.Metadata) },
		Text: func(w io.Writer, results []*follow.Result) error {
			for _, r := range results {
				if r.Outcome == follow.OutcomePlanned && worthShowing(r.Plan) {
					writePlan(w, r.Metadata.Name, r.Plan)
				}
				words := text.Line(line(r))
				if code := exitCode(r.Outcome); code != cli.OK {
					words = app.Colors().Outcome(code, words)
				}
				if _, err := fmt.Fprintln(w, objectName(r.Metadata), words); err != nil {
					return err
				}
				if err := writeFindings(app, w, r.Findings, r.Missing); err != nil {
					return err
				}
			}
			return nil
		},
	}
	if err := view.Print(output, named, results); err != nil {
		return err
	}
	var codes []cli.Code
	dumped := false
	for _, r := range results {
		code := exitCode(r.Outcome)
		codes = append(codes, code)
		for _, warning := range r.Warnings {
			app.Warnf("%s: %s", objectName(r.Metadata), warning)
		}
		// A script that asked for names or a template would otherwise get a bare exit code.
		if code != cli.OK && !output.Human() && len(r.Findings) > 0 {
			app.Infof("%s %s; %s", objectName(r.Metadata), outcomeWords(r), r.Findings[0].Summary)
		}
		if r.DumpDir != "" && !dumped {
			dumped = true
			app.Infof("evidence written to %s", r.DumpDir)
		}
	}
	return cli.Exit(cli.Worst(codes...))
}

// writeFindings prints all evidence: a JobSet adds its own to a pod's, and none of it is filler.
func writeFindings(app *cli.App, w io.Writer, findings []diagnosis.Finding, missing diagnosis.Gaps) error {
	opts := report.For(app).Indented()
	opts.Wide = true
	return cmp.Or(report.Findings(w, findings, opts), report.Missing(w, missing, opts))
}
