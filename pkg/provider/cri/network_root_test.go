//go:build root && linux

package cri

import (
	"io"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

func TestRootNames(t *testing.T) {
	r := newRig(t, containerd.Options{}, provider.Values{"clusterDns": "10.0.0.10", "resolvConf": ""})
	c := r.container("{hostname: worker-0, subdomain: train, hostAliases: [{ip: 192.0.2.7, hostnames: [a.test, b.test]}]}",
		"hostname; tail -n 2 /etc/hosts; cat /etc/resolv.conf")
	sandbox, err := r.StartPod(t.Context(), c.Pod)
	must(t, err)
	r.wantOutput(c, "worker-0\n"+sandbox.IPs[0]+"\tworker-0.train.team.svc.cluster.local\tworker-0\n192.0.2.7\ta.test\tb.test\n"+
		"search team.svc.cluster.local svc.cluster.local cluster.local\nnameserver 10.0.0.10\noptions ndots:5\n")
}

func (r *rig) awaitGreeting(id provider.ID, port int) {
	r.t.Helper()
	r.eventually("a greeting", func() bool {
		conn, err := r.Dial(r.t.Context(), id, port)
		if err != nil {
			return false
		}
		defer conn.Close()
		greeting, _ := io.ReadAll(conn)
		return string(greeting) == "hello\n"
	})
}

func TestRootDialWorksWhileTheRuntimeIsDown(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	c := r.container("{}", "nc -ll -p 8080 -e echo hello")
	r.start(c)
	r.reopen()
	r.awaitGreeting(c.ID, 8080)
	r.containerd.Kill()
	r.awaitGreeting(c.ID, 8080)
	_, err := r.Dial(t.Context(), c.ID, 8081)
	wantError(t, err, "connection refused")
}

func TestRootWithoutPodNetwork(t *testing.T) {
	r := newRig(t, containerd.Options{NoPodNetwork: true}, nil)
	_, err := r.Info(t.Context())
	wantError(t, err, "configure CNI, or set allowHostNetwork")
	wantError(t, r.tryStart(r.container("hostNetwork: true", "true")), "--cri-allow-host-network")

	r.given["allowHostNetwork"] = "true"
	r.reopen()
	info, err := r.Info(t.Context())
	must(t, err)
	if details := strings.Join(info.Details, "\n"); !strings.Contains(details, "only hostNetwork pods") {
		t.Errorf("the details do not mention the network:\n%s", details)
	}
	wantError(t, r.tryStart(r.container("{}", "true")), "cni plugin not initialized")
	if sandboxes := r.containerd.Sandboxes(t); len(sandboxes) > 0 {
		t.Errorf("a sandbox is left: %v", sandboxes)
	}
	c := r.container("hostNetwork: true", "nc -ll -p 8082 -e echo hello")
	r.start(c)
	r.awaitGreeting(c.ID, 8082)
}
