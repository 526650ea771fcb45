package jobset

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

// standIn answers in an API server's place.
type standIn func(*http.Request) (*http.Response, error)

func (s standIn) RoundTrip(r *http.Request) (*http.Response, error) { return s(r) }

func TestElasticGrowthThatIsInterruptedInFlightIsStillTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		js := jobsettest.Shape{}.Build(t)
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		var patches []string
		// It refuses every list, so that no admission is ever seen.
		server := standIn(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPatch {
				patch, _ := io.ReadAll(r.Body)
				patches = append(patches, string(patch))
				interrupt()
			}
			reply := httptest.NewRecorder()
			reply.Header().Set("Content-Type", "application/json")
			switch {
			case r.Context().Err() != nil:
				return nil, r.Context().Err()
			case strings.HasSuffix(r.URL.Path, "/jobsets/js"):
				_, _ = reply.Write(model.Encode(js.Raw))
			default:
				reply.WriteHeader(http.StatusForbidden)
			}
			return reply.Result(), nil
		})
		c, err := client.New(&rest.Config{Host: "http://stand-in.invalid", Transport: server}, client.Options{})
		if err != nil {
			t.Fatal(err)
		}
		p := &plan.Plan{ReplicatedJob: "w", From: model.Size{Replicas: 2, Pods: 4}, To: model.Size{Replicas: 2, Pods: 6}}
		_, err = (&scaler{client: c}).growElastic(ctx, js, p)
		if err == nil || len(patches) != 2 || !strings.Contains(patches[1], `parallelism","value":4`) {
			t.Errorf("got %v after the patches %q", err, patches)
		}
	})
}
