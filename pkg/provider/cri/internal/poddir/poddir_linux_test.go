package poddir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

var web = provider.PodRef{Namespace: "team", Name: "web", UID: "uid-1"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReadsVersion1(t *testing.T) {
	if got, err := Root("testdata/v1").List(); err != nil || !slices.Equal(got, []provider.PodRef{web}) {
		t.Errorf("got %v (%v), want %v", got, err, web)
	}
}

func TestRecordAfterACrashOrAnUpgrade(t *testing.T) {
	root := Root(t.TempDir())
	dir, err := root.Pod(web)
	must(t, err)
	must(t, dir.Create())
	record := filepath.Join(dir.path, recordName)

	must(t, os.WriteFile(record, nil, 0o600))
	if got, err := root.List(); err != nil || !slices.Equal(got, []provider.PodRef{{UID: web.UID}}) {
		t.Errorf("with an empty record: got %v (%v), want the UID", got, err)
	}
	must(t, dir.Create())
	if got, err := root.List(); err != nil || !slices.Equal(got, []provider.PodRef{web}) {
		t.Errorf("after Create: got %v (%v), want %v", got, err, web)
	}
	must(t, os.WriteFile(record, []byte(`{"version":2}`), 0o600))
	if _, err := root.List(); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer version gave %v", err)
	}
}

func TestNamesStayInsideTheirDirectory(t *testing.T) {
	root := Root(t.TempDir())
	for _, name := range []string{"", ".", "..", "../x", "/x"} {
		if _, err := root.Pod(provider.PodRef{UID: types.UID(name)}); err == nil {
			t.Errorf("accepted the UID %q", name)
		}
		if _, err := root.Attempt(provider.ID{Pod: web, Container: name}); err == nil {
			t.Errorf("accepted the container name %q", name)
		}
		if err := project(t.TempDir(), []provider.File{{Path: name}}, nil); err == nil {
			t.Errorf("accepted the file path %q", name)
		}
	}
}

func TestProjectReplacesAllFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, project(dir, []provider.File{{Path: "gone", Mode: 0o644}, {Path: "sub/key", Data: []byte("old"), Mode: 0o644}}, nil))
	files := []provider.File{{Path: "sub/key", Data: []byte("new"), Mode: 0o400}}
	must(t, project(dir, files, nil))

	key := filepath.Join(dir, "sub", "key")
	content, err := os.ReadFile(key)
	must(t, err)
	before, err := os.Stat(key)
	must(t, err)
	if string(content) != "new" || before.Mode() != 0o400 {
		t.Errorf("got %q with mode %v", content, before.Mode())
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 3 {
		t.Errorf("got %v, want one version, ..data and sub", entries)
	}

	must(t, project(dir, files, nil))
	if after, err := os.Stat(key); err != nil || !os.SameFile(before, after) {
		t.Errorf("a file was written again although nothing changed (%v)", err)
	}
}

func TestAllMountsButHostPathsAreRelabelled(t *testing.T) {
	c := provider.Container{ID: provider.ID{Pod: web, Container: "main"}, Pod: &corev1.Pod{}}
	c.Pod.Spec.Volumes = []corev1.Volume{
		{Name: "own", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: t.TempDir()}}},
	}
	c.Spec.TerminationMessagePath = "/message"
	c.Spec.VolumeMounts = []corev1.VolumeMount{{Name: "own", MountPath: "/own"}, {Name: "host", MountPath: "/host"}}
	attempt, err := Root(t.TempDir()).Attempt(c.ID)
	must(t, err)
	mounts, err := attempt.Prepare(c, nil)
	must(t, err)
	var relabelled []string
	for _, m := range mounts {
		if m.GetSelinuxRelabel() {
			relabelled = append(relabelled, m.GetContainerPath())
		}
	}
	if want := []string{"/own", "/etc/hosts", "/message"}; !slices.Equal(relabelled, want) {
		t.Errorf("got %v, want %v", relabelled, want)
	}
}
