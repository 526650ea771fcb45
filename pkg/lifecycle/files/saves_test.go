package files_test

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/internal/scene"
)

func saved(s *scene.Scene, resourceVersion string) *corev1.Pod {
	s.Pod.APIVersion, s.Pod.Kind, s.Pod.ResourceVersion = "v1", "Pod", resourceVersion
	return s.Pod
}

func asJSON(value any) string {
	data, _ := json.MarshalIndent(value, "", "    ")
	return string(data) + "\n"
}

func asYAML(value any) string {
	data, _ := yaml.Marshal(value)
	return string(data)
}

func TestTheNewestSaveWinsInAnyOrder(t *testing.T) {
	ready, crashing := func() *scene.Scene { return scene.New(t).Ready(2) }, func() *scene.Scene { return scene.New(t).Looping("Error", 1) }
	manifest := saved(scene.New(t), "")
	manifest.UID, manifest.Status = "", corev1.PodStatus{}
	manifest.CreationTimestamp.Reset()
	for name, test := range map[string]struct {
		older, newer *corev1.Pod
		want         string
	}{
		"by version":      {saved(ready(), "99"), saved(crashing(), "900"), "container-crash"},
		"recovered":       {saved(crashing(), "99"), saved(ready(), "900"), "healthy"},
		"by their stamps": {saved(ready(), ""), saved(crashing(), ""), "container-crash"},
		"its manifest":    {manifest, saved(crashing(), "1"), "container-crash"},
	} {
		for _, text := range []string{asJSON(test.older) + asJSON(test.newer), asYAML(test.newer) + asYAML(test.older)} {
			s, err := loadText(text)
			if err != nil {
				t.Fatal(err)
			}
			if got := scene.Summaries(s)["web"]; !strings.HasPrefix(got, test.want) || len(s.Pods()) != 1 {
				t.Errorf("%s: %d pods, %s", name, len(s.Pods()), got)
			}
		}
	}
}
