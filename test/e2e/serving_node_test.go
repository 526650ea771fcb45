package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

// servedShortLease is long enough to be renewed on a loaded machine.
const servedShortLease = "--lease-duration=6s"

func TestServingNodeLife(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t), servedShortLease, "--label=team=ml", "--resource=example.com/gpu=2")
	n.process.Await("--address")
	first := n.awaitNode("KubeletReady")
	n.Kubectl("get", "node", n.name, `-o=jsonpath={.metadata.labels.team} {.metadata.labels.kubernetes\.io/os} {.status.allocatable.example\.com/gpu} {.spec.taints}`).
		Prints(`^ml linux 2 .*"effect":"NoSchedule","key":"virtual-kubelet.io/provider","value":"mock"`)
	n.createPod("web", "", "")
	n.awaitPod("web", servedRunning)

	must(t, n.core().Nodes().Delete(t.Context(), n.name, metav1.DeleteOptions{}))
	if again := n.awaitNode("KubeletReady"); again.UID == first.UID {
		t.Error("the node was not deleted")
	}
	n.Kubectl(n.command()...).Exits(1).Says("is served by another live process")
	n.awaitPod("web", servedRunning)

	n.process.Signal(os.Interrupt)
	n.process.Wait().Exits(130).Says("^node/" + n.name + " removed$")
	n.awaitNode("gone")
	n.awaitPod("web", "Failed/Terminated unready main=Error:143|gone")
	if _, err := cluster.Client.Kube.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(t.Context(), n.name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the lease is left: %v", err)
	}
}

func TestServingTakesOverNothing(t *testing.T) {
	t.Parallel()
	term, p := newTerminal(t).Proxied()
	nodes := cluster.Client.Kube.CoreV1().Nodes()
	name := term.Namespace + "-1"
	_, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Unschedulable: true}}, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() { _ = nodes.Delete(context.Background(), name, metav1.DeleteOptions{}) })

	term.Kubectl("vk", "run", term.Namespace, "--provider=mock", "--count=3").Exits(1).Says(`node "` + name + `" exists and was not made by kubectl vk run`)
	if i := slices.IndexFunc(p.Requests(), proxy.Request.IsWrite); i >= 0 {
		t.Errorf("a refused run sent %s", p.Requests()[i])
	}
}

func TestServingSurvivesACrash(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t), servedShortLease, "--mock-state-dir=state")
	attempts := func() []string {
		files, err := filepath.Glob(filepath.Join(n.Dir, "state", "*", "*.json"))
		must(t, err)
		return files
	}
	start := func(name string) (pod *corev1.Pod, file string) {
		before := attempts()
		n.createPod(name, "log: "+name, "restartPolicy: Never")
		pod = n.awaitPod(name, servedRunning)
		return pod, slices.DeleteFunc(attempts(), func(f string) bool { return slices.Contains(before, f) })[0]
	}
	before, stays := start("stays")
	_, lost := start("lost")
	start("forced")
	start("deleted")

	n.process.Signal(os.Kill)
	n.process.Wait()
	must(t, os.Remove(lost))
	n.deletePod("forced", 0)
	n.deletePod("deleted", 3600)
	n.serve()

	n.awaitPod("deleted", "gone")
	n.awaitPod("lost", "Failed unready main=ContainerStatusUnknown:137")
	eventually(t, "only the running pod is left in the backend", func() bool { return slices.Equal(attempts(), []string{stays}) })
	after := n.awaitPod("stays", servedRunning)
	servedEqual(t, "the container", after.Status.ContainerStatuses[0].String(), before.Status.ContainerStatuses[0].String())
	n.Kubectl("logs", "stays").Exits(0).Prints(`\Astays\n\z`)

	// An outage of the backend fails nothing.
	outage := filepath.Join(n.Dir, n.Write("state/down", ""))
	n.awaitNode("BackendUnavailable")
	n.createPod("waits", "run-for: 0s", "restartPolicy: Never")
	n.awaitPod("waits", "Pending unready main=ContainerCreating")
	n.awaitPod("stays", "Running unready main=Running")
	must(t, os.Remove(outage))
	n.awaitNode("KubeletReady")
	n.awaitPod("waits", "Succeeded unready main=Completed:0")
	n.awaitPod("stays", servedRunning)

	// The node stays for the pod that its backend runs, and can be served again at once.
	n.process.Signal(os.Interrupt)
	n.process.Wait().Exits(130).Says("kept, with 1 unfinished pod")
	n.awaitNode("NodeStopped")
	n.serve()
	if log := n.process.soFar().Stderr; strings.Contains(log, "waiting up to") {
		t.Errorf("it waited for a lease that was given up:\n%s", log)
	}
	n.deletePod("stays", 3600)
	n.awaitPod("stays", "gone")
	n.process.Signal(os.Interrupt)
	n.process.Wait().Exits(130).Says("removed")
	servedEqual(t, "attempts left in the backend", len(attempts()), 0)
}

