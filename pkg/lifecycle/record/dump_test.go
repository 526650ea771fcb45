package record

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/format"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

// A stand-in server that refuses everything leaves the dump with only what the caller holds.
func TestDumpWithoutTheCluster(t *testing.T) {
	c := refusingClient(t)
	pod := scene.New(t).Named("../../web").Looping("Error", 1).Pod
	pod.Namespace, pod.Spec.Containers[0].Name, pod.Status.ContainerStatuses[0].Name = "..", "/etc/x", "/etc/x"
	parent := t.TempDir()
	opts := DumpOptions{
		Dir: filepath.Join(parent, "out"), Pods: []*corev1.Pod{pod},
		Objects: []runtime.Object{&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}, StringData: map[string]string{"k": "hunter2"}}},
		Logs:    []evidence.Log{{Namespace: pod.Namespace, Pod: pod.Name, Container: "/etc/x", Text: "caught in time\n"}},
	}
	for range 2 { // a second dump may share the directory
		result, err := Dump(t.Context(), c, opts)
		if err != nil || !result.Missing.Forbids("nodes") {
			t.Fatalf("got %+v, %v", result, err)
		}
	}
	if got := scene.Summaries(scene.MustLoad(t, opts.Dir))[pod.Name]; !strings.HasSuffix(got, "caught in time") {
		t.Errorf("read back as %q", got)
	}
	if entries, _ := os.ReadDir(parent); len(entries) != 1 {
		t.Errorf("the dump left its directory: %v", entries)
	}
	expectPrivate(t, opts.Dir)

	if err := os.WriteFile(filepath.Join(opts.Dir, format.IndexFile), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Dump(t.Context(), c, opts); err == nil || scene.ReadFile(t, filepath.Join(opts.Dir, format.IndexFile)) != "mine" {
		t.Errorf("someone else's dump.json was overwritten: %v", err)
	}
}

func refusingClient(t *testing.T) *client.Client {
	c, err := client.New(&rest.Config{Host: scene.ForbiddingServer(t).URL}, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func expectPrivate(t *testing.T, dir string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		if !entry.IsDir() && strings.Contains(scene.ReadFile(t, path), "hunter2") {
			t.Errorf("%s holds the password", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestADumpHidesOnePodsPasswordInTheLogOfAnother(t *testing.T) {
	db, web := scene.New(t).Named("db").Ready(2), scene.New(t).Looping("Error", 1)
	db.Main().Env = []corev1.EnvVar{{Name: "POSTGRES_PASSWORD", Value: "hunter2"}}
	dir := filepath.Join(t.TempDir(), "out")
	log := evidence.LogKey{Pod: client.RefOf(web.Pod), Container: "main"}.Log("fatal: db refused hunter2\n")
	opts := DumpOptions{Dir: dir, Pods: []*corev1.Pod{db.Pod, web.Pod}, Logs: []evidence.Log{log}}
	if _, err := Dump(t.Context(), refusingClient(t), opts); err != nil {
		t.Fatal(err)
	}
	expectPrivate(t, dir)
	if got := scene.Summaries(scene.MustLoad(t, dir))["web"]; !strings.HasSuffix(got, "fatal: db refused ***") {
		t.Error(got)
	}
}

func TestOddCharactersSurviveADump(t *testing.T) {
	for _, message := range []string{"it\u00e2\u0080\u0099s broken", "\ufffe\x00\x1b\u0085", "\n  two\n\tlines \n", "yes", "\u2028---"} {
		pod := scene.New(t).Failed("Odd", message).Pod
		dir := t.TempDir()
		if _, err := Dump(t.Context(), refusingClient(t), DumpOptions{Dir: dir, Pods: []*corev1.Pod{pod}}); err != nil {
			t.Fatal(err)
		}
		if got := scene.MustLoad(t, dir).Pods()[0].Status.Message; got != message {
			t.Errorf("got %q, want %q", got, message)
		}
	}
}

func TestAFailedDumpDoesNotLeaveTheLastOneInForce(t *testing.T) {
	dir, c := t.TempDir(), refusingClient(t)
	well := DumpOptions{Dir: dir, Pods: []*corev1.Pod{scene.New(t).Named("well").Ready(2).Pod}}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := Dump(stopped, c, well); err != nil || scene.MustLoad(t, dir).Origin.Partial == "" {
		t.Errorf("a dump that was stopped is not flagged: %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "pods", "shop", "web"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Dump(t.Context(), c, DumpOptions{Dir: dir, Pods: []*corev1.Pod{scene.New(t).Looping("Error", 1).Pod}}); err == nil {
		t.Fatal("a file was in the way of the pod's directory")
	}
	if _, err := files.Load(files.Options{Paths: []string{dir}}); err == nil || !strings.Contains(err.Error(), "never finished") {
		t.Errorf("got %v", err)
	}
}

func TestATraceReplacesOnlyATrace(t *testing.T) {
	for content, replaced := range map[string]bool{
		"": true, `{"kind":"PodTrace","version":1}` + "\n{": true,
		"my notes": false, `{"about": "PodTrace"}`: false, `{"kind":"PodTrace","version":2}`: false,
	} {
		dir := filepath.Join(t.TempDir(), "out")
		path := filepath.Join(dir, "trace")
		if err := cmp.Or(os.Mkdir(dir, 0o700), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
		file, err := NewTraceFile(path)
		if err == nil {
			_, err = file.Write([]byte("new"))
			err = cmp.Or(err, file.Close())
			expectPrivate(t, dir)
		}
		if got := scene.ReadFile(t, path); (err == nil) != replaced || (got == "new") != replaced {
			t.Errorf("%q became %q: %v", content, got, err)
		}
	}
}

func TestChangesInADumpHoldNoValueOfAVariable(t *testing.T) {
	image := diagnosis.Change{Field: "spec.containers[main].image", From: "web:1", To: "web:2"}
	const variable = "spec.containers[main].env[MODE].value"
	findings := []diagnosis.Finding{{Changes: []diagnosis.Change{image, {Field: variable, To: "fast"}}}}
	newRedactor(false).blankChanges(findings)
	if got := findings[0].Changes; !slices.Equal(got, []diagnosis.Change{image, {Field: variable, To: "REDACTED"}}) {
		t.Errorf("got %v", got)
	}
}
