package files_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

func indented(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") }

// surroundings hold POD where the pod was pasted.
var surroundings = []string{
	"$ kubectl get pod web -o yaml\nPOD$ \n",
	"me@box:~/shop$ k get po web -oyaml\nPODme@box:~/shop$",
	"[root@box ~]# oc get pod web -o yaml\nPOD[root@box ~]# \n",
	"PS C:\\Users\\me> kubectl get pod web -o yaml\r\nPODPS C:\\Users\\me> ",
	"➜  shop git:(main) ✗ kubectl get pod web -o yaml\nPOD",
	"kubectl get pod web -o yaml\nPOD",
	"```yaml\nPOD```\n",
	"It crashes. Note: no idea why.\n\n```\nfatal: not this\n{\"level\":\"error\"}\n```\n\n~~~console\n$ kubectl get pod web\nPOD~~~\nthanks: me\n",
	"$ kubectl get pods\nNAME   READY\nweb    0/1\n$ kubectl get pod web -o yaml\nWarning: old client\nPOD",
	"Pulled: registry.example/charts/shop:1.0\nDigest: sha256:0a\n---\n# Source: shop/pod.yaml\nPOD",
	"# kubectl logs web, saved before:\nPOD",
	"{code:yaml}\nPOD{code}\n",
}

func TestWhatSurroundsAPasteIsPassedOver(t *testing.T) {
	pod := saved(scene.New(t).Looping("Error", 1), "1")
	for _, around := range surroundings {
		for _, form := range []string{asYAML(pod), asJSON(pod), indented(asYAML(pod)) + "\n", description(t, "crash")} {
			s, err := loadText(strings.Replace(around, "POD", form, 1))
			if err != nil {
				t.Errorf("%q around %.20q: %v", around, form, err)
			} else if got := scene.Summaries(s); len(got) != 1 || !strings.HasPrefix(got["web"], "container-crash") {
				t.Errorf("%q around %.20q: %v", around, form, got)
			}
		}
	}
}

func prefixed(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+prefix) + "\n"
}

func TestAQuotedPasteIsRead(t *testing.T) {
	pod := saved(scene.New(t).Looping("Error", 1), "1")
	for _, form := range []string{asYAML(pod), asJSON(pod), description(t, "crash")} {
		s, err := loadText("You wrote:\n" + prefixed("> ", form))
		must(t, err)
		if got := scene.Summaries(s)["web"]; !strings.HasPrefix(got, "container-crash") || s.Origin.Partial != "" {
			t.Errorf("%.20q: %s %s", form, got, s.Origin.Partial)
		}
	}
}

func TestWhatAPasteHoldsAndIsNotReadMakesItIncomplete(t *testing.T) {
	well := asJSON(saved(scene.New(t).Ready(2), "1")) + "\n"
	for _, unread := range []string{
		prefixed("12:00:01 ", asYAML(saved(scene.New(t).Looping("Error", 1), "2"))),
		"Name: web\nNamespace: shop\nReplicas: 3 desired | 0 available\n",
	} {
		if s, err := loadText(well + unread); err != nil || s.Origin.Partial == "" {
			t.Errorf("%.30q passes unnoticed: %v", unread, err)
		}
	}
}

func TestAPastedLogBelongsToItsPod(t *testing.T) {
	s, err := loadText(description(t, "crash") + "$ kubectl -n shop logs --tail=9 web -p\napiVersion: none\nfatal: boom\n$ ")
	if err != nil {
		t.Fatal(err)
	}
	if got := scene.Summaries(s)["web"]; !strings.HasSuffix(got, "fatal: boom") {
		t.Error(got)
	}
}

func withCR(text string) string { return strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text) }

