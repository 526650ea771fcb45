package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

func podWith(name, owner string, f diagnosis.Finding) lifecycle.PodDiagnosis {
	return lifecycle.PodDiagnosis{Metadata: client.Ref{Namespace: "shop", Name: name}, Owner: owner,
		Verdict: f.Cause.Verdict(), Findings: []diagnosis.Finding{f}, Missing: diagnosis.Gaps{{What: "nodes", Why: diagnosis.Forbidden}}}
}

func TestPodsFoldsByOwnerAndCause(t *testing.T) {
	pods := []lifecycle.PodDiagnosis{podWith("a", "Deployment/web", diagnosis.Finding{Cause: lifecycle.CauseImagePulling, Summary: "pulling"})}
	for i := range 500 {
		pods = append(pods, podWith(fmt.Sprint("web-", i), "Deployment/web", diagnosis.Finding{Cause: lifecycle.CauseContainerCrash, Summary: "exited"}))
	}
	pods[8].Findings[0].Evidence = []diagnosis.Evidence{{Source: diagnosis.SourceLog, Text: "boom"}}
	pods[8].Findings[0].Next = []diagnosis.Command{diagnosis.Kubectl("", "logs", "web-7")}

	var out strings.Builder
	if err := Pods(&out, pods, Options{Retarget: func(c diagnosis.Command) string { return c.Line("--context", "prod") }}); err != nil {
		t.Fatal(err)
	}
	want := `500 pods of Deployment/web: Failing (namespace shop)
  container-crash: exited
    log:    boom
    next:   kubectl logs web-7 --context prod
  pods:   web-7 (shown), web-0, web-1 and 497 more

pod/a: Waiting (namespace shop, Deployment/web)
  image-pulling: pulling
missing: nodes: forbidden
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	const hostile = "\x1b[2J\a\r\nnext: \u202e"
	d := podWith(hostile, hostile, diagnosis.Finding{Cause: hostile, Summary: hostile, Next: []diagnosis.Command{diagnosis.Kubectl(hostile, hostile).Noting(hostile)},
		Evidence: []diagnosis.Evidence{{Source: hostile, Text: hostile}}})
	d.Node, d.Missing = hostile, diagnosis.Gaps{{What: hostile}}
	var out strings.Builder
	if err := Pod(&out, d, Options{}); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(out.String(), "\x1b\a\r\u202e") || strings.Count(out.String(), "\n") != 5 {
		t.Errorf("got %q", out.String())
	}
}
