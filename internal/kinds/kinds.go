// Package kinds catches a mistyped kind or apiVersion for the commands that pass objects through
// without showing them to a server.
package kinds

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// custom lists all the kinds of the API groups that the plugins work with.
var custom = map[string][]string{
	"jobset.x-k8s.io":        {"JobSet"},
	"comcast.github.io":      {"KuberhealthyJob", "KuberhealthyCheck", "KuberhealthyState"},
	"kuberhealthy.github.io": {"HealthCheck"},
}

// usualHomes are where to look for a built-in kind that was given the wrong apiVersion.
var usualHomes = []schema.GroupVersion{{Version: "v1"}, {Group: "apps", Version: "v1"}, {Group: "batch", Version: "v1"}, {Group: "policy", Version: "v1"}}

// Check refuses an apiVersion and kind that cannot go together. Other people's groups may hold anything.
func Check(apiVersion, kind string) error {
	version, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return fmt.Errorf("apiVersion %q is neither VERSION nor GROUP/VERSION", apiVersion)
	}
	unknown := fmt.Sprintf("unknown kind %q in apiVersion %q", kind, apiVersion)
	if known, ours := custom[version.Group]; ours {
		if slices.Contains(known, kind) {
			return nil
		}
		return fmt.Errorf("%s, which has %s", unknown, strings.Join(known, ", "))
	}
	// The group of a custom resource must have a dot, so one without is built in or does not exist.
	if strings.Contains(version.Group, ".") || scheme.Scheme.Recognizes(version.WithKind(kind)) {
		return nil
	}
	for _, home := range usualHomes {
		for known := range scheme.Scheme.KnownTypes(home) {
			if strings.EqualFold(known, kind) {
				return fmt.Errorf("%s; did you mean %s in %s?", unknown, known, home)
			}
		}
	}
	return fmt.Errorf("%s; check the spelling of both", unknown)
}
