package retire

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/vnodetest"
)

// A stand-in answers, since a budget cannot be deleted on cue in the middle of an eviction.
func TestOnlyAMissingPodCountsAsEvicted(t *testing.T) {
	for missing, wantEvicted := range map[string]bool{"pods": true, "namespaces": true, "poddisruptionbudgets.policy": false} {
		status := apierrors.NewNotFound(schema.ParseGroupResource(missing), "web").Status()
		status.APIVersion, status.Kind = "v1", "Status"
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusNotFound)
			_ = json.NewEncoder(w).Encode(status)
		}))
		t.Cleanup(server.Close)
		c, err := client.New(&rest.Config{Host: server.URL}, client.Options{})
		vnodetest.Must(t, err)
		blocker, err := removal{client: c}.evictPod(t.Context(), client.Ref{Namespace: "shop", Name: "web", UID: "1"})
		if err != nil || (blocker == "") != wantEvicted {
			t.Errorf("404 for %s: blocker %q, %v", missing, blocker, err)
		}
	}
}
