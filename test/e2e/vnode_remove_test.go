package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

func TestVnodeRefusesRealNodes(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	machine, virtual := vnodeDead(term, "real", nil, time.Hour), vnodeDead(term, "virtual", vnodeUpstream, time.Hour)
	machine.RunPod("precious")
	proxied, via := term.Proxied()
	for _, args := range [][]string{
		{"cordon", virtual.Name}, {"uncordon"}, {"drain", "--force", "--yes", virtual.Name}, {"prune", "--yes", virtual.Name}, {"delete", "--yes"},
	} {
		proxied.Kubectl(append(append([]string{"vk"}, args...), machine.Name)...).Exits(1).Says(`-real" is not a virtual node`)
	}
	proxied.Kubectl("vk", "delete", vnodeAlive(term, "served", map[string]string{"type": "kwok"}).Name, "--yes").Exits(1).Says(`is being served`)
	proxied.Kubectl("vk", "drain", "-l", " ").Exits(2).Says(`missing a node name`)
	refuseWrites(t, via.Requests())

	term.Kubectl("vk", "cordon", "-l", vnodeSelector(term)+",type!=kwok").Exits(0).Prints(`\Anode/` + virtual.Name + " cordoned\n\\z")
	term.Kubectl("vk", "cordon", virtual.Name).Exits(0).Prints(`already cordoned`)
}

func TestVnodeDrain(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node := vnodeAlive(term, "a", vnodeUpstream)
	node.RunPod("free")
	node.RunPod("guarded")
	term.Kubectl("create", "poddisruptionbudget", "keep", "--selector=app=guarded", "--min-available=1").Exits(0)

	term.Kubectl("vk", "drain", node.Name, "--yes").Exits(1).Says(`declare no controller \(use --force`)
	term.Kubectl("vk", "drain", node.Name, "--force").Exits(1).Says(`2 pods to evict`).Says(`pass --yes`)
	for _, dryRun := range []string{"--dry-run=client", "--dry-run=server"} {
		term.Kubectl("vk", "drain", node.Name, "--force", dryRun).Exits(1).
			Prints(`not drained \(.*dry run\)\n`).Prints(`guarded is Blocked: .*budget keep`).Says(`budgets would block it`)
	}
	vnodeExpectPods(term, "free guarded")
	if node.Get().Spec.Unschedulable {
		t.Fatal("a drain that did not go ahead cordoned the node")
	}

	drain := term.Start("vk", "drain", node.Name, "--force", "--yes", "-o", "json")
	drain.Await(`guarded is Blocked: .*budget keep`)
	node.StopPod("free")
	drain.Signal(os.Interrupt)
	drain.Wait().Exits(130).Prints(`"drained": false`).Says(`next: kubectl vk uncordon`)
	vnodeExpectPods(term, "guarded")

	drain = term.Start("vk", "drain", node.Name, "--force", "--yes")
	drain.Await(`guarded is Blocked`)
	term.Kubectl("delete", "poddisruptionbudget", "keep").Exits(0)
	node.StopPod("guarded")
	drain.Wait().Exits(0).Prints(`-a drained$`)
}

func TestVnodeDrainOfDeadNode(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node := vnodeDead(term, "a", vnodeUpstream, time.Hour)
	node.RunPod("ghost")
	term.Kubectl("vk", "drain", node.Name, "--force", "--yes", "--dump", "evidence").Exits(3).
		Prints(`not drained\n  pod .*ghost is Terminating`).Says(`next: kubectl vk prune`).Says(`evidence written to evidence \(1 pod`)
	_, err := os.Stat(filepath.Join(term.Dir, "evidence", "dump.json"))
	must(t, err)
}

// vnodeBefore acts just before the first request that is selected.
func vnodeBefore(via *proxy.Proxy, selected func(proxy.Request) bool, act func()) {
	via.Intercept(onceOverall(selected, proxy.Before(act))())
}

