package scene

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Case is a scene, with the causes and the fact that its pod is to be given.
type Case struct {
	name, causes, fact string
	build              func(*Scene)
}

// Expect makes a case. The causes and the fact are those of [ExpectFindings].
func Expect(name, causes, fact string, build func(*Scene)) Case {
	return Case{name, causes, fact, build}
}

// RunCases runs each case as a subtest.
func RunCases(t *testing.T, cases []Case) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := New(t)
			c.build(s)
			ExpectFindings(t, s.Diagnose().Findings, c.causes, c.fact)
		})
	}
}

// CausesOf joins the findings' causes with commas.
func CausesOf(findings []diagnosis.Finding) string {
	var causes []string
	for _, f := range findings {
		causes = append(causes, string(f.Cause))
	}
	return strings.Join(causes, ",")
}

// ExpectFindings requires the causes, and the fact in a summary. A fact that is only to be among the
// evidence starts with "evidence: ".
func ExpectFindings(t *testing.T, findings []diagnosis.Finding, causes, fact string) {
	t.Helper()
	var summaries, evidence string
	for _, f := range findings {
		summaries += f.Summary + "\n"
		for _, e := range f.Evidence {
			evidence += "  " + e.Text + "\n"
		}
	}
	found := strings.Contains(summaries, fact)
	if fact, ok := strings.CutPrefix(fact, "evidence: "); ok {
		found = strings.Contains(evidence, fact)
	}
	if got := CausesOf(findings); got != causes || !found {
		t.Errorf("want %s with %q, got %s:\n%s%s", causes, fact, got, summaries, evidence)
	}
	if strings.Contains(summaries+evidence, "%!") {
		t.Errorf("a format is wrong:\n%s%s", summaries, evidence)
	}
}

// RootOf is "Kind/name: cause" for the root of the first finding, or "" if that has none.
func RootOf(findings []diagnosis.Finding) string {
	if root := findings[0].Root; root != nil {
		return fmt.Sprintf("%s/%s: %s", root.Kind, root.Name, root.Cause)
	}
	return ""
}
