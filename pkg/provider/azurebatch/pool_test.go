package azurebatch

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/batchstandin"
)

func TestCapacityComesFromThePool(t *testing.T) {
	server, _ := serve(t, gpuPool, nil)
	scaling := batchstandin.Pool{ID: "pool", VMSize: "Standard_F8s_v2", SlotsPerNode: 4, AutoScale: true}
	for _, c := range []struct {
		pool  batchstandin.Pool
		given provider.Values
		want  corev1.ResourceList
	}{
		{gpuPool, nil, at.Resources("cpu", "144", "memory", "1320Gi", "pods", "36", "nvidia.com/gpu", "6")},
		{batchstandin.Pool{ID: "pool", VMSize: "Standard_E4ds_v5", SlotsPerNode: 2, Dedicated: 1, Spot: 2}, nil, at.Resources("cpu", "12", "memory", "96Gi", "pods", "6")},
		{scaling, nil, at.Resources("cpu", "8", "memory", "16Gi", "pods", "4")},
		{scaling, provider.Values{"maxMachines": "10"}, at.Resources("cpu", "80", "memory", "160Gi", "pods", "40")},
		{
			batchstandin.Pool{ID: "pool", VMSize: "Standard_D3_v2", SlotsPerNode: 1, Dedicated: 1},
			provider.Values{"machineCpus": "4", "machineMemory": "14Gi"}, at.Resources("cpu", "4", "memory", "14Gi", "pods", "1"),
		},
	} {
		server.SetPool(c.pool)
		if info, err := openAs(t, server, at.NewOwner(), c.given).Info(t.Context()); err != nil || !equality.Semantic.DeepEqual(info.Capacity, c.want) {
			t.Errorf("%s: got %v, %v; want %v", c.pool.VMSize, info.Capacity, err, c.want)
		}
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	server, _ := serve(t, gpuPool, nil)
	const secret = "aHVudGVyMg=="
	for _, c := range []struct {
		given provider.Values
		pool  func(*batchstandin.Pool)
		want  string
	}{
		{given: provider.Values{"accessKey": secret}, want: "check the settings account and accessKey"},
		{given: provider.Values{"account": "other"}, want: "AuthenticationFailed"},
		{given: provider.Values{"accessKey": secret + "!"}, want: "not base64"},
		{given: provider.Values{"accessKey": ""}, want: "$AZURE_BATCH_ACCESS_KEY"},
		{given: provider.Values{"credential": "clientSecret", "clientSecret": secret}, want: "$AZURE_TENANT_ID"},
		{given: provider.Values{"endpoint": server.URL + "/?key=" + secret}, want: "must have the form"},
		{given: provider.Values{"pool": "absent"}, want: `no pool "absent"`},
		{given: provider.Values{"machineMemory": "16"}, want: "such as 16Gi"},
		{pool: func(p *batchstandin.Pool) { p.NoContainers = true }, want: "cannot run containers"},
		{pool: func(p *batchstandin.Pool) { p.State = "deleting" }, want: "is deleting"},
		{pool: func(p *batchstandin.Pool) { p.VMSize = "Standard_D3_v2" }, want: "machineCpus"},
	} {
		pool := gpuPool
		if c.pool != nil {
			c.pool(&pool)
		}
		server.SetPool(pool)
		p, err := tryOpen(server, at.NewOwner(), c.given, nil)
		if err == nil {
			_, err = p.Info(t.Context())
		}
		if at.Mentions(t, err, c.want); strings.Contains(fmt.Sprint(err), secret) {
			t.Errorf("a credential shows in %q", err)
		}
	}
}
