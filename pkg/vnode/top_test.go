package vnode

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/vnodetest"
)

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
		"forbidden":      {403, vnodetest.ProxyDenied, requests("nodes/proxy: forbidden")},
	} {
		// The node was well when it was read, which by the real clock is long ago.
		n := vnodetest.Node(t)
		got := loadOf(t.Context(), vnodetest.NodeProxy(t, "stats/summary", tc.code, tc.body), n, summarize(n, &Resources{CPUMillis: 7, MemoryBytes: 9}, vnodetest.Now))
		if diff := cmp.Diff(tc.want, *got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
