package deployed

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
	if err != nil {
		t.Fatal(err)
	}
	for _, manifest := range manifests {
		obj := manifest.Object
		if ours, err := BelongsTo(obj, "edge", "nodes"); !ours || err != nil || !slices.Equal(ServedNames(obj), []string{"edge-0", "edge-1"}) {
			t.Errorf("%s: ours %t, %v, serving %q", obj.GetKind(), ours, err, ServedNames(obj))
		}
		if name := obj.GetName(); name != LocalName("edge") && name != GlobalName("edge") {
			t.Errorf("%s %s would not be found", obj.GetKind(), name)
		}
	}

	obj := manifests[0].Object
	if ours, _ := BelongsTo(obj, "other", "nodes"); ours {
		t.Error("took another server's object")
	}
	if _, err := BelongsTo(obj, "edge", "default"); err == nil || !strings.Contains(err.Error(), "add -n nodes") {
		t.Errorf("in another namespace: %v", err)
	}
	obj.SetAnnotations(map[string]string{formatAnnotation: "2"})
	if _, err := BelongsTo(obj, "edge", "nodes"); err == nil || !strings.Contains(err.Error(), "use a newer release") {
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
		if got := ServedBy(node, "nodes", tc.server); got != tc.want {
			t.Errorf("server %s, pod %q: got %t", tc.server, tc.pod, got)
		}
	}
}
