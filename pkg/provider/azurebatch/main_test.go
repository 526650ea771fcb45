package azurebatch

import (
	"maps"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/batchstandin"
)

const untilStopped = "echo up; sleep 600"

// tryOpen uses the stand-in's endpoint, pool and key unless told otherwise. It never reads the environment.
func tryOpen(server *batchstandin.Server, owner string, given provider.Values, transport policy.Transporter) (provider.Provider, error) {
	values := provider.Values{"endpoint": server.URL, "pool": "pool", "account": batchstandin.Account, "accessKey": server.Key}
	maps.Copy(values, given)
	values, err := Definition().Resolve(values, nil)
	if err != nil {
		return nil, err
	}
	return open(provider.Options{Node: "test", Owner: owner, Settings: values}, transport)
}

func openAs(t *testing.T, server *batchstandin.Server, owner string, given provider.Values) *backend {
	t.Helper()
	p, err := tryOpen(server, owner, given, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.(*backend)
}

// serve starts a stand-in for one parallel test.
func serve(t *testing.T, pool batchstandin.Pool, given provider.Values) (*batchstandin.Server, *backend) {
	t.Helper()
	t.Parallel()
	server := batchstandin.Start(t, pool)
	return server, openAs(t, server, at.NewOwner(), given)
}
