package nomad

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/nomadagent"
)

// gateway puts TLS and a token check in front of the agent, which has neither, and counts requests.
func gateway(t *testing.T, token string) (address, caCert string, requests *atomic.Int64) {
	target, _ := url.Parse(agent(t).Address)
	proxy := httputil.NewSingleHostReverseProxy(target)
	requests = new(atomic.Int64)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Header.Get("X-Nomad-Token") != token {
			http.Error(w, "Permission denied", http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	caCert = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return server.URL, caCert, requests
}

func TestCapacityComesFromTheClients(t *testing.T) {
	t.Parallel()
	address, caCert, _ := gateway(t, "right")
	env := map[string]string{"NOMAD_ADDR": address, "NOMAD_CACERT": caCert, "NOMAD_TOKEN": "right", "NOMAD_REGION": "global"}
	values, err := Definition().Resolve(provider.Values{"driver": driverRawExec, "mhzPerCpu": "2500"}, func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	info, err := openNew(t, values).Info(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	clients, _, err := agent(t).API.Nodes().List(nil)
	if err != nil {
		t.Fatal(err)
	}
	client, _, err := agent(t).API.Nodes().Info(clients[0].ID, nil)
	if err != nil {
		t.Fatal(err)
	}
	if info.Capacity.Cpu().Value() != nomadagent.TotalMHz/2500 || info.Capacity.Memory().Value() != client.NodeResources.Memory.MemoryMB<<20 ||
		info.OS != runtime.GOOS || info.Arch != runtime.GOARCH || info.Version != clients[0].Version {
		t.Errorf("got %+v", info)
	}
	info, err = openNew(t, nil).Info(t.Context())
	if cores := client.Attributes["cpu.numcores"]; err != nil || info.Capacity.Cpu().String() != cores {
		t.Errorf("without mhzPerCpu: %s CPUs, %v; want the client's %s", info.Capacity.Cpu(), err, cores)
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	t.Parallel()
	address, caCert, _ := gateway(t, "right")
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	for _, c := range []struct {
		given provider.Values
		want  string
	}{
		{provider.Values{"address": "127.0.0.1:4646"}, "address must be a URL"},
		{provider.Values{"address": strings.Replace(closed.URL, "//", "//me:hunter2@", 1)}, "cannot reach Nomad at " + closed.URL},
		{provider.Values{"address": address}, "certificate signed by unknown authority"},
		{provider.Values{"address": address, "caCert": caCert, "token": "hunter2"}, "check the token"},
		{provider.Values{"caCert": caCert + ".absent"}, "cannot load the TLS files"},
		{provider.Values{"region": "mars"}, "No path to region"},
		{provider.Values{"namespace": "absent"}, `namespace "absent" does not exist`},
		{provider.Values{"namespace": "*"}, "one Nomad namespace"},
		{provider.Values{"datacenters": "mars"}, "the datacenters mars"},
		{provider.Values{"nodePool": "gpu"}, `the node pool "gpu"`},
		{provider.Values{"driver": driverDocker}, "healthy docker driver"},
		{provider.Values{"defaultMemory": "512"}, "such as 512Mi"},
	} {
		if c.given["address"] == "" {
			c.given["address"] = agent(t).Address
		}
		p, err := tryOpen(at.NewOwner(), c.given)
		if err == nil {
			_, err = p.Info(t.Context())
		}
		if at.Mentions(t, err, c.want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("a credential shows in %q", err)
		}
	}
}

func TestListCostsThreeRequestsAtMost(t *testing.T) {
	t.Parallel()
	address, caCert, requests := gateway(t, "")
	p := openNew(t, provider.Values{"address": address, "caCert": caCert})
	at.Await(t, p, at.Start(t, p, at.Shell("true")), at.Exited)
	for range 20 {
		c := at.Shell("true")
		c.Pod.Annotations = map[string]string{datacentersAnnotation: "mars"}
		at.Start(t, p, c)
	}
	requests.Store(0)
	if statuses, err := p.List(t.Context()); len(statuses) != 21 || err != nil || requests.Load() != 3 {
		t.Errorf("%d statuses in %d requests, error %v", len(statuses), requests.Load(), err)
	}
}

func TestNotifyTellsOfARefusal(t *testing.T) {
	t.Parallel()
	p := openNew(t, provider.Values{"driver": driverDocker})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// The stream begins with recent events, so it needs no head start. A busy agent may close it, as a node allows for.
	at.Eventually(t, func() error {
		at.Start(t, p, at.Shell("true"))
		if err := p.Notify(ctx, cancel); ctx.Err() == nil {
			return fmt.Errorf("it ended before any change: %w", err)
		}
		return nil
	})
}
