package record

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

// The stand-in server never answers for the old pods, as their dead node would not.
func TestOldFailuresDoNotDelayTheLogOfANewOne(t *testing.T) {
	oldAsked, newAsked := make(chan struct{}, logsAtOnce), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/new/") {
			_, _ = io.WriteString(w, "boom\n")
			close(newAsked)
			return
		}
		oldAsked <- struct{}{}
		<-r.Context().Done()
	}))
	defer server.Close()
	c, err := client.New(&rest.Config{Host: server.URL}, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := newRecorder(t.Context(), c, TraceOptions{Out: &bytes.Buffer{}})
	defer r.logReads.Wait()
	defer r.cancel()
	fail := func(name string) {
		r.saveFailedRuns(scene.New(t).Named(name).Ended("main", scene.Run("Error", 1, 2, 3)).Pod)
	}
	for i := range cap(r.backlogSlots) {
		fail(fmt.Sprint("old-", i))
		<-oldAsked
	}
	if len(r.logSlots) > 0 {
		t.Fatalf("old failures hold %d of the slots for new ones", len(r.logSlots))
	}
	r.began = true
	fail("new")
	<-newAsked
}
