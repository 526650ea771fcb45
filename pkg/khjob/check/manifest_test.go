package check

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const jobManifest = `
apiVersion: comcast.github.io/v1
kind: KuberhealthyJob
metadata: {name: dns, namespace: shop, labels: {team: a}, uid: "1", resourceVersion: "2", finalizers: [f]}
spec:
  timeout: 2m
  phase: Completed
  extraLabels: {tier: web}
  podSpec: {restartPolicy: Always, containers: [{name: main, image: check}]}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func manifestOf(t *testing.T, text string) client.Manifest {
	t.Helper()
	manifests, err := client.ParseManifests("check.yaml", []byte(text))
	must(t, err)
	return manifests[0]
}

func TestChecksThatCannotWorkAreRefused(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{"timeout: 2m", "timeout: 300", `spec.timeout: "300" has no unit: write 300s`},
		{"timeout: 2m", `timeout: "300"`, `spec.timeout: "300" has no unit`},
		{"timeout: 2m", "timeout: 7d", `Kuberhealthy cannot use "7d"`},
		{"timeout: 2m", "timeout: -1m", `Kuberhealthy cannot use "-1m"`},
		{"timeout: 2m", "timeout: 5ms", "a timeout of 5ms cannot pass"},
		{"timeout: 2m", "timeuot: 2m", "timeuot"},
		{"timeout: 2m", "runInterval: 2m", "a KuberhealthyJob runs once"},
		{"image: check", "imgae: check", "imgae"},
		{", image: check", "", `container "main" has no image`},
		{"[{name: main, image: check}]", "[]", "no containers"},
		{"name: dns,", "name: " + strings.Repeat("a", 64) + ",", "the name has 64 characters"},
		{"name: dns,", "name: DNS,", `the name "DNS" is not valid`},
		{"name: dns,", "", "has no name"},
		{"tier: web", "tier: not a label", "pod labels"},
		{"KuberhealthyJob", "Pod", "is not a check"},
		{"comcast.github.io/v1\nkind: KuberhealthyJob", "kuberhealthy.github.io/v2\nkind: HealthCheck", "under spec.podSpec.spec"},
	} {
		check, err := Parse(manifestOf(t, strings.Replace(jobManifest, test.old, test.new, 1)))
		if err == nil {
			err = check.Validate()
		}
		if err == nil || !strings.HasPrefix(err.Error(), "check.yaml: ") || !strings.Contains(err.Error(), test.want) {
			t.Errorf("with %q: got %v, want an error with %q", test.new, err, test.want)
		}
	}
}

func TestRunsGetFreshNamesThatFitALabel(t *testing.T) {
	check, err := Parse(manifestOf(t, jobManifest))
	must(t, err)
	check.Name = strings.Repeat("a", 56) + ".bbbbbb"
	healthCheck := func(c *Check) (*unstructured.Unstructured, error) { return c.HealthCheck(time.Hour) }
	for api, write := range map[string]func(*Check) (*unstructured.Unstructured, error){"v2": (*Check).KuberhealthyJob, "v3": healthCheck} {
		object, err := write(check.Once())
		must(t, err)
		if name := object.GetName(); !regexp.MustCompile(`^a{56}-\w{5}$`).MatchString(name) || object.GetLabels()[Label] != check.Name {
			t.Errorf("%s: the run is %s with labels %v", api, name, object.GetLabels())
		}
		if text, _ := yaml.Marshal(object.Object); regexp.MustCompile(`phase|uid|resourceVersion|finalizers`).Match(text) {
			t.Errorf("%s: the run inherits the past of its manifest:\n%s", api, text)
		}
	}
}

func TestAMissingTimeoutIsThatOfTheManifestsGeneration(t *testing.T) {
	for manifest, want := range map[string]time.Duration{
		strings.Replace(jobManifest, "timeout: 2m", "", 1):                     5 * time.Minute,
		`{apiVersion: kuberhealthy.github.io/v2, kind: HealthCheck, spec: {}}`: 30 * time.Second,
	} {
		check, err := Parse(manifestOf(t, manifest))
		must(t, err)
		if check.Timeout != want {
			t.Errorf("got %s, want %s", check.Timeout, want)
		}
	}
}

func TestMigrate(t *testing.T) {
	const healthCheck = `apiVersion: kuberhealthy.github.io/v2
kind: HealthCheck
metadata:
  labels:
    team: a
  name: dns
  namespace: shop
spec:
  extraLabels:
    tier: web
  podSpec:
    spec:
      containers:
      - image: check
        name: main
      restartPolicy: Never
`
	const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: dns\n"
	khcheck := strings.NewReplacer("KuberhealthyJob", "KuberhealthyCheck", "phase: Completed", "runInterval: 48h").Replace(jobManifest)
	for manifest, want := range map[string]string{
		jobManifest: healthCheck + "  runInterval: 7m\n  singleRunOnly: true\n  timeout: 2m\n",
		khcheck:     healthCheck + "  runInterval: 48h\n  timeout: 2m\n",
		account:     account,
	} {
		migration, err := Migrate(manifestOf(t, manifest))
		must(t, err)
		got, err := yaml.Marshal(migration.Object.Object)
		must(t, err)
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestMigrateRefusesTypos(t *testing.T) {
	for manifest, want := range map[string]string{
		strings.Replace(jobManifest, "github.io", "github.com", 1):            "check.yaml: KuberhealthyJob (comcast.github.com/v1) is not a check",
		strings.Replace(jobManifest, "KuberhealthyJob", "KuberHealthyJob", 1): `check.yaml: unknown kind "KuberHealthyJob"`,
		"{apiVersion: v1, kind: ServiceAcount}":                               `check.yaml: unknown kind "ServiceAcount"`,
	} {
		if _, err := Migrate(manifestOf(t, manifest)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhatV2DropsIsDroppedWithANote(t *testing.T) {
	migration, err := Migrate(manifestOf(t, strings.Replace(jobManifest, "image: check", "image: check, restartPolicy: Always", 1)))
	must(t, err)
	if text, _ := yaml.Marshal(migration.Object.Object); strings.Contains(string(text), "Always") || !strings.Contains(migration.Notes[0], "restartPolicy") {
		t.Errorf("got %q and:\n%s", migration.Notes, text)
	}
}
