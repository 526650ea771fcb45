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
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
)

// khjobVolatile is what differs between two runs of one scenario: namespaces, ids and times.
var khjobVolatile = regexp.MustCompile(`[\w-]+/|run \S+ timed|after .*\)`)

// khjobHistory is the distinct forms that objects of each kind went through.
type khjobHistory map[string][]string

func (h khjobHistory) add(object *unstructured.Unstructured) {
	spec, _ := object.Object["spec"].(map[string]any)
	status, _ := object.Object["status"].(map[string]any)
	isSet := func(value any) bool { return value != nil && value != "" }
	var form string
	switch object.GetKind() {
	case "KuberhealthyJob":
		form = fmt.Sprintln(spec["phase"])
	case "KuberhealthyState":
		form = fmt.Sprintln(spec["OK"], spec["Errors"], isSet(spec["uuid"]), isSet(spec["LastRun"]), isSet(spec["Node"]), isSet(spec["RunDuration"]))
	case "HealthCheck":
		if object.GetDeletionTimestamp() != nil {
			return
		}
		form = fmt.Sprintln(object.GetFinalizers(), isSet(status["currentUUID"]), status["ok"], status["errors"], status["successCount"], status["failureCount"])
	default:
		return
	}
	h[object.GetKind()] = slices.Compact(append(h[object.GetKind()], khjobVolatile.ReplaceAllString(form, "")))
}

func khjobRecorded(t *testing.T, generation kuberhealthy.Generation, scenario string) khjobHistory {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(repository, "pkg", "khjob", "testdata", "captures", string(generation), scenario+".yaml"))
	must(t, err)
	var events []struct{ Object map[string]any }
	must(t, yaml.Unmarshal(data, &events))
	history := khjobHistory{}
	for _, event := range events {
		history.add(&unstructured.Unstructured{Object: event.Object})
	}
	return history
}

// The other tests are only as good as the stand-in is like Kuberhealthy.
func TestKhjobStandInWritesWhatKuberhealthyWrote(t *testing.T) {
	khjobOnBoth(t, func(t *testing.T, term *terminal, generation kuberhealthy.Generation) {
		khjobServe(term, generation)
		want, got := map[string]khjobHistory{}, map[string]khjobHistory{}
		for _, name := range []string{"pass", "fail", "timeout"} {
			want[name], got[name] = khjobRecorded(t, generation, name), khjobHistory{}
		}
		watcher := client.NewWatcher(t.Context(), cluster.Client)
		defer watcher.Stop()
		for _, resource := range []schema.GroupVersionResource{kuberhealthy.Jobs, kuberhealthy.States, kuberhealthy.HealthChecks} {
			client.Track(watcher, client.Kind[unstructured.Unstructured]{Resource: resource}, client.Query{Namespace: term.Namespace},
				client.TrackOptions[unstructured.Unstructured]{OnChange: func(c client.Change[unstructured.Unstructured]) { got[c.New.GetName()].add(c.New) }})
		}
		catchUp := func() { must(t, watcher.Until(t.Context(), func() (bool, error) { return true, nil })) }
		catchUp()

		checks := khjobManifest("pass", "2m", khjobPasses) + khjobManifest("fail", "2m", khjobFails) + khjobManifest("timeout", "15s", khjobHangs)
		if generation == kuberhealthy.V3 {
			checks = term.Kubectl("khjob", "migrate", "-f", term.Write("v2.yaml", checks)).Exits(0).Stdout
		}
		term.Apply(checks)
		if poll(func() bool { catchUp(); return cmp.Equal(want, got) }) != nil {
			t.Errorf("writes (-recorded +stand-in):\n%s", cmp.Diff(want, got))
		}
	})
}
