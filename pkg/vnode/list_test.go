package vnode

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/vnodetest"
)

// The server is a stand-in, since a real one shares this machine's clock.
func TestStalenessGoesByTheServersClock(t *testing.T) {
	kind := func(version, name string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: version, Kind: name} }
	for serverTime, want := range map[time.Time]Status{vnodetest.Now: StatusReady, vnodetest.Now.Add(time.Hour): StatusStale} {
		n := vnodetest.Node(t)
		n.Lease.Name = n.Name
		lists := map[string]runtime.Object{
			"nodes": &corev1.NodeList{TypeMeta: kind("v1", "NodeList"), Items: []corev1.Node{*n.Node}},
			"pods":  &corev1.PodList{TypeMeta: kind("v1", "PodList")},
			"leases": &coordinationv1.LeaseList{
				TypeMeta: kind("coordination.k8s.io/v1", "LeaseList"), Items: []coordinationv1.Lease{*n.Lease},
			},
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Date", serverTime.Format(http.TimeFormat))
			_ = json.NewEncoder(w).Encode(lists[path.Base(r.URL.Path)])
		}))
		t.Cleanup(server.Close)
		c, err := client.New(&rest.Config{Host: server.URL}, client.Options{})
		vnodetest.Must(t, err)
		nodes, err := List(t.Context(), c, Selection{})
		vnodetest.Must(t, err)
		if len(nodes) != 1 || nodes[0].Status != want {
			t.Errorf("at %s on the server: got %+v, want %s", serverTime, nodes, want)
		}
	}
}
