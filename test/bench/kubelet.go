package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// standInForKubelet keeps a frozen node looking alive and answers its log
// requests. A real mock node would take the seeded pods over and rewrite them.
func (b *bench) standInForKubelet(ctx context.Context, node string) error {
	logs := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, time.Now().Format(time.RFC3339Nano), "fatal: DATABASE_URL is not set")
	}))
	context.AfterFunc(ctx, logs.Close)
	port := fmt.Appendf(nil, `{"status":{"daemonEndpoints":{"kubeletEndpoint":{"Port":%d}}}}`, logs.Listener.Addr().(*net.TCPAddr).Port)
	if _, err := b.Client.Kube.CoreV1().Nodes().PatchStatus(ctx, node, port); err != nil {
		return err
	}
	renewal := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, time.Now().Add(time.Hour).UTC().Format(metav1.RFC3339Micro))
	_, err := b.Client.Kube.CoordinationV1().Leases(corev1.NamespaceNodeLease).Patch(ctx, node, types.MergePatchType, renewal, metav1.PatchOptions{})
	return err
}
