package provider_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func needsOf(t *testing.T, text string) []provider.Need {
	t.Helper()
	var spec corev1.PodSpec
	if err := yaml.UnmarshalStrict([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return provider.Needs(&spec)
}

func TestWhatTheAPIServerAddsNeedsNothing(t *testing.T) {
	needs := needsOf(t, `
securityContext: {}
volumes: [{name: kube-api-access-x, projected: {sources: [{serviceAccountToken: {path: token}}]}}]
initContainers: [{name: i}]
containers: [{name: c, securityContext: {}, ports: [{containerPort: 80}], lifecycle: {preStop: {sleep: {seconds: 1}}}}]`)
	if len(needs) > 0 {
		t.Errorf("needs %v", needs)
	}
}

func TestEveryFeatureCanBeNeeded(t *testing.T) {
	needs := needsOf(t, `
{hostNetwork: true, hostPID: true, hostname: h, hostAliases: [{ip: 192.0.2.1}], runtimeClassName: r, resourceClaims: [{name: r}],
 resources: {limits: {cpu: 1}}, imagePullSecrets: [{name: s}],
 volumes: [{name: kube-api-access-x, emptyDir: {}}, {name: b, hostPath: {path: /}},
   {name: s, secret: {defaultUser: 5}}, {name: c, persistentVolumeClaim: {claimName: c}}],
 initContainers: [{name: i, restartPolicy: Always, tty: true, livenessProbe: {exec: {}}, envFrom: [{secretRef: {name: s}}]}],
 containers: [{name: c, workingDir: /w, securityContext: {privileged: true}, ports: [{containerPort: 1, hostPort: 1}],
   volumeMounts: [{name: s, mountPath: /s, bindMountOptions: [noexec]}],
   readinessProbe: {grpc: {port: 1}}, env: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIPs}}}]}]}`)
	for _, feature := range provider.AllFeatures() {
		if !slices.ContainsFunc(needs, func(n provider.Need) bool { return n.Feature == feature }) {
			t.Errorf("nothing needs %s", feature)
		}
	}
	if want := (provider.Need{Feature: provider.FeatureSecretEnv, Field: "spec.initContainers[i].envFrom[0].secretRef"}); !slices.Contains(needs, want) {
		t.Errorf("%v is not among %v", want, needs)
	}
}

func TestAFullHostnameNeedsDNS(t *testing.T) {
	want := []provider.Need{{Feature: provider.FeatureDNS, Field: "spec.setHostnameAsFQDN"}}
	if got := needsOf(t, "{subdomain: train, setHostnameAsFQDN: true}"); !slices.Equal(got, want) {
		t.Errorf("needs %v, want %v", got, want)
	}
}

func TestResolve(t *testing.T) {
	def := provider.Definition{Name: "p", Settings: []provider.Setting{
		{Name: "address", Env: []string{"UNSET", "ADDR"}, Required: true, Usage: "where"},
		{Name: "driver", Default: "a", Choices: []string{"a", "b"}, Env: []string{"DRIVER"}},
		{Name: "keep", Type: provider.Duration, Default: "7d"},
		{Name: "pin", Type: provider.Int, Secret: true},
	}}
	getenv := func(name string) string { return map[string]string{"ADDR": "env", "DRIVER": "b"}[name] }
	got, err := def.Resolve(provider.Values{"driver": "a"}, getenv)
	if diff := cmp.Diff(provider.Values{"address": "env", "driver": "a", "keep": "7d"}, got); diff != "" || err != nil || got.Duration("keep").Hours() != 168 {
		t.Error(diff, err)
	}
	for want, given := range map[string]provider.Values{
		"needs the setting address or $UNSET or $ADDR (where)":      {"address": ""},
		`driver must be one of a, b, not "c"`:                       {"driver": "c"},
		`keep must be a duration with a unit, such as 90s, not "5"`: {"keep": "5"},
		"pin must be a whole number":                                {"pin": "secret"},
		`has no setting "other"`:                                    {"other": "x"},
	} {
		if _, err := def.Resolve(given, getenv); !strings.HasSuffix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// Backends name their work after the hash, so it can never change.
func TestHashIsStable(t *testing.T) {
	id := provider.ID{Pod: provider.PodRef{Namespace: "ns", Name: "web", UID: "u"}, Container: "main", Attempt: 1}
	if got := id.Hash(); got != "c4e3dc8c08559417768d7152b6bd0949" {
		t.Errorf("the hash is %s", got)
	}
}
