package e2e

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

func TestClientChecksItsConditionWhileACutWatchIsReopened(t *testing.T) {
	rig := newClientRig(t, "a")
	var watches atomic.Int32
	rig.proxy.Intercept(func(r proxy.Request) proxy.Fault {
		switch {
		case !r.IsWatch():
			return nil
		case watches.Add(1) == 1:
			return proxy.DropAfter(3 * time.Second)
		default:
			return proxy.Hang
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	w := client.NewWatcher(ctx, rig.client)
	defer w.Stop()
	client.Track(w, client.ConfigMaps, rig.query, client.TrackOptions[corev1.ConfigMap]{})
	must(t, w.Until(ctx, func() (bool, error) { return watches.Load() > 1, nil }))
}
