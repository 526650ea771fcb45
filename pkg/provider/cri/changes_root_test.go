//go:build root && linux

package cri

import (
	"context"
	"errors"
	"testing"

	"google.golang.org/grpc"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/containerd"
)

// tidyRuntime stands in for CRI-O 1.32 and later, which removes a container whose start fails.
type tidyRuntime struct {
	runtimeapi.RuntimeServiceClient
}

func (r tidyRuntime) StartContainer(ctx context.Context, request *runtimeapi.StartContainerRequest, _ ...grpc.CallOption,
) (*runtimeapi.StartContainerResponse, error) {
	reply, err := r.RuntimeServiceClient.StartContainer(ctx, request)
	if err != nil {
		_, _ = r.RemoveContainer(ctx, &runtimeapi.RemoveContainerRequest{ContainerId: request.GetContainerId()})
	}
	return reply, err
}

func TestRootAFailedStartKeepsItsCauseWhenTheRuntimeRemovesTheContainer(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	r.runtime = tidyRuntime{r.runtime}
	err := r.tryStart(r.container("containers: [{command: [/missing]}]", ""))
	if _, final := errors.AsType[*provider.StartError](err); !final {
		t.Errorf("got %v, want a StartError", err)
	}
	wantError(t, err, "/missing")
}

func TestRootAHostPortThatNoPluginMapsIsRefused(t *testing.T) {
	r := newRig(t, containerd.Options{}, nil)
	err := r.tryStart(r.container("containers: [{ports: [{containerPort: 80, hostPort: 18080}]}]", "true"))
	wantError(t, err, "spec.containers[main].ports[0].hostPort: the runtime's CNI configuration maps no ports")
}
