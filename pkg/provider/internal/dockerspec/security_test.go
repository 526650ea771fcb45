package dockerspec

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
)

func securityOf(t *testing.T, outer, inner string) (Security, error) {
	t.Helper()
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict([]byte("{securityContext: {"+outer+"}, initContainers: [{name: a, securityContext: {"+inner+"}}]}"), &pod.Spec); err != nil {
		t.Fatal(err)
	}
	return SecurityOf(&pod, pod.Spec.InitContainers[0])
}

func TestRestrictedPodIsAccepted(t *testing.T) {
	got, err := securityOf(t, "runAsUser: 1, runAsGroup: 2, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}, sysctls: []",
		"runAsUser: 3, privileged: false, allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}")
	want := Security{User: new(int64(3)), Group: new(int64(2)), NonRoot: true, ReadOnlyRoot: true, NoNewPrivileges: true, DropCapabilities: []string{"ALL"}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
}

func TestOtherSettingsAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ outer, inner, field string }{
		{"fsGroup: 0", "", "spec.securityContext.fsGroup"},
		{"sysctls: [{name: a, value: b}]", "", "spec.securityContext.sysctls"},
		{"", "privileged: true", "spec.initContainers[a].securityContext.privileged"},
		{"", "capabilities: {add: [NET_ADMIN]}", "spec.initContainers[a].securityContext.capabilities"},
		{"", "seccompProfile: {type: Localhost}", "spec.initContainers[a].securityContext.seccompProfile"},
	} {
		if _, err := securityOf(t, c.outer, c.inner); attempttest.RefusedField(err) != c.field {
			t.Errorf("got %v, want a refusal of %s", err, c.field)
		}
	}
}
