package scheduling_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

const preemptionTail = ". preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling."

var controlPlane = scene.Taint("node-role.kubernetes.io/control-plane", "")

var cases = []scene.Case{
	scene.Expect("just created", "awaiting-scheduler", "default-scheduler", func(s *scene.Scene) { s.Unscheduled("").Now = 2 }),
	scene.Expect("default scheduler down", "no-scheduler", "default-scheduler", func(s *scene.Scene) { s.Unscheduled("") }),
	scene.Expect("cordon", "unschedulable-cordon", "n1", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 node(s) were unschedulable" + preemptionTail)
		s.Node.Spec.Unschedulable, s.Node.Spec.Taints = true, []corev1.Taint{scene.Taint(corev1.TaintNodeUnschedulable, "")}
	}),
	scene.Expect("the control plane's taint is not why full workers are full", "unschedulable-resources", "other pods have reserved it", func(s *scene.Scene) {
		s.Unscheduled("0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s)"+preemptionTail).AddNode("cp", "64", controlPlane)
		s.Main().Resources.Requests = scene.Cpus("3")
	}),
	scene.Expect("nor why they are too small", "unschedulable-resources", "the largest has 4", func(s *scene.Scene) {
		s.Unscheduled("0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s).").AddNode("cp", "64", controlPlane)
		s.Main().Resources.Requests = scene.Cpus("8")
	}),
	scene.Expect("only tainted nodes have the device", "unschedulable-taint", "gpu=yes:NoSchedule", func(s *scene.Scene) {
		s.Unscheduled("0/2 nodes are available: 1 Insufficient example.com/gpu, 1 node(s) had untolerated taint(s).")
		s.AddNode("g1", "4", scene.Taint("gpu", "yes")).Status.Allocatable["example.com/gpu"] = resource.MustParse("1")
		s.Main().Resources.Requests = corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
	}),
	scene.Expect("the selected node is tainted", "unschedulable-taint", "taint team=ml:NoSchedule", func(s *scene.Scene) {
		s.Unscheduled("0/3 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 2 node(s) had untolerated taint(s).")
		s.AddNode("cp", "4", controlPlane)
		s.AddNode("m1", "4", scene.Taint("team", "ml")).Labels["pool"] = "ml"
		s.Pod.Spec.NodeSelector = map[string]string{"pool": "ml"}
	}),
	scene.Expect("no node is selected, tainted or not", "unschedulable-node-affinity", "zone In (a, b)", func(s *scene.Scene) {
		s.Unscheduled("0/2 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) had untolerated taint(s).").AddNode("cp", "4", controlPlane)
		s.Node.Labels = map[string]string{"os": "linux", "zone": "c"}
		s.Pod.Spec.NodeSelector = map[string]string{"os": "linux"}
		s.Pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: "In", Values: []string{"a", "b"}}}}}}}}
	}),
	scene.Expect("a taint named by 1.29, with no nodes at hand", "unschedulable-taint", "taint dedicated=db", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 node(s) had untolerated taint {dedicated: db}" + preemptionTail).Snapshot = lifecycle.Snapshot{}
	}),
	scene.Expect("pod slots", "unschedulable-resources", "pod slot", func(s *scene.Scene) { s.Unscheduled("0/1 nodes are available: 1 Too many pods.") }),
	scene.Expect("spread", "unschedulable-topology-spread", "maxSkew 1 over zone", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 node(s) didn't match pod topology spread constraints (missing required label).")
		s.Pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.DoNotSchedule}}
	}),
	scene.Expect("affinity to a pod that is not there", "unschedulable-pod-affinity", "matching app=db", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 node(s) didn't match pod affinity rules.")
		s.Pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: "zone", LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}}}}}
	}),
	scene.Expect("volume in another zone", "unschedulable-volume", "claim data", func(s *scene.Scene) {
		s.Claim("data").Unscheduled("0/1 nodes are available: 1 node(s) didn't match PersistentVolume's node affinity.")
	}),
	scene.Expect("device claim", "unschedulable-device-claim", "cannot allocate", func(s *scene.Scene) {
		s.Unscheduled("0/1 nodes are available: 1 cannot allocate all claims. still not schedulable" + preemptionTail)
	}),
	scene.Expect("no nodes", "unschedulable-no-nodes", "no nodes", func(s *scene.Scene) { s.Unscheduled("no nodes available to schedule pods") }),
	scene.Expect("another scheduler's words", "unschedulable-other", "pod group is not ready", func(s *scene.Scene) { s.Unscheduled("pod group is not ready, 3 minAvailable") }),
	scene.Expect("preemption", "waiting-for-preemption", "leave node n1: batch/low", func(s *scene.Scene) {
		victim := scene.New(s.T).Ready(2).Deleted(100, 300).Pod
		victim.Namespace, victim.Name = "batch", "low"
		s.Add(victim).Unscheduled("0/1 nodes are available: 1 Insufficient memory.").Pod.Status.NominatedNodeName = "n1"
	}),
	scene.Expect("a claim that waits for its provisioner in silence", "pvc-unbound", "ebs.example.com", func(s *scene.Scene) {
		s.Claim("data").Unscheduled("").AddYAML(pendingClaim).EventAbout(corev1.ObjectReference{Kind: "PersistentVolumeClaim", Namespace: "shop", Name: "data"},
			5, 1, "ExternalProvisioning", "Waiting for a volume to be created by the external provisioner 'ebs.example.com'")
	}),
	scene.Expect("a claim that waits because the pod does not fit", "unschedulable-resources", "Insufficient cpu", func(s *scene.Scene) {
		s.Claim("data").Unscheduled("0/1 nodes are available: 1 Insufficient cpu.").AddYAML(pendingClaim)
	}),
}

const pendingClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, status: {phase: Pending}}`

func TestCauses(t *testing.T) { scene.RunCases(t, cases) }
