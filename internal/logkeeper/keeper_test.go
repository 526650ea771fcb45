package logkeeper

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// standInNode never answers for a pod whose name starts with "old".
type standInNode struct{}

func (standInNode) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.Contains(r.URL.Path, "/pods/old") {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("boom\n"))}, nil
}

func podWith(name string, status corev1.ContainerStatus) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{status}}}
}

func TestNewFailuresAreSavedOnceAndAheadOfOldOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := client.New(&rest.Config{Host: "http://stand-in.invalid", Transport: standInNode{}}, client.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var saved []string
		keeper := New(t.Context(), c, func(run Run, log string) {
			saved = append(saved, fmt.Sprintf("%s run %d previous=%t %s", run.Pod.Name, run.Number, run.Previous, log))
		})
		crash := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}
		for i := range 100 {
			keeper.ObserveExisting(podWith(fmt.Sprint("old-", i), corev1.ContainerStatus{State: crash}))
		}
		recovered := podWith("recovered", corev1.ContainerStatus{Ready: true, RestartCount: 1, LastTerminationState: crash})
		keeper.ObserveExisting(recovered)
		keeper.Observe(recovered)
		for range 2 {
			keeper.Observe(podWith("new", corev1.ContainerStatus{State: crash}))
			keeper.Observe(podWith("new", corev1.ContainerStatus{RestartCount: 1, LastTerminationState: crash}))
		}

		synctest.Wait()
		slices.Sort(saved)
		if want := []string{"new run 0 previous=false boom\n", "new run 0 previous=true boom\n"}; !slices.Equal(saved, want) {
			t.Errorf("saved %q, want %q", saved, want)
		}
		keeper.Wait()
	})
}