func TestLinesMayEndInCRAlone(t *testing.T) {
	pod := saved(scene.New(t).Looping("Error", 1), "1")
	const log = "$ kubectl -n shop logs web -p\n 10%|#  | 1/9\r 50%|## | 5/9\nfatal: boom\n$ \n"
	long := strings.Repeat("some words about it\n", 3270) // the pod straddles the end of a buffer
	for _, around := range append([]string{"POD", "POD\n" + log, log + "POD", long + "POD\n" + log}, surroundings...) {
		for _, form := range []string{asYAML(pod), asJSON(pod), description(t, "crash"), prefixed("> ", description(t, "crash"))} {
			clean := strings.Replace(around, "POD", form, 1)
			want, err := loadText(clean)
			must(t, err)
			for name, text := range map[string]string{
				"all": withCR(clean), "all but the last": withCR(clean) + "\n", "after other lines": "\n\n" + withCR(clean),
			} {
				if name == "after other lines" && strings.HasPrefix(around, long) {
					continue // so much prose cannot be told from a progress bar
				}
				got, err := files.Load(files.Options{Paths: []string{"-"}, Stdin: iotest.HalfReader(strings.NewReader(text))})
				if err != nil {
					t.Errorf("%s, %.30q around %.20q: %v", name, around, form, err)
				} else if got := scene.Summaries(got); len(got) != 1 || !maps.Equal(got, scene.Summaries(want)) {
					t.Errorf("%s, %.30q around %.20q: got %v, want %v", name, around, form, got, scene.Summaries(want))
				}
			}
		}
	}
}

func TestAProgressBarInAPastedLogKeepsItsCRs(t *testing.T) {
	log := strings.Repeat(" 10%|#  | 1/9\r", 6000) + "done\nfatal: boom\n"
	s, err := loadText(withCR(description(t, "crash")) + "\n$ kubectl -n shop logs web -p\n" + log)
	must(t, err)
	if logs := s.Logs(); len(logs) != 1 || logs[0].Text != log {
		t.Errorf("the log has changed: %d logs", len(logs))
	}
}

func TestADescriptionInADirectoryIsFoundWhateverItsLineEnds(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r", "\n\n"} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "web.txt"), []byte(strings.ReplaceAll(description(t, "crash"), "\n", end)), 0o600))
		if got := scene.Summaries(scene.MustLoad(t, dir))["web"]; !strings.HasPrefix(got, "container-crash") {
			t.Errorf("%q: got %q", end, got)
		}
	}
}

func TestWatchEvents(t *testing.T) {
	event := func(change string, s *scene.Scene) string {
		return asJSON(map[string]any{"type": change, "object": saved(s, "")})
	}
	s, err := loadText(event("ADDED", scene.New(t).Ready(2)) + event("MODIFIED", scene.New(t).Looping("Error", 1)) +
		event("DELETED", scene.New(t).Looping("Error", 1).Deleted(100, 0)))
	if err != nil {
		t.Fatal(err)
	}
	if got := scene.Summaries(s)["web"]; !strings.HasPrefix(got, "container-crash") || !s.Gone(s.Pods()[0]) {
		t.Error(got)
	}
}

func TestErrorsInAPasteNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"apiVersion: v1\nitems:\n- {apiVersion: v1, kind: Pod}\n": "is the file cut short?",
		"NAME READY\nweb 0/1\n":                                   "standard input: line 1: not a Kubernetes object",
		"$ kubectl get pod\n```\napiVersion: v1\na: 1\na: 2\n":    `line 5: duplicate key "a"`,
		"apiVersion: v1\nkind: Pod\nstatus: {startTime: noon}\n":  `status.startTime: "noon" is not a time`,
		"Name: web\nNamespace: shop\nContainers:\nmain:\n":        "has lost its indentation",
		"\xfd7zXZ\x00\x00": "nor a .tar.gz or .zip archive",
	} {
		if _, err := loadText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	pod := saved(scene.New(f).Looping("Error", 1), "1")
	for _, around := range surroundings {
		f.Add(strings.Replace(around, "POD", asYAML(pod), 1))
	}
	for name := range describedCases {
		f.Add(description(f, name))
	}
	f.Add(asJSON(pod) + "==== START logs for container main of pod shop/web ====\nboom\n")
	for _, pack := range packers {
		f.Add(string(pack(f, map[string]string{"cluster-resources/pods/shop.json": "[" + asJSON(pod) + "]"})))
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := loadText(text)
		if err != nil {
			return
		}
		for _, d := range lifecycle.DiagnoseAll(s.Pods(), s) {
			if len(d.Findings) == 0 {
				t.Fatalf("got %+v", d)
			}
		}
	})
}
