package redact

import (
	"encoding/json"
	"strings"
	"testing"
)

// Annotations hold whole manifests, such as the one that kubectl apply keeps.
func FuzzAnnotations(f *testing.F) {
	f.Add(`{"spec":{"containers":[{"args":["--password","x"],"env":[{"name":"A","value":"b"}]}]}}`, "TOKEN")
	f.Add("env:\n- {name: A, value: b}\ncommand: [sh, -c, 'a=b c']\n", "MODE")
	f.Fuzz(func(t *testing.T, annotation, variable string) {
		const value = "kept-from-everyone"
		if strings.Contains(annotation+variable, value) || variable == "" {
			return
		}
		pod := annotated("example.com/note", annotation)
		manifest, _ := json.Marshal(map[string]any{"env": []map[string]string{{"name": variable, "value": value}}})
		pod.Annotations["kubectl.kubernetes.io/last-applied-configuration"] = string(manifest)
		if got := redacted(t, &Redactor{}, pod); strings.Contains(got, value) {
			t.Errorf("the value is in %s", got)
		}
	})
}
