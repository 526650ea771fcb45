//go:build release

// Package release checks what a user installs. Run it with make release-check.
package release

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/test/programs"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
)

var plugins = []string{"vk", "jobset", "khjob"}

// shell runs commands in one directory with one environment.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func checkout(t *testing.T, env ...string) shell {
	t.Helper()
	root, err := programs.RepositoryRoot()
	must(t, err)
	return shell{t: t, dir: root, env: append(os.Environ(), env...)}
}

// run returns both streams of a command that must succeed.
func (s shell) run(name string, args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), name, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func (s shell) expect(pattern, name string, args ...string) {
	s.t.Helper()
	if out := s.run(name, args...); !regexp.MustCompile("(?m)" + pattern).MatchString(out) {
		s.t.Errorf("%s %s: want %q in:\n%s", filepath.Base(name), strings.Join(args, " "), pattern, out)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConfiguration(t *testing.T) {
	for tool, args := range map[*programs.Package][]string{&programs.Goreleaser: {"check"}, &programs.Actionlint: nil} {
		path, err := tool.Path(t.Context())
		must(t, err)
		checkout(t).run(path, args...)
	}
}

func TestGoInstall(t *testing.T) {
	bin := t.TempDir()
	sh := checkout(t, "GOBIN="+bin)
	// go install PATH@VERSION refuses a module that has either directive.
	if module := sh.run("go", "mod", "edit", "-print"); regexp.MustCompile(`(?m)^(replace|exclude)\b`).MatchString(module) {
		t.Error("go.mod has a replace or exclude directive")
	}
	// Go reads the version from git, but not in a linked work tree.
	clone := t.TempDir()
	sh.run("git", "clone", "--quiet", ".", clone)
	sh.run("go", "-C", clone, "install", "-buildvcs=auto", "-ldflags=-s -w", "./cmd/...")
	for _, plugin := range plugins {
		sh.expect(`^kubectl-`+plugin+` v\d+\.\d+\.\d+`, filepath.Join(bin, "kubectl-"+plugin), "version")
	}
}

// TestSnapshot takes goreleaser's archives for this platform through krew's validator and krew itself.
func TestSnapshot(t *testing.T) {
	dist, tools, krewRoot := filepath.Join(t.TempDir(), "release"), t.TempDir(), t.TempDir()
	paths, err := programs.Kubernetes().Find(t.Context())
	must(t, err)
	must(t, os.Symlink(paths["kubectl"], filepath.Join(tools, "kubectl")))
	sh := checkout(t, "KREW_ROOT="+krewRoot, "PATH="+tools+":"+os.Getenv("PATH"))
	sh.run("go", "-C", "hack/tools/krew", "build", "-o", tools, "tool")
	must(t, os.Rename(filepath.Join(tools, "krew"), filepath.Join(tools, "kubectl-krew")))

	sh.run("hack/dist", dist, runtime.GOOS+"_"+runtime.GOARCH)
	archives := httptest.NewServer(http.FileServer(http.Dir(dist)))
	defer archives.Close()
	sh.run("hack/krew-manifests", dist, archives.URL)
	for _, plugin := range plugins {
		sh.run(filepath.Join(tools, "validate-krew-manifest"), "-manifest", filepath.Join(dist, "krew", plugin+".yaml"))
	}

	sh.run("hack/krew-install", dist)
	for _, plugin := range plugins {
		sh.expect(`^kubectl-`+plugin+` v\d+\.\d+\.\d+-snapshot\.g`, filepath.Join(krewRoot, "bin", "kubectl-"+plugin), "version")
	}
}

// TestManifestsOfEveryPlatform covers the platforms that the snapshot above does not build.
func TestManifestsOfEveryPlatform(t *testing.T) {
	dist, sum := t.TempDir(), strings.Repeat("0", 64)
	var checksums strings.Builder
	for _, plugin := range plugins {
		for _, platform := range []string{"darwin_arm64.tar.gz", "windows_amd64.zip"} {
			checksums.WriteString(sum + "  kubectl-" + plugin + "_v1.2.3-rc.1_" + platform + "\n")
		}
	}
	must(t, os.WriteFile(filepath.Join(dist, "checksums.txt"), []byte(checksums.String()), 0o600))
	checkout(t).run("hack/krew-manifests", dist)

	manifest, err := os.ReadFile(filepath.Join(dist, "krew", "vk.yaml"))
	must(t, err)
	const download = "https://github.com/kubectl-trio/kubectl-trio/releases/download/v1.2.3-rc.1/kubectl-vk_v1.2.3-rc.1_"
	want := `  version: v1.2.3-rc.1
  platforms:
  - selector:
      matchLabels: {os: darwin, arch: arm64}
    uri: ` + download + `darwin_arm64.tar.gz
    sha256: "` + sum + `"
    bin: kubectl-vk
  - selector:
      matchLabels: {os: windows, arch: amd64}
    uri: ` + download + `windows_amd64.zip
    sha256: "` + sum + `"
    bin: kubectl-vk.exe
`
	if !strings.HasSuffix(string(manifest), want) {
		t.Errorf("the manifest does not end in\n%s\nbut is\n%s", want, manifest)
	}
}

// TestKrewInstall installs into an empty root, and uses each plugin as a user would: through kubectl, away from the checkout.
func TestKrewInstall(t *testing.T) {
	krewRoot, dist := filepath.Join(t.TempDir(), "krew"), t.TempDir()
	installer := checkout(t, "KREW_ROOT="+krewRoot)
	installer.run("make", "krew-install", "DIST="+dist, "RELEASE_VERSION=v0.0.1-check")
	// A second install must replace the first, although krew by itself would skip it.
	installed := filepath.Join(krewRoot, "store", "vk", "v0.0.1-check", "LICENSE")
	must(t, os.Remove(installed))
	installer.run("hack/krew-install", filepath.Join(dist, "local"))
	_, err := os.Stat(installed)
	must(t, err)

	cluster, err := sandbox.Start(t.Context(), sandbox.Options{InstallCRDs: func(ctx context.Context, config *rest.Config) error {
		return kuberhealthy.InstallCRDs(ctx, config, kuberhealthy.V2, "")
	}})
	must(t, err)
	defer func() { _ = cluster.Stop() }()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "simulated", Labels: map[string]string{"type": "kwok"}}}
	_, err = cluster.Client.Kube.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	must(t, err)

	home := t.TempDir()
	user := shell{t: t, dir: home, env: []string{"HOME=" + home, "KUBECONFIG=" + cluster.Kubeconfig, "PATH=" + filepath.Join(krewRoot, "bin")}}
	for _, plugin := range plugins {
		user.expect(`^kubectl-`+plugin+` v0\.0\.1-check `, cluster.Kubectl, plugin, "version")
	}
	user.expect(`^simulated +kwok `, cluster.Kubectl, "vk", "list")
	user.expect(`^No .* found`, cluster.Kubectl, "jobset", "list")
	user.expect(`^No .* found`, cluster.Kubectl, "khjob", "list")
	user.run(cluster.Kubectl, "vk", "completion", "install")
	_, err = os.Stat(filepath.Join(krewRoot, "bin", "kubectl_complete-vk"))
	must(t, err)
}