func TestVnodeDrainSparesANamesake(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node, other := vnodeAlive(term, "a", vnodeUpstream), vnodeAlive(term, "b", vnodeUpstream)
	node.RunPod("db-0")
	proxied, via := term.Proxied()
	vnodeBefore(via, func(r proxy.Request) bool { return strings.HasSuffix(r.Path, "/eviction") }, func() {
		must(t, cluster.Client.Kube.CoreV1().Pods(term.Namespace).Delete(t.Context(), "db-0", *metav1.NewDeleteOptions(0)))
		other.RunPod("db-0")
	})
	proxied.Kubectl("vk", "drain", node.Name, "--force", "--yes").Exits(0).Prints(`-a drained$`)
	vnodeExpectPods(term, "db-0")
}

func TestVnodePrune(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	prune := func(flags ...string) result {
		t.Helper()
		return term.Kubectl(append([]string{"vk", "prune", "-l", vnodeSelector(term)}, flags...)...)
	}
	dead, recent := vnodeDead(term, "dead", vnodeUpstream, time.Hour), vnodeDead(term, "recent", vnodeUpstream, 2*time.Minute)
	alive, machine := vnodeAlive(term, "alive", vnodeUpstream), vnodeDead(term, "real", nil, time.Hour)
	for name, node := range map[string]vnodeStandIn{"dead": dead, "recent": recent, "alive": alive, "real": machine} {
		node.RunPod("on-" + name)
	}

	term.Kubectl("vk", "prune", alive.Name, "--older-than=0", "--yes").Exits(1).Says(`is not dead`)
	term.Kubectl("vk", "prune", recent.Name, "--yes").Exits(1).Says(`less than --older-than \(10m\)`)
	prune().Exits(1).Says(`-dead: provider virtual-kubelet, last heartbeat 6\dm ago, 1 stranded pod\n  pod .*/on-dead\n.*pass --yes`)
	vnodeExpectPods(term, "on-alive on-dead on-real on-recent")

	prune("--yes").Exits(0).Prints(`\Anode/` + dead.Name + " pruned, with 1 pod\n\\z")
	vnodeExpectPods(term, "on-alive on-real on-recent")
	term.Kubectl("get", "lease", "-n", corev1.NamespaceNodeLease, dead.Name).Exits(1)
	prune("--yes").Exits(0).Says(`^No virtual nodes .* dead for 10m`)
	prune("--yes", "--older-than=0", "-o", "name").Exits(0).Prints(`\Anode/` + recent.Name + "\n\\z")
	if dead.Get() != nil || recent.Get() != nil || alive.Get() == nil || machine.Get() == nil {
		t.Error("the wrong nodes are left")
	}
}

func TestVnodePruneWaitsForFinalizers(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node := vnodeDead(term, "a", vnodeUpstream, time.Hour)
	node.RunPod("held", "example.com/hold")
	prune := term.Start("vk", "prune", node.Name, "--yes")
	prune.Await(`held is Terminating: held by finalizer example.com/hold`)
	term.Kubectl("get", "pod", "held", "-o", `jsonpath={.status.phase} {.status.conditions[?(@.type=="DisruptionTarget")].status}`).Prints(`^Failed True$`)
	term.Kubectl("patch", "pod", "held", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`).Exits(0)
	prune.Wait().Exits(0).Prints(`pruned, with 1 pod`)
}

func TestVnodePruneSparesANodeThatComesBack(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node := vnodeDead(term, "a", vnodeUpstream, time.Hour)
	node.RunPod("app")
	proxied, via := term.Proxied()
	afterThePlan := func(r proxy.Request) bool {
		return r.Method == http.MethodGet && strings.HasSuffix(r.Path, "/nodes/"+node.Name)
	}
	vnodeBefore(via, afterThePlan, func() { must(t, node.Renew(0)) })
	proxied.Kubectl("vk", "prune", "-l", vnodeSelector(term), "--yes").Exits(0).Prints(`kept: it came back to life`)
	refuseWrites(t, via.Requests())
}

func TestVnodePruneSparesANodeWithAWrongClock(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node := vnodeMake(term, "a", vnodeUpstream, corev1.ConditionTrue, time.Hour)
	node.KeepRenewing(time.Hour)
	term.Kubectl("vk", "prune", node.Name, "--yes").Exits(1).Says(`has just sent a heartbeat`)
}
