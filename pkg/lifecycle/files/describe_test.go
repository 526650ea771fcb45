package files_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

// describedCases holds the causes of each description, and a fact that its first summary must have.
var describedCases = map[string][2]string{
	"crash":      {"container-crash", "code 1"},
	"sidecar":    {"sidecar-failed", "log-shipper"},
	"liveness":   {"liveness-probe-failed", "404"},
	"startup":    {"startup-probe-failed", "9000"},
	"init":       {"init-container-failed", "migrate"},
	"preempted":  {"preempted", "node-1"},
	"two-faults": {"image-not-found,env-source-missing", "api:0.9"},
	"gated":      {"unknown", "scheduling gate"},
}

func description(t testing.TB, name string) string {
	return scene.ReadFile(t, "testdata/"+name+".describe.txt")
}

func TestDescriptions(t *testing.T) {
	var all string
	for name, want := range describedCases {
		text := description(t, name)
		all += text + "\n\n"
		for form, text := range map[string]string{
			"as printed":     text,
			"from Windows":   "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
			"with CR alone":  withCR(text),
			"double-spaced":  strings.ReplaceAll(text, "\n", "\n\n"),
			"in colour":      strings.ReplaceAll(text, "\n", "\x1b[0m\n\x1b[1;33m"),
			"indented":       strings.TrimSpace(indented(text)),
			"spaces run out": regexp.MustCompile(`(\S) +`).ReplaceAllString(text, "$1 "),
		} {
			s, err := loadText(text)
			if err != nil || len(s.Pods()) != 1 {
				t.Fatalf("%s, %s: %v", name, form, err)
			}
			found := lifecycle.DiagnoseAll(s.Pods(), s)[0].Findings
			if scene.CausesOf(found) != want[0] || !strings.Contains(found[0].Summary, want[1]) {
				t.Errorf("%s, %s: %s: %s", name, form, scene.CausesOf(found), found[0].Summary)
			}
		}
	}
	if s, err := loadText(all); err != nil || len(s.Pods()) != len(describedCases) {
		t.Errorf("all in one text: %v", err)
	}
}

func TestATerminationMessageMayLookLikeAnything(t *testing.T) {
	const message = "      Message:   > app start\nEvents:\nState: none\n\n{\nfatal: boom\n\n"
	s, err := loadText(strings.Replace(description(t, "crash"), "      Exit Code:", message+"      Exit Code:", 1))
	if err != nil {
		t.Fatal(err)
	}
	if got := scene.Summaries(s)["web"]; !strings.HasSuffix(got, "fatal: boom") {
		t.Error(got)
	}
}

func TestADescribedPodThatWasStoppedHasNotCompleted(t *testing.T) {
	const finished = `Name: web
Namespace: shop
Node: n1/192.0.2.10
Status: Succeeded
Controlled By: OWNER/web
Containers:
  main:
    Image: app:1
    State: Terminated
      Reason: Completed
      Exit Code: 0
`
	const stopping = "Events:\n  Type    Reason   Age  From     Message\n  ----    ------   ---  ----     -------\n" +
		"  Normal  Killing  5m   kubelet  Stopping container main\n"
	for _, c := range []struct{ owner, events, want string }{
		{"Job", "", "succeeded: "}, {"Job", stopping, "unknown: it was stopped"}, {"ReplicaSet", "", "unknown: it was stopped"},
	} {
		s, err := loadText(strings.Replace(finished, "OWNER", c.owner, 1) + c.events)
		must(t, err)
		if got := scene.Summaries(s)["web"]; !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestADescriptionMeetsNoSLO(t *testing.T) {
	s := scene.MustLoad(t, "testdata/preempted.describe.txt")
	opts := timeline.LatencyOptions{SLOs: []timeline.SLO{{Stage: timeline.StageToRunning, Percentile: 50, Limit: time.Hour}}}
	if got := lifecycle.MeasureLatency(s.Pods(), s, s.Time, opts)[0].SLOs[0]; got.Verdict != diagnosis.Unknown {
		t.Errorf("it does not say when the pod was created, and got %+v", got)
	}
}
