package logs

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// The server stands in for one behind a proxy that ends idle streams in good order. Its user may
// list and watch pods, but not get them.
func TestFollowReadsOnWhileTheWatchShowsTheContainerRunning(t *testing.T) {
	const (
		jobSet = `{"apiVersion":"jobset.x-k8s.io/v1alpha2","kind":"JobSet","metadata":{"name":"js","namespace":"ns","uid":"u"}}`
		pod    = `{"metadata":{"name":"p","namespace":"ns","uid":"p"},"status":{"containerStatuses":[{"name":"c","state":{"running":{}}}]}}`
		list   = `{"apiVersion":%q,"kind":"%sList","metadata":{"resourceVersion":"1"},"items":[%s]}`
	)
	bodies := map[string]string{
		"js": jobSet, "jobsets": fmt.Sprintf(list, "jobset.x-k8s.io/v1alpha2", "JobSet", jobSet),
		"pods": fmt.Sprintf(list, "v1", "Pod", pod), "jobs": fmt.Sprintf(list, "batch/v1", "Job", ""),
	}
	var reads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		body := bodies[path.Base(r.URL.Path)]
		switch {
		case r.URL.Query().Has("watch"):
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			return
		case path.Base(r.URL.Path) == "log":
			if body = "2026-12-01T10:00:01Z first\n"; reads.Add(1) > 2 {
				body += "2026-12-01T11:00:00Z second\n"
			}
		case body == "":
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write([]byte(body))
	}))
	defer server.Close()
	c, err := client.New(&rest.Config{Host: server.URL}, client.Options{})
	if err != nil {
		t.Fatal(err)
	}

	var got []string
	enough := errors.New("enough")
	err = Read(t.Context(), c, model.Target{Namespace: "ns", Name: "js"}, Options{Follow: true}, func(line Line) error {
		if got = append(got, line.Text); len(got) == 2 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || !slices.Equal(got, []string{"first", "second"}) {
		t.Errorf("got %q, %v", got, err)
	}
}
