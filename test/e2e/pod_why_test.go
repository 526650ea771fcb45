package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestPodRequestsDoNotGrowWithPods(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	uid := term.Kubectl("create", "configmap", "owner", "-o", "jsonpath={.metadata.uid}").Exits(0).Stdout
	measure := func(pods int) (others, logs int) {
		var manifest strings.Builder
		for i := range pods {
			manifest.WriteString(strings.Replace(podManifest(fmt.Sprint("p", i), "restartPolicy: Never", "exit-code: '1'", "log: boom"), "labels:",
				"ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, controller: true, uid: "+uid+"}], labels:", 1))
		}
		term.Apply(manifest.String())
		term.Eventually(fmt.Sprintf("^(Failed ?){%d}$", pods), "get", "pods", "-o", "jsonpath={.items[*].status.phase}")
		proxied, via := term.Proxied()
		out := proxied.Kubectl("vk", "pod", "why").Exits(3).Prints(fmt.Sprintf(`^%d pods of ConfigMap/owner: Failing.*\n  container-crash: .*boom`, pods))
		if lines := strings.Count(out.Stdout, "\n"); lines > 8 {
			t.Errorf("one group takes %d lines:\n%s", lines, out)
		}
		proxied.Kubectl("vk", "pod", "latency").Exits(0)
		for _, r := range via.Requests() {
			if strings.HasSuffix(r.Path, "/log") {
				logs++
			} else if !r.Query.Has("continue") {
				others++
			}
		}
		return others, logs
	}
	few, _ := measure(6)
	if many, logs := measure(24); many != few || logs != 1 {
		t.Errorf("6 pods take %d requests; 24 take %d, and %d for logs", few, many, logs)
	}
}

// The CRD is a minimal one of our own, and this test plays Koordinator's scheduler.
const podReservationCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: reservations.scheduling.koordinator.sh},
spec: {group: scheduling.koordinator.sh, scope: Cluster, names: {plural: reservations, kind: Reservation},
  versions: [{name: v1alpha1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestPodReservations(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	name := term.Namespace
	term.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web, annotations: {scheduling.koordinator.sh/reservation-affinity: '{"name":"` + name + `"}'}},
spec: {schedulerName: koord-scheduler, containers: [{name: main, image: app, resources: {requests: {cpu: 2}}}]}}`)
	term.Kubectl("vk", "pod", "why", "web").Prints("no-scheduler")
	term.Kubectl("vk", "pod", "why", "reservation/"+name).Exits(1).Says("Koordinator is not installed")

	term.Apply(podReservationCRD)
	t.Cleanup(func() { term.Kubectl("delete", "crd", "reservations.scheduling.koordinator.sh") })
	term.Kubectl("wait", "crd/reservations.scheduling.koordinator.sh", "--for=condition=Established", "--timeout=170s").Exits(0)
	term.Kubectl("patch", "pod", "web", "--subresource=status", "-p", `{"status":{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable",
"message":"0/1 nodes are available: 1 node(s) no reservations match reservation affinity."}]}}`).Exits(0)
	term.Eventually("reservation-unavailable: .*"+name+", which does not exist", "vk", "pod", "why", "web").Exits(3)

	term.Apply(`{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation, metadata: {name: ` + name + `},
spec: {allocatePolicy: Restricted, owners: [{object: {name: web}}], template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}}
---
{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: ` + name + `, namespace: default}, eventTime: "2099-01-01T00:00:00.000000Z",
regarding: {kind: Reservation, name: ` + name + `}, type: Warning, reason: FailedScheduling, action: Scheduling,
reportingController: koord-scheduler, reportingInstance: test, note: "0/1 nodes are available: 1 Insufficient cpu."}`)
	term.Kubectl("vk", "pod", "why", "reservation/"+name).Exits(3).Prints("unschedulable-resources: no node has room for 1 cpu")
	term.Kubectl("vk", "pod", "why", "web").Exits(3).Prints(name + " is pending")

	term.Kubectl("patch", "reservation", name, "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Available","nodeName":"n","allocatable":{"cpu":"1"}}}`).Exits(0)
	term.Kubectl("vk", "pod", "why", "web").Exits(3).Prints("is too small: it holds 1 cpu and the pod needs 2")
	term.Kubectl("vk", "pod", "why", "reservation/"+name).Exits(0).Prints("Available on node n")
}
