package check

import (
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

func FuzzParse(f *testing.F) {
	f.Add(jobManifest)
	f.Add(strings.NewReplacer("KuberhealthyJob", "KuberhealthyCheck", "phase: Completed", "runInterval: 5m").Replace(jobManifest))
	f.Fuzz(func(t *testing.T, text string) {
		manifests, _ := client.ParseManifests("check.yaml", []byte(text))
		for _, manifest := range manifests {
			c, err := Parse(manifest)
			if err != nil || c.Validate() != nil {
				continue
			}
			written, err := c.KuberhealthyJob()
			if err == nil {
				_, err = Parse(client.Manifest{Object: written})
			}
			if err != nil {
				t.Errorf("a valid check cannot be written and read again: %v", err)
			}
			if migration, err := Migrate(manifest); err == nil && migration == nil {
				t.Error("neither a migration nor an error")
			}
		}
	})
}
