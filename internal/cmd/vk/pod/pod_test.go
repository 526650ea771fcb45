package pod

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-trio/kubectl-trio/internal/cli"
)

const (
	testdata = "../../../../pkg/lifecycle/testdata/"
	captures = testdata + "captures/"
	trace    = testdata + "trace-v1.jsonl"
)

// run has no cluster: its kubeconfig does not exist.
func run(t *testing.T, stdin string, args ...string) (code cli.Code, stdout, stderr string) {
	var out, errOut strings.Builder
	app := cli.NewApp("vk", strings.NewReader(stdin), &out, &errOut)
	root := app.Root("", "")
	root.AddCommand(NewCommand(app))
	code = app.Execute(t.Context(), root, append([]string{"pod", "--kubeconfig", filepath.Join(t.TempDir(), "none")}, args...))
	return code, out.String(), errOut.String()
}

func TestWhyShowsEachCapturesFactInAFewLines(t *testing.T) {
	table, err := os.ReadFile(captures + "expected.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		row := strings.Split(strings.TrimSpace(line), "\t")
		args := []string{"why", "-f", captures + row[0], row[1], "--at", row[6]}
		logs, _ := filepath.Glob(captures + strings.TrimSuffix(row[0], "json") + "*.log")
		for _, file := range logs {
			flag := "--log="
			if strings.HasSuffix(file, ".previous.log") {
				flag = "--previous-log="
			}
			args = append(args, flag+strings.Split(filepath.Base(file), ".")[1]+"="+file)
		}
		code, out, errOut := run(t, "", args...)
		well := row[3] == "healthy" || row[3] == "succeeded"
		if !strings.Contains(out, row[5]) || strings.Count(out, "\n") >= 15 || (code == cli.OK) != well || errOut != "" {
			t.Errorf("%s: exit %d, want %q in:\n%s%s", row[0], code, row[5], out, errOut)
		}
	}
}

func TestOutcomes(t *testing.T) {
	for _, c := range []struct {
		args string
		code cli.Code
		says string
	}{
		{"why -f " + captures + "app-11.json deploy/app-11", cli.Unhealthy, "deployment/app-11: Failing"},
		{"why -f " + captures + "app-49.json", cli.OK, "healthy: Running"},
		{"why -f " + captures + "app-49.json -n other", cli.NoVerdict, "No pods found in other namespace"},
		{"why -f " + captures + "app-96.json --at 2027-01-01T00:00:00Z", cli.Unhealthy, "terminating-stuck-on-node"},
		{"why -f " + trace, cli.Unhealthy, "1 of 2 pods"},
		{"why -f " + trace + " typo", cli.Failed, `pod "typo" not found in`},
		{"why -f " + trace + " deploy/typo", cli.Failed, "deployment/typo not found"},
		{"why -f " + trace + " crash --log typo=x", cli.Failed, `no container "typo"`},
		{"why -f " + trace + " --log main=x", cli.Usage, "name the pod"},
		{"why -f " + testdata + "dump-v1/nodes", cli.Failed, "holds no pods"},
		{"why -f " + testdata + "dump-v1-objects", cli.Unhealthy, "reservation gone, which does not exist"},
		{"why -f " + testdata + "dump-v1-objects deploy/web", cli.Unhealthy, `storageclass.storage.k8s.io "fast" not found`},
		{"why -f " + testdata + "dump-v1-objects rs/web-abc pvc/data", cli.Unhealthy, "persistentvolumeclaim/data: Failing"},
		{"why -f absent.yaml", cli.Failed, "absent.yaml: "},
		{"why --at 2027-01-01T00:00:00Z", cli.Usage, "--at needs -f"},
		{"why -f x --at noon", cli.Usage, "with its zone"},
		{"why shop/deploy/web", cli.Usage, "give a namespace with -n"},
		{"why --manifest x -A", cli.Usage, "neither -l nor -A"},
		{"wait svc/web --min 2", cli.Usage, "service/web is none"},
		{"wait web --for deleted --stable-for 1m", cli.Usage, "only a wait for ready"},
		{"why -f " + captures + "app-11.json deploy app-11", cli.Unhealthy, "deployment/app-11: Failing"},
		{"why -f " + captures + "app-11.json deploy/app-11 -o markdown", cli.Unhealthy, "## deployment/app-11: Failing"},
		{"wait --for running", cli.Usage, "ready, succeeded or deleted"},
		{"wait deploy/web --for succeeded", cli.Usage, "run for ever"},
		{"wait a --min 2", cli.Usage, "can never be met"},
		{"trace --out x make", cli.Usage, "put -- before"},
		{"trace", cli.Usage, "missing --out"},
		{"dump", cli.Usage, "missing --dir"},
		{"latency --slo p99=5", cli.Usage, "no unit"},
		{"latency --slo=", cli.Usage, "empty"},
		{"latency --group-by zone", cli.Usage, "cannot group by"},
		{"latency -f " + trace + " --slo p99=5s", cli.Unhealthy, "SLO to-ready:p99=5s missed: 12.9"},
		{"latency -f " + trace + " --slo pull:max=1s,p50=5s", cli.OK, "SLO pull:max=1s met: 38ms"},
	} {
		code, out, errOut := run(t, "", strings.Fields(c.args)...)
		if code != c.code || !strings.Contains(out+errOut, c.says) {
			t.Errorf("%s: exit %d, want %d with %q:\n%s%s", c.args, code, c.code, c.says, out, errOut)
		}
	}
}

