package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
)

// khjobVolatile is what differs between two runs of one scenario: namespaces, ids and times.
var khjobVolatile = regexp.MustCompile(`[\w-]+/|run \S+ timed|after .*\)`)

// khjobHistory is the distinct forms that each HealthCheck went through.
type khjobHistory map[string][]string

func (h khjobHistory) add(object *unstructured.Unstructured) {
	status, _ := object.Object["status"].(map[string]any)
	if object.GetKind() != "HealthCheck" || object.GetDeletionTimestamp() != nil {
		return
	}
	inFlight := status["currentUUID"] != nil && status["currentUUID"] != ""
	form := fmt.Sprintln(object.GetFinalizers(), inFlight, status["ok"], status["errors"], status["successCount"], status["failureCount"])
	h[object.GetName()] = slices.Compact(append(h[object.GetName()], khjobVolatile.ReplaceAllString(form, "")))
}

// The other tests are only as good as the v3 stand-in is like Kuberhealthy.
func TestKhjobStandInWritesWhatKuberhealthyWrote(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	khjobServe(term, kuberhealthy.V3)
	want, got := khjobHistory{}, khjobHistory{}
	for _, name := range []string{"pass", "fail", "timeout"} {
		data, err := os.ReadFile(filepath.Join(repository, "pkg", "khjob", "testdata", "captures", "v3", name+".yaml"))
		must(t, err)
		var events []struct{ Object map[string]any }
		must(t, yaml.Unmarshal(data, &events))
		for _, event := range events {
			want.add(&unstructured.Unstructured{Object: event.Object})
		}
	}
	watcher := client.NewWatcher(t.Context(), cluster.Client)
	defer watcher.Stop()
	client.Track(watcher, client.Kind[unstructured.Unstructured]{Resource: kuberhealthy.HealthChecks}, client.Query{Namespace: term.Namespace},
		client.TrackOptions[unstructured.Unstructured]{OnChange: func(c client.Change[unstructured.Unstructured]) { got.add(c.New) }})
	catchUp := func() { must(t, watcher.Until(t.Context(), func() (bool, error) { return true, nil })) }
	catchUp()

	checks := khjobManifest("pass", "2m", khjobPasses) + khjobManifest("fail", "2m", khjobFails) + khjobManifest("timeout", "8s", khjobHangs)
	term.Apply(term.Kubectl("khjob", "migrate", "-f", term.Write("v2.yaml", checks)).Exits(0).Stdout)
	if poll(func() bool { catchUp(); return cmp.Equal(want, got) }) != nil {
		t.Errorf("writes (-recorded +stand-in):\n%s", cmp.Diff(want, got))
	}
}
