package vnode

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// nodeProxy is a stand-in for an API server's node proxy, which serves no node on loopback.
func nodeProxy(t *testing.T, path string, code int, body string) *client.Client {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if want := "/api/v1/nodes/vk/proxy/" + path; r.URL.RequestURI() != want {
			t.Errorf("asked for %s, want %s", r.URL.RequestURI(), want)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	c, err := client.New(&rest.Config{Host: server.URL}, client.Options{})
	must(t, err)
	return c
}

const proxyDenied = `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Forbidden","code":403,
	"message":"nodes \"vk\" is forbidden: User \"u\" cannot get resource \"nodes/proxy\""}`

func TestLoad(t *testing.T) {
	const figures = `"cpu":{"usageNanoCores":250000000},"memory":{"workingSetBytes":1000}`
	requests := func(reason string) Load {
		return Load{Source: LoadRequests, CPUMillis: 7, MemoryBytes: 9, Reason: reason}
	}
	for name, tc := range map[string]struct {
		code int
		body string
		want Load
	}{
		"the node's own": {200, `{"node":{` + figures + `},"pods":[{` + figures + `}]}`, Load{Source: LoadUsage, CPUMillis: 250, MemoryBytes: 1000}},
		"pods only":      {200, `{"pods":[{` + figures + `},{"containers":[{` + figures + `}]}]}`, Load{Source: LoadUsage, CPUMillis: 500, MemoryBytes: 2000}},
		"no figures":     {200, `{"node":{},"pods":[{}]}`, requests("the node reports no usage")},
		"forbidden":      {403, proxyDenied, requests("nodes/proxy: forbidden")},
	} {
		// The node was well when it was read, which by the real clock is long ago.
		n := testNode(t)
		got := loadOf(t.Context(), nodeProxy(t, "stats/summary", tc.code, tc.body), n, n.summarize(&Resources{CPUMillis: 7, MemoryBytes: 9}, testNow))
		if diff := cmp.Diff(tc.want, *got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestProbeEndpoint(t *testing.T) {
	for _, tc := range []struct {
		code                       int
		body                       string
		reached, failed, forbidden bool
	}{
		{code: 200, reached: true},
		{code: 404, reached: true},
		{code: 401, failed: true},
		{code: 403, failed: true},
		{code: 503, failed: true},
		{code: 403, body: proxyDenied, forbidden: true},
	} {
		got := probeEndpoint(t.Context(), nodeProxy(t, "healthz", tc.code, tc.body), testNode(t), nil, testNow)
		if got.reached != tc.reached || (got.failure != nil) != tc.failed || (got.forbidden != "") != tc.forbidden {
			t.Errorf("%d %s: got %+v", tc.code, tc.body, got)
		}
	}
}
