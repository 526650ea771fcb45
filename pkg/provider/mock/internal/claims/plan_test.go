package claims

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/yaml"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestOnlyClaimsThatNoRealNodeCouldUseGetAVolume(t *testing.T) {
	nodes := parse[[]*corev1.Node](t, `
- {metadata: {name: m, labels: {kubectl-trio.io/provider: mock, topology.kubernetes.io/zone: a}}, spec: {taints: [{key: mock, effect: NoSchedule}]}}
- {metadata: {name: elsewhere, labels: {kubectl-trio.io/provider: mock}}}
- {metadata: {name: real}, spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}}`)
	classes := parse[[]*storagev1.StorageClass](t, `
- {metadata: {name: late}, provisioner: disks.test, volumeBindingMode: WaitForFirstConsumer, reclaimPolicy: Retain}
- {metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}`)
	const (
		tolerant = "tolerations: [{key: mock, operator: Exists}]"
		targeted = tolerant + ", nodeSelector: {kubectl-trio.io/provider: mock}"
		class    = "volume.beta.kubernetes.io/storage-class: "
	)
	for _, c := range []struct{ pod, annotations, want string }{
		{targeted, "", " Delete 1"},
		{"nodeName: m", class + "late", "late Retain 1"},
		{targeted, class + "unknown", "unknown Delete 1"},
		{targeted, class + "local", "local Delete 1"},
		{targeted, class + "late", ""},
		{targeted, class + "late, volume.kubernetes.io/selected-node: elsewhere", ""},
		{targeted, class + "late, volume.kubernetes.io/selected-node: m", "late Retain 2"},
		{"priority: 0", "", ""},
		{"nodeName: elsewhere", "", ""},
		{tolerant, "", "node real could run its pod too; send the pod to the mock with kubectl vk target"},
	} {
		pod := parse[*corev1.Pod](t, "spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], "+c.pod+"}")
		claim := parse[*corev1.PersistentVolumeClaim](t, "metadata: {name: data, annotations: {"+c.annotations+"}}")
		volume, got := newView([]string{"m"}, nodes, []*corev1.Pod{pod}, classes).volumeFor(claim)
		if volume != nil {
			s := volume.Spec
			got = fmt.Sprint(s.StorageClassName, " ", s.PersistentVolumeReclaimPolicy, " ", len(s.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions))
		}
		if got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.pod, c.annotations, got, c.want)
		}
	}
}

func TestOnlyReleasedMockVolumesAreDeleted(t *testing.T) {
	for text, want := range map[string]bool{
		"{spec: {csi: {driver: mock.kubectl-trio.io}, persistentVolumeReclaimPolicy: Delete}, status: {phase: Released}}": true,
		"{spec: {csi: {driver: mock.kubectl-trio.io}, persistentVolumeReclaimPolicy: Delete}, status: {phase: Bound}}":    false,
		"{spec: {csi: {driver: mock.kubectl-trio.io}, persistentVolumeReclaimPolicy: Retain}, status: {phase: Released}}": false,
		"{spec: {csi: {driver: disks.test}, persistentVolumeReclaimPolicy: Delete}, status: {phase: Released}}":           false,
	} {
		if isDisposable(parse[*corev1.PersistentVolume](t, text)) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}
