package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/batchstandin"
)

func TestAzureBatchStandIn(t *testing.T) {
	t.Parallel()
	pool := batchstandin.Pool{ID: "gpus", VMSize: "Standard_NC4as_T4_v3", SlotsPerNode: 4, Spot: 2}
	service := batchstandin.Start(t, pool)
	term := newTerminal(t)
	term.Env = standInCredentials(service, service.URL)

	term.Kubectl("vk", "providers", "check", "azurebatch", "--azurebatch-pool", "typo").Exits(1).Says(`no pool "typo"`)
	service.Throttle(http.StatusTooManyRequests)
	wantRemoteSecretHidden(t, term.Kubectl("vk", "providers", "check", "azurebatch", "--azurebatch-pool", "gpus").
		Exits(0).Prints("2 Spot machines").Says("not been run against the live service"), service.Key)

	node := serveRemoteNode(term, "azurebatch", "--azurebatch-pool", "gpus")
	node.runJobThroughRestarts(service.Stop, func() { must(t, service.Resume()) }, func() int { return len(service.Tasks()) })

	node.applyPod("name: gpu", "restartPolicy: Never, containers: [{name: main, image: cuda, command: [/bin/sleep, '600'], resources: {limits: {nvidia.com/gpu: 1}}}]")
	node.applyPod("name: secretive", "containers: [{name: main, image: busybox, envFrom: [{secretRef: {name: key}}]}]")
	node.checkExitCode()
	term.Eventually("allowSecretEnv", "vk", "pod", "why", "secretive")

	state := []string{"get", "pod", "gpu", "-o", "jsonpath={..restartCount} {..containerStatuses[0].state}"}
	term.Eventually(`^0 \{"running"`, state...)
	starved := pool
	starved.Spot, starved.Missing, starved.QuotaReached = 0, 2, true
	service.Preempt(starved)
	term.Eventually("Spot core quota", "vk", "pod", "why", "gpu")
	term.Kubectl("logs", "gpu").Exits(1).Says("Spot core quota")
	service.SetPool(pool)
	term.Eventually(`^1 \{"running"`, state...)

	node.stop(service.Key)
	if jobs := service.Jobs(); len(jobs) > 0 {
		t.Errorf("the jobs %v are left", jobs)
	}
}

func TestAzureBatchJobGoesBeforeTheLease(t *testing.T) {
	t.Parallel()
	pool := batchstandin.DefaultPool()
	service := batchstandin.Start(t, pool)
	term := newTerminal(t)
	var heldAtDeletion atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete && !strings.Contains(r.URL.Path, "/tasks/") {
			lease, err := client.Get(r.Context(), cluster.Client, client.Leases, corev1.NamespaceNodeLease, "azurebatch-"+term.Namespace)
			heldAtDeletion.Store(err == nil && lease.Spec.HolderIdentity != nil)
		}
		service.ServeHTTP(w, r)
	}))
	defer front.Close()
	term.Env = standInCredentials(service, front.URL)
	node := serveRemoteNode(term, "azurebatch", "--azurebatch-pool", pool.ID)
	node.checkExitCode()
	node.stop(service.Key)
	if !heldAtDeletion.Load() {
		t.Error("the job was not deleted under the lease, so a successor's first task could go with it")
	}
}

func TestAzureBatchJobIsLeftToWhoeverHoldsTheLease(t *testing.T) {
	t.Parallel()
	pool := batchstandin.DefaultPool()
	service := batchstandin.Start(t, pool)
	term := newTerminal(t)
	term.Env = standInCredentials(service, service.URL)
	node := serveRemoteNode(term, "azurebatch", "--azurebatch-pool", pool.ID)
	node.checkExitCode()
	term.Kubectl("delete", "pods", "--all").Exits(0)
	eventually(t, "the job is empty", func() bool { return len(service.Tasks()) == 0 })

	term.Kubectl("vk", "run", node.name, "--provider=azurebatch", "--azurebatch-pool", pool.ID).Exits(1).Says("another live process")
	if jobs := service.Jobs(); len(jobs) != 1 {
		t.Fatalf("after a second process was refused, the jobs are %v", jobs)
	}

	term.Kubectl("patch", "lease", node.name, "-n", corev1.NamespaceNodeLease, "-p", `{"spec":{"holderIdentity":"successor"}}`).Exits(0)
	node.server.Wait().Exits(1).Says("another live process")
	if jobs := service.Jobs(); len(jobs) != 1 {
		t.Errorf("after the lease was lost, the jobs are %v", jobs)
	}
}

func standInCredentials(service *batchstandin.Server, endpoint string) []string {
	return []string{"AZURE_BATCH_ENDPOINT=" + endpoint, "AZURE_BATCH_ACCOUNT=" + batchstandin.Account, "AZURE_BATCH_ACCESS_KEY=" + service.Key}
}