func TestCustomResourcesInAPasteNeedNoName(t *testing.T) {
	const widget = "{apiVersion: example.test/v1, kind: Widget, metadata: {name: a, namespace: shop, uid: a}, status: {phase: PHASE}}\n"
	const itsPod = `---
{apiVersion: v1, kind: Pod, spec: {containers: [{name: main}]}, status: {phase: Succeeded}, metadata: {name: p, namespace: shop, uid: p,
  ownerReferences: [{apiVersion: example.test/v1, kind: Widget, name: a, uid: a, controller: true}]}}`
	for _, c := range []struct {
		command, phase, more string
		code                 cli.Code
		says                 string
	}{
		{"why", "Failed", "", cli.Unhealthy, "widget.example.test/a: Failing"},
		{"why", "Ready", "", cli.OK, "widget.example.test/a: Healthy"},
		{"why", "Failed", itsPod, cli.Unhealthy, "object-failed"},
		{"latency", "Ready", "", cli.Failed, "holds no pods"},
	} {
		code, out, errOut := run(t, strings.Replace(widget, "PHASE", c.phase, 1)+c.more, c.command, "-f", "-")
		if code != c.code || !strings.Contains(out+errOut, c.says) {
			t.Errorf("%+v: exit %d:\n%s%s", c, code, out, errOut)
		}
	}
}

func TestTimelineBars(t *testing.T) {
	_, out, _ := run(t, "", "timeline", "-f", trace, "web")
	want := `pod/web: Healthy (namespace shop)
STAGE         TOOK     TIMELINE                   DETAIL
gated         4.487s   ████████
scheduling    0.009s           ▏                  to node-1
sandbox       0.602s           █                  with volumes
pull setup    0.000s            ▏                 already on the node
init setup    2s                 ████
`
	if diff := cmp.Diff(want, out[:min(len(want), len(out))]); diff != "" {
		t.Error(diff)
	}
}

func TestTablesFit(t *testing.T) {
	for _, args := range [][]string{{"timeline"}, {"latency", "--group-by=image"}} {
		_, out, _ := run(t, "", append(args, "-f", captures)...)
		for line := range strings.Lines(out) {
			if utf8.RuneCountInString(line) > 101 {
				t.Errorf("%s: %s", args[0], line)
			}
		}
	}
}

func TestPageIsSelfContainedAndEscaped(t *testing.T) {
	const hostile = `"></span><script>alert(1)</script>\e[2J`
	pod := strings.ReplaceAll(`{apiVersion: v1, kind: Pod, metadata: {name: "X", namespace: "X", creationTimestamp: "2026-03-01T12:00:00Z"},
spec: {schedulingGates: [{name: "X"}], containers: [{name: "X"}]}, status: {phase: Pending}}`, "X", `\`+hostile)
	code, page, errOut := run(t, pod, "timeline", "-f", "-", "-f", trace, "-o", "html")
	if code != cli.OK || strings.Count(page, "<details") != 3 || !strings.Contains(page, "&lt;script&gt;alert") {
		t.Fatalf("exit %d: %s%s", code, errOut, page)
	}
	for _, bad := range []string{"<script>alert", "\x1b", "ZgotmplZ", "http://", "https://", " src=", " href="} {
		if strings.Contains(page, bad) {
			t.Errorf("the page holds %q", bad)
		}
	}
}
