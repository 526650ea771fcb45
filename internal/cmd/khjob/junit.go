package khjob

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

// withJUnit makes sure that an old JUnit report does not outlive the command, however that ends.
// Writing it first also proves its path before any run is started or removed.
func (g *gate) withJUnit(run func(context.Context, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if g.junit == "" {
			return run(cmd.Context(), args)
		}
		if err := writeJUnit(g.junit, noResult("kubectl khjob ended before it had a result")); err != nil {
			return err
		}
		err := run(cmd.Context(), args)
		if err != nil && !g.reported {
			_ = writeJUnit(g.junit, noResult(cli.Explain(err)))
		}
		return err
	}
}

// reportFlagError does the same for a wrong flag, which may stop the parsing before --junit.
func reportFlagError(_ *cobra.Command, err error) error {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	path := flags.String("junit", "", "")
	_ = flags.Parse(os.Args[1:])
	if *path != "" && !errors.Is(err, pflag.ErrHelp) {
		_ = writeJUnit(*path, noResult(err.Error()))
	}
	return err
}

// noResult is the one case of a report that has no runs.
func noResult(why string) []*khjob.CheckRun {
	const name = "kubectl khjob"
	ref := client.Ref{Name: name, Namespace: "command"}
	return []*khjob.CheckRun{{Ref: ref, Check: name, Verdict: khjob.Unknown, Summary: secrets.Mask(why)}}
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Name     string  `xml:"name,attr"`
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitSuite struct {
	junitCounts
	Skipped   int         `xml:"skipped,attr"`
	Timestamp string      `xml:"timestamp,attr,omitempty"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	ClassName string        `xml:"classname,attr"`
	Time      float64       `xml:"time,attr"`
	Failure   *junitProblem `xml:"failure"`
	Error     *junitProblem `xml:"error"`
	SystemOut string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Detail  string `xml:",chardata"`
}

// writeJUnit leaves the file to its owner alone, since it holds logs.
func writeJUnit(path string, runs []*khjob.CheckRun) error {
	content, err := junit(runs)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			// A file of someone else's cannot be changed, but must not stay green.
			_ = os.Chmod(path, 0o600)
		}
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot write the JUnit report: %w", err)
	}
	return nil
}

// junit makes a run without a verdict an error: as a skipped case it would let a pipeline go on.
func junit(runs []*khjob.CheckRun) ([]byte, error) {
	suite := junitSuite{junitCounts: junitCounts{Name: "kubectl khjob", Tests: len(runs)}}
	names := junitNames(runs)
	for i, run := range runs {
		test := junitCase{
			Name: text.Line(names[i]), ClassName: "khjob." + text.Line(run.Namespace),
			Time: run.Duration.Seconds(), SystemOut: junitLogs(run),
		}
		problem := &junitProblem{Message: text.Line(mainFact(run)), Type: string(run.Verdict), Detail: junitDetail(run)}
		switch run.Verdict {
		case khjob.Passed:
		case khjob.Failed:
			test.Failure = problem
			suite.Failures++
		default:
			test.Error = problem
			suite.Errors++
		}
		if suite.Timestamp == "" && !run.CreatedAt.IsZero() {
			suite.Timestamp = run.CreatedAt.UTC().Format("2006-01-02T15:04:05")
		}
		suite.Time = max(suite.Time, test.Time)
		suite.Cases = append(suite.Cases, test)
	}
	content, err := xml.MarshalIndent(junitReport{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	return []byte(xml.Header + string(content) + "\n"), err
}

// junitNames names each case after its check and the node that it is pinned to, not after its run,
// so that CI systems can keep its history. Repeats are numbered, since some of them show only one
// case of a name, which could hide a failure.
func junitNames(runs []*khjob.CheckRun) []string {
	names, counts := make([]string, len(runs)), map[client.Ref]int{}
	for i, run := range runs {
		names[i] = run.Check
		if run.Pinned() {
			names[i] += " on " + run.Node
		}
		key := client.Ref{Namespace: run.Namespace, Name: names[i]}
		counts[key]++
		if counts[key] > 1 {
			names[i] = fmt.Sprintf("%s (%d)", names[i], counts[key])
		}
	}
	return names
}

func junitDetail(run *khjob.CheckRun) string {
	lines := []string{fmt.Sprintf("%s: %s: %s", run.Name, run.Verdict, run.Summary)}
	for _, finding := range run.Findings {
		lines = append(lines, fmt.Sprintf("%s: %s", finding.Cause, finding.Summary))
		for _, evidence := range finding.Evidence {
			lines = append(lines, fmt.Sprintf("  %s: %s", evidence.Source, evidence.Text))
		}
	}
	// XML cannot hold control characters even as entities.
	return text.Terminal(strings.Join(lines, "\n"))
}

func junitLogs(run *khjob.CheckRun) string {
	var out strings.Builder
	for _, log := range run.Logs {
		for _, line := range log.Lines {
			printLogLine(&out, log.Container, line)
		}
	}
	return out.String()
}
