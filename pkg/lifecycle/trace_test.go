package lifecycle

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// A cluster that scales down at the end of a run must not take the blame for pods that had left.
func TestGonePodIsJudgedWithItsNodeAsItWas(t *testing.T) {
	for name, c := range map[string]struct {
		nodeFails float64
		want      string
	}{"after the pod left": {90, "healthy"}, "before": {30, "node-not-ready"}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t).ready(2)
			s.node.Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: stampAt(c.nodeFails)}
			s.evidence.historyOf(keyOf(s.pod)).observe(nil, s.pod, actionDeleted, at(60))
			set(&s.evidence.absent, objectKey{kind: "Node", name: "n1"}, true)
			expectFindings(t, s.diagnose().Findings, c.want, "ready")
		})
	}
}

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
	fail := func(name string) { r.saveFailedRuns(newScene(t).named(name).ended("main", run("Error", 1, 2, 3)).pod) }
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
