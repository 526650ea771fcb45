//go:build root && linux

package cri

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

func TestRootPull(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	registry := containerd.StartRegistry(t, "user", "hunter2")
	image := registry.Push("team/app", containerd.BuildBusybox(t, containerd.ImageConfig{Entrypoint: []string{"echo", "from"}, Cmd: []string{"nobody"}}))
	wrong, right := provider.Credential{Username: "user", Password: "hunter1"}, provider.Credential{Username: "user", Password: "hunter2"}
	c := r.container("containers: [{image: '"+image+"', args: [the pod]}]", "")

	fails := func(image, reason, text string, credentials ...provider.Credential) {
		t.Helper()
		c := c
		c.Spec.Image, c.Credentials = image, credentials
		err := r.PullImage(t.Context(), c)
		wantError(t, err, text)
		wait := &provider.WaitError{}
		if errors.As(err, &wait); wait.Reason != reason || err != nil && strings.Contains(err.Error(), "hunter") {
			t.Errorf("got reason %q and %v, want reason %q and no password", wait.Reason, err, reason)
		}
	}
	fails(image, "", "auth")
	fails(image, "", "401 Unauthorized", wrong)
	fails(registry.Host+"/team/none:1", "", "not found", right)
	registry.SetUnavailable(true)
	fails(image, "RegistryUnavailable", "503 Service Unavailable", right)
	registry.SetUnavailable(false)

	closed, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, closed.Close())
	fails(closed.Addr().String()+"/app:1", "RegistryUnavailable", "connection refused")

	if has, err := r.HasImage(t.Context(), c); has || err != nil {
		t.Fatalf("before the pull, HasImage gave %v, %v", has, err)
	}
	c.Credentials = []provider.Credential{wrong, right}
	must(t, r.PullImage(t.Context(), c))
	r.wantOutput(c, "from the pod\n")

	r.containerd.Kill()
	fails(image, "", "cannot reach the container runtime", right)
}
