package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// vnodeExpectKubeletRights asks the real authorizer and NodeRestriction what the account of a created node may do.
// The user's pod "app" is on that node and names the Secret "token".
func vnodeExpectKubeletRights(term, user *terminal, account string) {
	term.t.Helper()
	node := term.Namespace
	user.Kubectl("create", "secret", "generic", "unrelated").Exits(0)
	user.Kubectl("run", "elsewhere", "--image=app", `--overrides={"spec":{"nodeSelector":{"test":"none"}}}`).Exits(0)
	inPod := vnodeAccountTerminal(term, account)
	try := func(line string) result { return inPod.Kubectl(append(strings.Fields(line), "-n", user.Namespace)...) }
	asNode := " --as=system:node:" + node + " --as-group=system:nodes"

	try("get secret token" + asNode).Exits(0)
	try("delete pod app --dry-run=server" + asNode).Exits(0)
	for _, beyond := range []string{
		"get secret token", "delete pod app --dry-run=server",
		"get secret unrelated" + asNode, "get pods" + asNode, "delete pod elsewhere --dry-run=server" + asNode,
		"get pod app --as=system:node:" + sharedNode + " --as-group=system:nodes",
	} {
		try(beyond).Exits(1).Says(`(?i)forbidden`)
	}
	user.Kubectl("delete", "pod", "elsewhere").Exits(0)
}

// Each node of one process has an identity of its own, which is enough to clear up after a crash.
func TestServingAsNodes(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	run := []string{"vk", "run", term.Namespace, "--provider=mock", "--count=2", "--as-node", "--mock-state-dir=state"}
	n := &servedNode{terminal: term, name: term.Namespace + "-1", process: term.Start(append(run, "--no-taint", "--cpu=0")...)}
	n.process.Await("^node/" + n.name + " ready$")
	n.createPod("forced", "", "")
	n.awaitPod("forced", servedRunning)
	n.process.Signal(os.Interrupt)
	n.process.Wait().Exits(130)
	term.Kubectl("vk", "doctor", n.name).Exits(3).Prints(`next: +kubectl vk run ` + term.Namespace +
		` --provider mock --as-node --count=2 --cpu=0 --mock-state-dir=state --no-taint$`)

	n.deletePod("forced", 0)
	n.process = term.Start(run...)
	n.process.Await(n.name + `: its capacity changes: cpu 0 -> 100$`)
	n.process.Await(n.name + `: its taint .* is not as the flags ask`)
	n.process.Await(`removed what was left of pod .*/forced`)
	n.process.Signal(os.Interrupt)
	n.process.Wait().Exits(130).Says("2 nodes removed")
}

// The objects are those that the first release made, with its Role and binding for leases.
func TestVnodeDeletesWhatTheFirstReleaseCreated(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	vnodeCreate(term)
	saved, err := os.ReadFile(filepath.Join(repository, "pkg/vnode/internal/deployed/testdata/server-v1.yaml"))
	must(t, err)
	here := strings.NewReplacer("edge", term.Namespace, "namespace: nodes", "namespace: "+term.Namespace)
	term.Apply(here.Replace(string(saved)))
	term.Kubectl("vk", "delete", term.Namespace).Exits(0).Prints(`^role kube-node-lease/\S+ deleted$`).Prints(`^deployment .* deleted$`)
	vnodeExpectNothingLeft(term)
}

// Of many nodes, one without a Node is assumed to have no lease either, until creating it shows otherwise.
func TestServingWaitsOutALeaseWithoutANode(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.Apply(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: kube-node-lease, name: ` + term.Namespace + `-1},
  spec: {holderIdentity: crashed, leaseDurationSeconds: 2, renewTime: "2020-01-01T00:00:00.000000Z"}}`)
	server := term.Start("vk", "run", term.Namespace, "--provider=mock", "--count=2")
	server.Await(`-1: waiting up to`)
	server.Await(`^node/` + term.Namespace + `-1 ready$`)
	server.Signal(os.Interrupt)
	server.Wait().Exits(130).Says("2 nodes removed")
}
