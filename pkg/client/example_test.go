package client_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// standInCluster has one running pod, and nothing ever changes in it.
func standInCluster() *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !r.URL.Query().Has("watch") {
			fmt.Fprint(w, `{"apiVersion": "v1", "kind": "PodList", "metadata": {"resourceVersion": "1"},
				"items": [{"metadata": {"name": "web-0", "namespace": "shop"}, "status": {"phase": "Running"}}]}`)
		}
	}))
}

func ExampleWatcher() {
	cluster := standInCluster()
	defer cluster.Close()
	c, err := client.New(&rest.Config{Host: cluster.URL}, client.Options{})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	w := client.NewWatcher(ctx, c)
	defer w.Stop()
	pods := client.Track(w, client.Pods, client.Query{Namespace: "shop"}, client.TrackOptions[corev1.Pod]{})
	err = w.Until(ctx, func() (bool, error) {
		pod := pods.Get(client.Ref{Namespace: "shop", Name: "web-0"})
		return pod != nil && pod.Status.Phase == corev1.PodRunning, nil
	})
	fmt.Println(len(pods.Items()), err)
	// Output: 1 <nil>
}
