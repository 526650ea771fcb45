package record

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

// A stand-in server that refuses everything leaves the dump with only what the caller holds.
func TestDumpWithoutTheCluster(t *testing.T) {
	c, err := client.New(&rest.Config{Host: scene.ForbiddingServer(t).URL}, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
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
	if _, err := os.Stat(filepath.Join(opts.Dir, "objects")); err == nil {
		t.Error("the Secret was written")
	}

	if err := os.WriteFile(filepath.Join(opts.Dir, files.DumpIndexFile), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Dump(t.Context(), c, opts); err == nil || scene.ReadFile(t, filepath.Join(opts.Dir, files.DumpIndexFile)) != "mine" {
		t.Errorf("someone else's dump.json was overwritten: %v", err)
	}
}
