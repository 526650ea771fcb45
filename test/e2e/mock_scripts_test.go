package e2e

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func (n *servedNode) annotatePod(name, key, jsonValue string) {
	n.t.Helper()
	n.patchPod(name, fmt.Sprintf(`{"metadata":{"annotations":{"mock.kubectl-trio.io/%s":%s}}}`, key, jsonValue))
}

func (n *servedNode) failNode(jsonValue string) {
	n.t.Helper()
	patch := `{"metadata":{"annotations":{"mock.kubectl-trio.io/fail":` + jsonValue + `}}}`
	_, err := n.core().Nodes().Patch(n.t.Context(), n.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	must(n.t, err)
}

func TestMockRulesAndLiveAnnotations(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.Write("rules.yaml", `
pods:
- image: trainer
  set: {fail: oom-killed, log: loading}
- labels: {sick: true}
  set: {fail: readiness-probe-failed}
`)
	term.Write("typo.yaml", "pods: [{set: {runfor: 5s}}]")
	term.Kubectl("vk", "run", term.Namespace, "--provider=mock", "--mock-rules=typo.yaml").Exits(1).Says(`typo.yaml: pods\[0\]: set: runfor`)
	n := serveMockNode(term, "--mock-rules=rules.yaml")
	n.createPod("trainer", "", "restartPolicy: Never, containers: [{name: main, image: 'trainer:1'}]")
	n.createPod("spared", "fail: none", "containers: [{name: main, image: 'trainer:1'}]")
	n.createPod("web", "", "hostNetwork: true")
	n.createPod("pulls", "fail: image-pulling", "")
	n.awaitPod("trainer", "Failed unready main=OOMKilled:137")
	n.Kubectl("logs", "trainer").Exits(0).Prints("^loading$")
	n.awaitPod("spared", "Running ready main=Running")
	web := n.awaitPod("web", "Running ready main=Running")
	servedEqual(t, "the address of a hostNetwork pod", web.Status.PodIP, web.Status.HostIP)

	n.patchPod("web", `{"metadata":{"labels":{"sick":"true"}}}`)
	n.awaitPod("web", "Running unready main=Running")
	n.patchPod("web", `{"metadata":{"labels":{"sick":null}}}`)
	n.awaitPod("web", "Running ready main=Running")
	n.annotatePod("web", "run-fr", `"1s"`)
	n.awaitEvents("web", `EditRefused: The pod goes on without metadata.annotations\[mock.kubectl-trio.io/run-fr\]`)
	n.annotatePod("web", "fail-attempts", `"1"`)
	n.annotatePod("web", "fail", `"container-crash"`)
	n.awaitPod("web", `Running ready main=Running\(last Error:1\)x1`)

	n.awaitEvents("pulls", "Pulling: ")
	n.annotatePod("pulls", "fail", `"image-not-found"`)
	n.awaitPod("pulls", "Pending unready main=(ErrImagePull|ImagePullBackOff)")
	n.annotatePod("pulls", "fail", "null")
	n.awaitPod("pulls", "Running ready main=Running")
}

func TestMockProvisionsAStatefulSetsClaimsInItsZones(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	name := term.Namespace
	server := term.Start("vk", "run", name, "--provider=mock", "--count=2", "--label=test="+name, "--mock-zones=a,b", "--mock-provision-claims")
	t.Cleanup(func() {
		server.Signal(os.Interrupt)
		server.Wait()
	})
	term.Apply(fmt.Sprintf(`
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %[1]s}, provisioner: disks.test, volumeBindingMode: WaitForFirstConsumer}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      nodeSelector: {test: %[1]s}
      tolerations: [{operator: Exists}]
      affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
        {labelSelector: {matchLabels: {app: db}}, topologyKey: topology.kubernetes.io/zone}]}}
      containers: [{name: main, image: "db:1", volumeMounts: [{name: data, mountPath: /data}, {name: log, mountPath: /log}]}]
  volumeClaimTemplates:
  - {metadata: {name: data}, spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - {metadata: {name: log}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`, name))
	term.Kubectl("rollout", "status", "statefulset/db", "--timeout=3m").Exits(0)

	zonesOfVolumes := func() (zones []string) {
		volumes, err := cluster.Client.Kube.CoreV1().PersistentVolumes().List(t.Context(), metav1.ListOptions{})
		must(t, err)
		for _, v := range volumes.Items {
			if v.Spec.ClaimRef != nil && v.Spec.ClaimRef.Namespace == name {
				requirements := v.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions
				zones = append(zones, requirements[len(requirements)-1].Values[0])
			}
		}
		slices.Sort(zones)
		return zones
	}
	servedEqual(t, "what the volumes are tied to", fmt.Sprint(zonesOfVolumes()), "[a b mock mock]")
	term.Kubectl("delete", "statefulset,pvc", "--all", "--wait=false").Exits(0)
	eventually(t, "the volumes are gone", func() bool { return len(zonesOfVolumes()) == 0 })
	term.Kubectl("delete", "storageclass", name).Exits(0)
}

func TestMockNodeFailsAndIsReclaimed(t *testing.T) {
	t.Parallel()
	n := serveMockNode(newTerminal(t), "--lease-duration=4s")
	n.createPod("app", "", "")
	n.createPod("doomed", "", "")
	n.awaitPod("app", "Running ready main=Running")
	n.awaitPod("doomed", "Running ready main=Running")

	n.failNode(`"not-ready"`)
	n.awaitNode("KubeletNotReady")
	n.awaitPod("app", "Running unready main=Running")
	n.failNode("null")
	n.awaitNode("KubeletReady")
	n.awaitPod("app", "Running ready main=Running")

	// The cluster takes most of a minute to notice silence, so this looks at the node's side.
	n.failNode(`"unreachable"`)
	n.process.Await("its machine is unreachable")
	n.deletePod("doomed", 1)
	eventually(t, "the lease has run out", func() bool {
		lease, err := cluster.Client.Kube.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(t.Context(), n.name, metav1.GetOptions{})
		return err == nil && time.Since(lease.Spec.RenewTime.Time) > 4*time.Second
	})
	n.Kubectl("logs", "app").Exits(1).Says("the node is unreachable")
	n.awaitPod("doomed", "Running .*")
	n.failNode(`"none"`)
	n.awaitPod("doomed", "gone")

	n.failNode(`"reclaimed"`)
	n.awaitPod("app", "Failed/Terminated unready main=Error:143")
	n.awaitNode("gone")
	n.Kubectl("vk", "pod", "why", "app").Exits(3).Prints("node-shutdown")
	n.process.Signal(os.Interrupt)
	n.process.Wait().Exits(130)
	if _, err := n.core().Nodes().Get(t.Context(), n.name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the reclaimed node is back: %v", err)
	}
}

func TestMockNodeReturnsAfterAScriptedReclaim(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.Write("rules.yaml", "nodes: [{zone: a, fail: reclaimed, after: 2s, for: 5s}]")
	n := serveMockNode(term, "--mock-rules=rules.yaml", "--mock-zones=a")
	n.process.Await("its machine is up")
	servedEqual(t, "the zone", n.awaitNode("KubeletReady").Labels[corev1.LabelTopologyZone], "a")
	n.createPod("app", "", "")
	n.awaitPod("app", "Running ready main=Running")
}
