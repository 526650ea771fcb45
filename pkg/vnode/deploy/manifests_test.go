package deploy

import (
	"strings"
	"testing"
)

func TestManifestsRefuseBadNames(t *testing.T) {
	for _, server := range []Server{{Name: "Edge"}, {Name: "a_b"}, {Name: strings.Repeat("n", 62), Count: 2}} {
		if _, err := server.Manifests(); err == nil {
			t.Errorf("accepted %+v", server)
		}
	}
}
