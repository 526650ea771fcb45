// Package endpoint is a node's kubelet API: logs, exec, attach, port forwarding
// and usage, over TLS and only for callers that the cluster vouches for.
package endpoint

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/mux"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/worker"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	headerTimeout = 30 * time.Second
	idleTimeout   = 90 * time.Second
)

// Node is what an endpoint serves.
type Node struct {
	Name         string
	Provider     provider.Provider
	ProviderName string
	Pods         func() []*worker.View
	Log          func() []LogLine
}

// Serve answers for one node until ctx ends.
func (g *Gate) Serve(ctx context.Context, listener net.Listener, node Node) error {
	return ServeHTTP(ctx, tls.NewListener(listener, g.tls), g.guard(node.Name, node.routes()))
}

// ServeHTTP serves until ctx ends, and then drops every connection.
func ServeHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return ctx },
		// Any port scan would otherwise fill the terminal with failed handshakes.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err := server.Serve(listener)
	return fmt.Errorf("serving on %s: %s", listener.Addr(), err.Error())
}

func (n Node) routes() http.Handler {
	// The library's stream handlers read their parameters from this router.
	r := mux.NewRouter()
	usage := &usageMeter{node: n, since: time.Now()}
	r.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", n.containerLogs).Methods(http.MethodGet)
	r.HandleFunc("/exec/{namespace}/{pod}/{container}", n.exec).Methods(http.MethodGet, http.MethodPost)
	r.HandleFunc("/portForward/{namespace}/{pod}", n.portForward).Methods(http.MethodGet, http.MethodPost)
	r.HandleFunc("/attach/{namespace}/{pod}/{container}", n.attach).Methods(http.MethodGet, http.MethodPost)
	r.HandleFunc("/stats/summary", usage.serve(writeJSON)).Methods(http.MethodGet)
	r.HandleFunc("/metrics/resource", usage.serve(writeMetrics)).Methods(http.MethodGet)
	r.HandleFunc("/pods", n.listPods).Methods(http.MethodGet)
	r.HandleFunc("/logs/", n.ownLog).Methods(http.MethodGet)
	healthy := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }
	r.HandleFunc("/healthz", healthy).Methods(http.MethodGet)
	return r
}

func (n Node) listPods(w http.ResponseWriter, _ *http.Request) {
	list := corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: []corev1.Pod{}}
	for _, view := range n.Pods() {
		list.Items = append(list.Items, *view.Pod)
	}
	writeJSON(w, list)
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}

// findPod answers 404 itself when it returns nil.
func (n Node) findPod(w http.ResponseWriter, r *http.Request) *worker.View {
	vars := mux.Vars(r)
	var found *worker.View
	for _, view := range n.Pods() {
		pod := view.Pod
		if pod.Namespace == vars["namespace"] && pod.Name == vars["pod"] &&
			(found == nil || found.Pod.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			found = view
		}
	}
	if found == nil {
		http.Error(w, fmt.Sprintf("pod %q does not exist", vars["pod"]), http.StatusNotFound)
	}
	return found
}

// findContainer answers itself when it returns nil.
func (n Node) findContainer(w http.ResponseWriter, r *http.Request) (*worker.View, *worker.ContainerView) {
	view, name := n.findPod(w, r), mux.Vars(r)["container"]
	if view == nil {
		return nil, nil
	}
	i := slices.IndexFunc(view.Containers, func(c worker.ContainerView) bool { return c.Name == name })
	if i < 0 {
		http.Error(w, fmt.Sprintf("container %q not found in pod %q", name, view.Pod.Name), http.StatusBadRequest)
		return nil, nil
	}
	return view, &view.Containers[i]
}
