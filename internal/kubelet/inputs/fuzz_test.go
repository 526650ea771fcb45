package inputs

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func FuzzExpand(f *testing.F) {
	f.Add("$(A) $$(A) $(B $() $")
	f.Fuzz(func(t *testing.T, s string) {
		everything := func(string) (string, bool) { return "value", true }
		if got := expand(strings.ReplaceAll(s, "$", "$$"), everything); got != s {
			t.Errorf("%q escaped and expanded is %q", s, got)
		}
		nothing := func(string) (string, bool) { return "", false }
		if got := expand(s, nothing); got != s && !strings.Contains(s, "$$") {
			t.Errorf("%q with no variables is %q", s, got)
		}
	})
}

// A login must never go to a registry that its Secret does not name.
func FuzzRegistryLogins(f *testing.F) {
	f.Add([]byte(`{"auths":{"https://registry.example.com:5000/v2/team":{"auth":"dTpw"},"index.docker.io":{"username":"u"}}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		for server, login := range parseLogins(map[string][]byte{corev1.DockerConfigJsonKey: content}) {
			named := strings.Contains(server, "other.example.org") || strings.ContainsAny(server, `*?[\`)
			if registryMatches(server, "other.example.org/app:1") && !named {
				t.Errorf("%+v is sent to other.example.org", login.credential(server))
			}
		}
	})
}
