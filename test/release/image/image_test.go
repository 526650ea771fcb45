//go:build release && root && linux

// Package image runs the image that make release-check has built, under real containerd.
package image

import (
	"os"
	"strings"
	"testing"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

func TestMain(m *testing.M) {
	containerd.Isolate()
	m.Run()
}

func TestRootImageRuns(t *testing.T) {
	// A kubelet asks for kubectl-trio:check under this name.
	const name = "docker.io/library/kubectl-trio:check"
	archive, err := os.Open("../../../dist/check/image.tar")
	if err != nil {
		t.Fatalf("run make release-check, which builds the archive: %v", err)
	}
	defer archive.Close()
	rt := containerd.Start(t, containerd.Options{})
	rt.ImportArchive(t, name, archive)

	status, err := rt.Images.ImageStatus(t.Context(), &runtimeapi.ImageStatusRequest{Image: &runtimeapi.ImageSpec{Image: name}})
	if uid := status.GetImage().GetUid().GetValue(); err != nil || uid != 65532 {
		t.Errorf("the image runs as user %d (%v), want 65532", uid, err)
	}
	for _, plugin := range []string{"kubectl-vk", "kubectl-jobset", "kubectl-khjob"} {
		out, err := rt.Ctr(t, "run", "--rm", "--read-only", name, plugin, plugin, "version").CombinedOutput()
		if err != nil || !strings.Contains(string(out), plugin+" v0.0.1-check ") {
			t.Errorf("%s version: %v\n%s", plugin, err, out)
		}
	}
}
