package podfit

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func decode[T any](t *testing.T, doc string) *T {
	t.Helper()
	var object T
	if err := yaml.UnmarshalStrict([]byte(doc), &object); err != nil {
		t.Fatal(err)
	}
	return &object
}

// fourNodes has a and b in zone 1, and c and the tainted gpu in zone 2.
func fourNodes(t *testing.T) []*corev1.Node {
	node := func(name, zone, spec, extra string) *corev1.Node {
		return decode[corev1.Node](t, fmt.Sprintf(`{metadata: {name: %s, labels: {host: %[1]s, zone: %q}}, spec: {%s},
  status: {allocatable: {cpu: 4, memory: 8Gi, pods: 10, %s}}}`, name, zone, spec, extra))
	}
	return []*corev1.Node{
		node("a", "1", "", ""), node("b", "1", "", ""), node("c", "2", "", ""),
		node("gpu", "2", "taints: [{key: gpu, effect: NoSchedule}]", "nvidia.com/gpu: 3"),
	}
}

func pod(t *testing.T, spec string) *corev1.Pod {
	return decode[corev1.Pod](t, "{metadata: {namespace: ml, labels: {app: train}}, spec: {"+spec+"}}")
}

const (
	oneCPU   = "containers: [{resources: {requests: {cpu: 1}}}], "
	required = "requiredDuringSchedulingIgnoredDuringExecution"
	itself   = "labelSelector: {matchLabels: {app: train}}"
)

func TestRoom(t *testing.T) {
	const apart = "affinity: {podAntiAffinity: {" + required + ": [{topologyKey: zone, " + itself + "}]}}"
	const together = "affinity: {podAffinity: {" + required + ": [{topologyKey: zone, " + itself + "}]}}"
	const spread = "topologySpreadConstraints: [{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, " + itself
	const port = "containers: [{ports: [{containerPort: 80, hostPort: 80}]}]"
	for name, tc := range map[string]struct {
		spec, hosted string
		want         []int
	}{
		"pod slots": {want: []int{10, 10, 10, 0}},
		"requests":  {spec: oneCPU, hosted: oneCPU + "nodeName: a", want: []int{3, 4, 4, 0}},
		"selector":  {spec: oneCPU + "nodeSelector: {zone: '2'}", want: []int{0, 0, 4, 0}},
		"a limit stands for its request": {
			spec: "containers: [{resources: {limits: {nvidia.com/gpu: 1}}}], tolerations: [{operator: Exists}]",
			want: []int{0, 0, 0, 3},
		},
		"sidecars add up": {
			spec: oneCPU + "initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 1}}}]",
			want: []int{2, 2, 2, 0},
		},
		"an overfull node": {
			spec: oneCPU, hosted: "nodeName: a, containers: [{resources: {requests: {cpu: 9}}}]", want: []int{0, 4, 4, 0},
		},
		"host port":                 {spec: port, hosted: port + ", nodeName: b", want: []int{1, 0, 1, 0}},
		"one in each zone":          {spec: apart, want: []int{1, 0, 1, 0}},
		"shunned by another":        {spec: oneCPU, hosted: apart + ", nodeName: a", want: []int{0, 0, 4, 0}},
		"all in the roomiest zone":  {spec: oneCPU + together, want: []int{4, 4, 0, 0}},
		"all beside the first":      {spec: oneCPU + together, hosted: "nodeName: c", want: []int{0, 0, 4, 0}},
		"spread over zones":         {spec: oneCPU + spread + ", topologyKey: zone}]", want: []int{4, 1, 4, 0}},
		"spread with a closed node": {spec: oneCPU + spread + ", topologyKey: host}]", want: []int{1, 1, 1, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			room := NewCluster(fourNodes(t), []*corev1.Pod{pod(t, tc.hosted)}).Room(pod(t, tc.spec))
			var got []int
			for _, share := range room.Nodes {
				got = append(got, share.Times)
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("room on each node is %v, want %v", got, tc.want)
			}
		})
	}
}

func TestCordonedAndLostNodesTakeNothing(t *testing.T) {
	nodes := fourNodes(t)
	nodes[0].Spec.Unschedulable = true
	nodes[1].Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	p := pod(t, oneCPU)
	room := NewCluster(nodes, nil).Room(p)
	if room.Total != 4 || room.Nodes[0].Limit != Tainted || room.Nodes[1].Limit != NotReady || room.Nodes[2].Limit != "cpu" {
		t.Errorf("got %+v", room)
	}
	if !Eligible(&p.Spec, nodes[0]) || Eligible(&p.Spec, nodes[3]) {
		t.Error("only a standing taint makes a node ineligible")
	}
}

func TestPlaceTakesRoomWithoutChangingTheNodes(t *testing.T) {
	nodes, p := fourNodes(t), pod(t, oneCPU)
	cluster := NewCluster(nodes, nil)
	if first, second := cluster.Place(p, 5), cluster.Place(p, 50); first != 5 || second != 7 {
		t.Errorf("placed %d and %d, want 5 and 7", first, second)
	}
	if total := NewCluster(nodes, nil).Room(p).Total; total != 12 {
		t.Errorf("a fresh cluster has room for %d, want 12", total)
	}
}

func TestEndedPodsHoldNothing(t *testing.T) {
	node, running, ended := fourNodes(t)[0], pod(t, oneCPU), pod(t, oneCPU)
	ended.Status.Phase = corev1.PodSucceeded
	big := pod(t, "containers: [{resources: {requests: {cpu: 4, memory: 1Gi}}}]")
	got := fmt.Sprint(Shortages(Needs(big), Free(node, []*corev1.Pod{running, ended})))
	if want := "[needs cpu=4, and 3 is free]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
