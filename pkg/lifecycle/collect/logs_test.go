package collect

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

// The stand-in server has a log for every pod, and forbids all else.
func TestLogReadsAreBounded(t *testing.T) {
	var reads, others atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/log") {
			reads.Add(1)
			_, _ = io.WriteString(w, "fatal: boom\n")
			return
		}
		others.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	c, err := client.New(&rest.Config{Host: server.URL}, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var pods []*corev1.Pod
	const bare = 2 * maxLogReads
	for i := range bare {
		pods = append(pods, scene.New(t).Named(fmt.Sprint("bare-", i)).Looping("Error", 1).Pod)
	}
	for i := range 50 {
		pods = append(pods, scene.New(t).OwnedBy(evidence.JobKind, fmt.Sprint("owned-", i)).Looping("Error", 1).Pod)
	}
	diagnoses, err := Explain(t.Context(), c, pods, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if reads.Load() > maxLogReads+1 || others.Load() > 5 {
		t.Errorf("%d logs were read, with %d other requests", reads.Load(), others.Load())
	}
	if summary := diagnoses[0].Findings[0].Summary; !strings.Contains(summary, "boom") {
		t.Errorf("the first pod has %q", summary)
	}
	unread := diagnosis.Gap{What: "log of main", Why: tooManyLogs}
	if missing := diagnoses[maxLogReads].Missing; !slices.Contains(missing, unread) {
		t.Errorf("a pod past the limit does not say so: %v", missing)
	}
	if missing := diagnoses[bare].Missing; slices.Contains(missing, unread) {
		t.Error("the group got no log")
	}
}
