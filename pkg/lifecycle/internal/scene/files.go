package scene

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files"
)

func MustLoad(t *testing.T, path string) *lifecycle.Snapshot {
	t.Helper()
	s, err := files.Load(files.Options{Paths: []string{path}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func ReadFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func Summaries(s *lifecycle.Snapshot) map[string]string {
	out := map[string]string{}
	for _, d := range lifecycle.DiagnoseAll(s.Pods(), s) {
		out[d.Metadata.Name] = CausesOf(d.Findings) + ": " + d.Findings[0].Summary
	}
	return out
}

// ForbiddingServer is a stand-in for an API server that refuses everything.
func ForbiddingServer(t testing.TB) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	return server
}
