package vnode

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

func TestFormat1IsRecognised(t *testing.T) {
	manifests, err := client.ReadManifests(client.ManifestOptions{Paths: []string{"testdata/server-v1.yaml"}})
	must(t, err)
	for _, manifest := range manifests {
		obj := manifest.Object
		if ours, err := belongsTo(obj, "edge", "nodes"); !ours || err != nil || !slices.Equal(servedNames(obj), []string{"edge-0", "edge-1"}) {
			t.Errorf("%s: ours %t, %v, serving %q", obj.GetKind(), ours, err, servedNames(obj))
		}
		if name := obj.GetName(); name != localName("edge") && name != globalName("edge") {
			t.Errorf("%s %s would not be found", obj.GetKind(), name)
		}
	}

	obj := manifests[0].Object
	if ours, _ := belongsTo(obj, "other", "nodes"); ours {
		t.Error("took another server's object")
	}
	if _, err := belongsTo(obj, "edge", "default"); err == nil || !strings.Contains(err.Error(), "add -n nodes") {
		t.Errorf("in another namespace: %v", err)
	}
	obj.SetAnnotations(map[string]string{formatAnnotation: "2"})
	if _, err := belongsTo(obj, "edge", "nodes"); err == nil || !strings.Contains(err.Error(), "use a newer release") {
		t.Errorf("with a newer format: %v", err)
	}
}

func TestServedBy(t *testing.T) {
	long := strings.Repeat("n", 60)
	for _, tc := range []struct {
		server, pod string
		want        bool
	}{
		{"edge", "nodes/vk-edge-5d8f9c-abcde", true},
		{long, "nodes/vk-" + long[:55] + "abcde", true},
		{"edge", "nodes/vk-edge-0-5d8f9c-abcde", false},
		{"edge", "other/vk-edge-5d8f9c-abcde", false},
		{"edge", "", false},
	} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{contract.ServingPodAnnotation: tc.pod}}}
		if got := servedBy(node, "nodes", tc.server); got != tc.want {
			t.Errorf("server %s, pod %q: got %t", tc.server, tc.pod, got)
		}
	}
}

func TestManifestsRefuseBadNames(t *testing.T) {
	for _, server := range []Server{{Name: "Edge"}, {Name: "a_b"}, {Name: strings.Repeat("n", 62), Count: 2}} {
		if _, err := server.Manifests(); err == nil {
			t.Errorf("accepted %+v", server)
		}
	}
}
