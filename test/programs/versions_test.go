package programs

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// A tool on other versions of these would compile all of them again.
var kubernetesLibrary = regexp.MustCompile(`(?m)^\t(k8s\.io/(?:api|apimachinery|client-go|apiserver|component-base)) (\S+)`)

func TestToolsShareOurKubernetesLibraries(t *testing.T) {
	versions := func(goMod string) map[string]string {
		content, err := os.ReadFile(goMod)
		if err != nil {
			t.Fatal(err)
		}
		found := map[string]string{}
		for _, match := range kubernetesLibrary.FindAllStringSubmatch(string(content), -1) {
			found[match[1]] = match[2]
		}
		return found
	}
	ours := versions("../../go.mod")["k8s.io/client-go"]
	tools, _ := filepath.Glob("../../hack/tools/*/go.mod")
	if ours == "" || len(tools) == 0 {
		t.Fatalf("found version %q and %d tools", ours, len(tools))
	}
	for _, goMod := range tools {
		for library, version := range versions(goMod) {
			if version != ours {
				t.Errorf("%s has %s %s, not %s", goMod, library, version, ours)
			}
		}
	}
}