func TestServingRestoresSimulatedPods(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t), servedShortLease, "--keep-node")
	n.createPod("web", `log: hello, fail: container-crash, fail-attempts: "1"`, "initContainers: [{name: setup, image: a}]")
	const state = `Running ready setup=Completed:0 main=Running\(last Error:1\)x1`
	before := n.awaitPod("web", state)
	n.process.Signal(os.Kill)
	n.process.Wait()
	n.serve()
	n.createPod("later", "", "")
	n.awaitPod("later", servedRunning)
	after := n.awaitPod("web", state)
	servedEqual(t, "the container", after.Status.ContainerStatuses[0].String(), before.Status.ContainerStatuses[0].String())
	servedEqual(t, "the address", after.Status.PodIP, before.Status.PodIP)
	n.Kubectl("logs", "web", "--previous").Exits(0).Prints("hello")

	n.process.Signal(os.Interrupt)
	n.process.Wait().Exits(130).Says("kept")
	n.awaitNode("NodeStopped")
}

func TestServingSharesWatchesAndReadsOnlyWhatPodsName(t *testing.T) {
	t.Parallel()
	const nodes = 5
	term, p := newTerminal(t).Proxied()
	process := term.Start("vk", "run", term.Namespace, "--provider=mock", fmt.Sprint("--count=", nodes))
	addresses := map[string]bool{}
	for i := range nodes {
		n := &servedNode{terminal: term, name: fmt.Sprintf("%s-%d", term.Namespace, i), process: process}
		process.Await("^node/" + n.name + " ready$")
		if i == 0 {
			n.createSecret("named", map[string]string{"k": "v"})
		}
		n.createPod(n.name, "", "containers: [{name: main, image: a, envFrom: [{secretRef: {name: named}}]}]")
		addresses[n.awaitPod(n.name, servedRunning).Status.PodIP] = true
	}
	servedEqual(t, "distinct addresses", len(addresses), nodes)
	leaseReads := slices.DeleteFunc(p.Requests(), func(r proxy.Request) bool { return r.IsWrite() || !strings.Contains(r.Path, "/leases/") })
	if len(leaseReads) >= 2*nodes {
		t.Errorf("%d nodes read their leases %d times, want once each", nodes, len(leaseReads))
	}
	process.Signal(os.Interrupt)
	process.Wait().Exits(130).Says("^5 nodes removed$")

	watches := 0
	for _, r := range p.Requests() {
		if r.IsWatch() {
			watches++
		}
		named := strings.HasSuffix(r.Path, term.Namespace+"/secrets/named") || strings.HasSuffix(r.Path, "/configmaps/extension-apiserver-authentication")
		if !named && (strings.Contains(r.Path, "/secrets") || strings.Contains(r.Path, "/configmaps")) {
			t.Errorf("it read what no pod names: %s", r)
		}
	}
	servedEqual(t, "watches", watches, 3)
}

func TestServingThroughFaults(t *testing.T) {
	t.Parallel()
	isGet := func(r proxy.Request) bool { return r.Method == http.MethodGet && !r.IsWatch() }
	for name, choose := range map[string]func() func(proxy.Request) proxy.Fault{
		"lost replies": together(once(proxy.Request.IsWrite, proxy.LoseReply), always(proxy.Request.IsWatch, proxy.DropAfter(time.Second))),
		"errors": together(once(proxy.Request.IsWatch, proxy.ExpireWatch),
			once(isGet, proxy.Status(http.StatusTooManyRequests)), once(proxy.Request.IsWrite, proxy.Status(http.StatusInternalServerError))),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			term, p := newTerminal(t).Proxied()
			p.Intercept(choose())
			n := serveMockNode(term)
			n.createPod("task", "run-for: 1s", "restartPolicy: Never")
			n.awaitPod("task", "Succeeded unready main=Completed:0")
			n.createPod("web", "", "")
			n.awaitPod("web", servedRunning)
			n.deletePod("web", 3600)
			n.awaitPod("web", "gone")
			n.process.Signal(os.Interrupt)
			n.process.Wait().Exits(130).Says("removed")
			n.awaitNode("gone")
		})
	}
}
