package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/containers"
)

func podWith(name, owner string, f diagnosis.Finding) lifecycle.PodDiagnosis {
	return lifecycle.PodDiagnosis{Metadata: client.Ref{Namespace: "shop", Name: name}, Owner: owner,
		Verdict: f.Cause.Verdict(), Findings: []diagnosis.Finding{f}, Missing: diagnosis.Gaps{{What: "nodes", Why: diagnosis.Forbidden}}}
}

func TestPodsFoldsByOwnerAndCause(t *testing.T) {
	pods := []lifecycle.PodDiagnosis{podWith("a", "Deployment/web", diagnosis.Finding{Cause: containers.CauseImagePulling, Summary: "pulling"})}
	for i := range 500 {
		pods = append(pods, podWith(fmt.Sprint("web-", i), "Deployment/web", diagnosis.Finding{Cause: containers.CauseContainerCrash, Summary: "exited"}))
	}
	pods[8].Findings[0].Evidence = []diagnosis.Evidence{{Source: diagnosis.SourceLog, Text: "boom"}}
	pods[8].Findings[0].Next = []diagnosis.Command{diagnosis.Kubectl("", "logs", "web-7")}

	var out strings.Builder
	if err := Entries(&out, PodEntries(pods...), Options{Retarget: func(c diagnosis.Command) string { return c.Line("--context", "prod") }}); err != nil {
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
	if err := Entries(&out, PodEntries(d), Options{}); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(out.String(), "\x1b\a\r\u202e") || strings.Count(out.String(), "\n") != 5 {
		t.Errorf("got %q", out.String())
	}
}

func victimOf(root diagnosis.Root, name, owner string) Entry {
	f := diagnosis.Finding{Cause: "container-crash", Summary: "cannot reach db", Root: &root}
	return Entry{Kind: "Pod", Namespace: "shop", Name: name, Owner: owner, Verdict: diagnosis.Failing, Findings: f.Alone()}
}

func TestARootIsSaidOnceWithItsVictimsBeneath(t *testing.T) {
	db := diagnosis.Root{Kind: "Pod", Namespace: "shop", Name: "db-0", Cause: "oom-killed", Summary: "out of memory"}
	node := diagnosis.Root{Kind: "Node", Name: "n1", Cause: "node-not-ready", Summary: "silent for 5m"}
	entries := []Entry{
		victimOf(diagnosis.Root{Kind: "Service", Namespace: "shop", Name: "cache", Cause: "service-missing", Summary: "it does not exist"}, "lone", ""),
		victimOf(db, "web-1", "Deployment/web"), victimOf(db, "web-2", "Deployment/web"),
		{Kind: "Pod", Namespace: "shop", Name: "db-0", Verdict: diagnosis.Failing, Findings: diagnosis.Finding{Cause: db.Cause, Summary: db.Summary}.Alone()},
		victimOf(node, "a", ""), victimOf(node, "b-1", "Job/b"), victimOf(node, "b-2", "Job/b"), victimOf(node, "c", ""),
	}
	var out strings.Builder
	if err := Entries(&out, entries, Options{}); err != nil {
		t.Fatal(err)
	}
	want := `node/n1: Failing (affects 4 pods)
  node-not-ready: silent for 5m
  2 pods of Job/b: Failing (namespace shop)
    container-crash: cannot reach db
    pods:   b-1 (shown), b-2
  victim: pod/a in shop: container-crash
  victim: pod/c in shop: container-crash

pod/db-0: Failing (namespace shop, affects 2 pods)
  oom-killed: out of memory
  victim: 2 pods of Deployment/web in shop: container-crash

pod/lone: Failing (namespace shop)
  container-crash: cannot reach db
    root:   service/cache in shop: service-missing: it does not exist
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestChainsAndCirclesNameEachObjectOnce(t *testing.T) {
	pod := func(name string) diagnosis.Root { return diagnosis.Root{Kind: "Pod", Namespace: "shop", Name: name} }
	image := diagnosis.Root{Kind: "Image", Name: "db:9", Cause: "image-not-found"}
	var got []string
	for _, in := range fold([]Entry{
		victimOf(pod("api"), "web", ""), victimOf(pod("db"), "api", ""), victimOf(image, "db", ""),
		victimOf(pod("y"), "x", ""), victimOf(pod("x"), "y", ""), victimOf(pod("self"), "self", ""),
	}) {
		names := in.cause[0].Name + ":"
		for _, g := range in.victims {
			names += " " + g[0].Name
		}
		got = append(got, names)
	}
	if diff := cmp.Diff([]string{"db: web api", "x: y", "self:"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTextWrapsAtWordsAndCommandsDoNot(t *testing.T) {
	f := diagnosis.Found(diagnosis.CauseUnknown, "the container exited before it said anything of use").
		Because(diagnosis.SourceEvent, "Back-off restarting failed container main").
		Try(diagnosis.Kubectl("a-long-namespace", "logs", "a-long-pod-name", "--previous"))
	var out strings.Builder
	if err := Findings(&out, f.Alone(), Options{Width: 40}); err != nil {
		t.Fatal(err)
	}
	want := `unknown: the container exited before
  it said anything of use
  event:  Back-off restarting failed
          container main
  next:   kubectl logs a-long-pod-name --previous -n a-long-namespace
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestMarkdownKeepsTextFromTheClusterInert(t *testing.T) {
	f := diagnosis.Found(diagnosis.CauseUnknown, "<img src=x> ![a](b) *c*").Because(diagnosis.SourceLog, "``` # out").Try(diagnosis.Kubectl("", "logs", "p"))
	f.Changes = []diagnosis.Change{{Field: "image", From: "a:1", To: "a:2"}}
	var out strings.Builder
	if err := Markdown(&out, "1 pod is not well", PodEntries(podWith("p", "", f)), Options{}); err != nil {
		t.Fatal(err)
	}
	want := "## 1 pod is not well\n\n### pod/p: Unknown (namespace shop)\n\n" + `**unknown**: \<img src=x\> !\[a\](b) \*c\*` +
		"\n\n````text\nlog:    ``` # out\nchange: image: a:1 -> a:2\n````\n\n```sh\nkubectl logs p\n```\n\nNot read: nodes: forbidden\n"
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}
