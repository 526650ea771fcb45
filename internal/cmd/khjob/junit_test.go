package khjob

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
)

func parseJUnit(t *testing.T, runs ...*khjob.CheckRun) (junitReport, string) {
	t.Helper()
	content, err := junit(runs)
	if err != nil {
		t.Fatal(err)
	}
	var report junitReport
	if err := xml.Unmarshal(content, &report); err != nil {
		t.Fatalf("%v:\n%s", err, content)
	}
	return report, string(content)
}

func TestJUnitPassesOnlyWhatPassed(t *testing.T) {
	var runs []*khjob.CheckRun
	for _, verdict := range []khjob.Verdict{khjob.Passed, khjob.Failed, khjob.Errored, khjob.Unknown, khjob.Running, khjob.Pending} {
		runs = append(runs, &khjob.CheckRun{Verdict: verdict})
	}
	report, content := parseJUnit(t, runs...)
	if report.Tests != 6 || report.Failures != 1 || report.Errors != 4 || report.Suite.junitCounts != report.junitCounts {
		t.Errorf("wrong counts:\n%s", content)
	}
	for i, test := range report.Suite.Cases {
		if (test.Failure != nil) != (i == 1) || (test.Error != nil) != (i > 1) {
			t.Errorf("a run that is %s gives %+v", runs[i].Verdict, test)
		}
	}
}

func TestJUnitKeepsHostileTextAsText(t *testing.T) {
	const markup = `"/></failure></testcase><testcase name="x"/>]]>&amp;`
	const hostile = markup + "\x1b[2J\x00\xff\ufffe\u202e"
	report, content := parseJUnit(t, &khjob.CheckRun{
		Check: hostile, Verdict: khjob.Failed, Errors: []string{hostile},
		Findings: []diagnosis.Finding{{Evidence: []diagnosis.Evidence{{Text: hostile}}}},
		Logs:     []khjob.ContainerLog{{Container: "main", Lines: []string{hostile}}},
	})
	if len(report.Suite.Cases) != 1 {
		t.Fatalf("markup made a case of its own:\n%s", content)
	}
	test := report.Suite.Cases[0]
	for _, text := range []string{test.Name, test.Failure.Message, test.Failure.Detail, test.SystemOut} {
		if !strings.Contains(text, markup) || strings.ContainsAny(text, "\x1b\x00\ufffe\u202e") {
			t.Errorf("got %q", text)
		}
	}
}

func TestJUnitNamesEveryCaseDifferently(t *testing.T) {
	got := junitNames([]*khjob.CheckRun{{Check: "dns"}, {Check: "http"}, {Check: "dns"}})
	if want := []string{"dns", "http", "dns (2)"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
