package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestVnodeInspect(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	mine := vnodeSelector(term)
	kwok := vnodeAlive(term, "kwok", map[string]string{"type": "kwok"})
	machine := vnodeAlive(term, "real", nil)
	// The control plane still calls this one Ready.
	silent := vnodeMake(term, "silent", map[string]string{"liqo.io/type": "virtual-node"}, corev1.ConditionTrue, time.Hour)
	kwok.RunPod("busy")
	silent.RunPod("ghost")

	listed := term.Kubectl("vk", "list", "-l", mine).Exits(0).
		Prints(`^NAME +PROVIDER +STATUS +HEARTBEAT +PODS +CPU-REQ +MEM-REQ +AGE$`).
		Prints(`-kwok +kwok +Ready +\d+s +1/10 +25% +12% `).Prints(`-silent +liqo +Stale +6\dm +1/10 `)
	if strings.Contains(listed.Stdout, machine.Name) {
		t.Errorf("a real node is listed:\n%s", listed)
	}
	term.Kubectl("vk", "list", "node/"+silent.Name, "-o", "jsonpath={.kind} {.provider} {.ready}").Prints(`^VirtualNode liqo false$`)
	term.Kubectl("vk", "list", "-l", mine, "--provider", "azure").Exits(0).Says(`^No virtual nodes of provider azure found`)
	term.Kubectl("vk", "top", kwok.Name).Exits(0).Prints(` 1 +25% +1Gi +12% +requests$`).Says(`no usage for .*: the node has no address`)
	term.Kubectl("vk", "describe", silent.Name).Exits(0).Prints(`^Provider: +liqo \(Liqo, recognised by label liqo.io/type=virtual-node\)`).Prints(` ghost +Unknown `)
	term.Kubectl("vk", "describe", machine.Name).Exits(1).Says(`is not a virtual node`)
	term.Kubectl("vk", "describe", "nonesuch").Exits(1).Says(`"nonesuch" not found; "kubectl vk list" shows`)
	term.Kubectl("vk", "logs", kwok.Name).Exits(1).Says(`no pod is known to serve .* the node has no address`)
	term.Kubectl("vk", "doctor", silent.Name).Exits(3).Prints(`stale-lease: .* for 6\dm`).Prints(`(?s)stranded-pods: .*ghost: still shows Running.*kubectl vk prune`)
	term.Kubectl("vk", "doctor", "-l", mine+"-typo").Exits(1).Says(`no virtual node matches`)
	term.Kubectl("vk", "__complete", "drain", term.Namespace).Prints(`\A` + kwok.Name + "\n" + silent.Name + "\n:")

	watch := term.Start("vk", "list", "-w", "-l", mine)
	watch.Await(`-kwok +kwok +Ready +\S+ +1/10`)
	kwok.RunPod("another")
	watch.Await(`-kwok +kwok +Ready +\S+ +2/10 +50%`)
	term.Kubectl("delete", "node", kwok.Name).Exits(0)
	watch.Await(`-kwok is gone`)
}

func TestVnodeWithoutLeasesAndPods(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node := vnodeAlive(term, "a", vnodeUpstream)
	user := term.Namespace
	term.Kubectl("create", "clusterrole", user, "--verb=get,list,delete", "--resource=nodes").Exits(0)
	term.Kubectl("create", "clusterrolebinding", user, "--clusterrole", user, "--user", user).Exits(0)

	term.Eventually(` Ready +\S+ +\?/10 +\? +\? `, "vk", "list", node.Name, "--as", user).Exits(0).Says(`partial: leases: forbidden`).Says(`partial: pods: forbidden`)
	term.Kubectl("vk", "doctor", node.Name, "--as", user).Exits(5).Prints(`missing: pods: forbidden`)
	term.Kubectl("vk", "prune", node.Name, "--older-than=0", "--yes", "--as", user).Exits(1).Says(`cannot tell dead nodes from live ones`)
}

func TestVnodeRequestsDoNotGrow(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	for i := range 12 {
		vnodeDead(term, fmt.Sprint(i), vnodeUpstream, time.Hour).RunPod(fmt.Sprint("p", i))
	}
	proxied, via := term.Proxied()
	proxied.Kubectl("vk", "list", "-l", vnodeSelector(term), "--chunk-size=0").Exits(0).Prints(`-11 .* 1/10 `)
	if requests := via.Requests(); len(requests) != 3 {
		t.Errorf("want one list each of nodes, leases and pods, got %v", requests)
	}
}

// TestVnodeDoctorFixes runs the fix that doctor suggests for each finding, and sees the finding go.
func TestVnodeDoctorFixes(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	node := vnodeAlive(term, "a", vnodeUpstream)
	doctor := []string{"vk", "doctor", node.Name, "-n", term.Namespace}
	fix := func(cause string) {
		t.Helper()
		found := term.Eventually(`\S`, append(doctor, "-o", `jsonpath={.findings[?(@.cause=="`+cause+`")].next[0]}`)...).Exits(3)
		command, _, _ := strings.Cut(strings.ReplaceAll(found.Stdout, "'", ""), "#")
		term.Kubectl(strings.Fields(command)[1:]...).Exits(0)
	}
	// This keeps the DaemonSet below off the nodes of other tests.
	term.Kubectl("annotate", "namespace", term.Namespace, "scheduler.alpha.kubernetes.io/node-selector="+vnodeSelector(term)).Exits(0)

	pod := term.Write("pod.yaml", `# Older kubectls take a leading brace for JSON.
{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeSelector: {kubernetes.io/os: linux}, containers: [{name: main, image: app}]}}`)
	term.Kubectl("apply", "-f", pod).Exits(0)
	term.Eventually(`(?s)missing-toleration: .*web: does not tolerate stand-in=.*missing-os-label: `, doctor...).Exits(3)
	term.Kubectl("vk", "target", "-f", pod, "--node", node.Name).Exits(1).Says(`pod.yaml: .*nodeSelector asks for kubernetes.io/os=linux`)
	fix("missing-os-label")
	term.Kubectl("delete", "-f", pod).Exits(0)
	term.Apply(term.Kubectl("vk", "target", "-f", pod, "--node", node.Name).Exits(0).Stdout)
	term.Eventually(node.Name, "get", "pod", "web", "-o", "jsonpath={.spec.nodeName}")
	term.Kubectl("delete", "-f", pod, "--force").Exits(0)

	term.Kubectl("vk", "cordon", node.Name).Exits(0)
	fix("node-cordoned")

	term.Apply(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {tolerations: [{operator: Exists}], containers: [{name: main, image: app}]}}}}`)
	fix("stray-daemonset")
	term.Eventually(`: Healthy`, doctor...).Exits(0)
}
