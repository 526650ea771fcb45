package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
)

// khjobUpstreamCRDs is empty for the sandbox's own CRDs.
var khjobUpstreamCRDs string

var khjobGenerations = []kuberhealthy.Generation{kuberhealthy.V2, kuberhealthy.V3}

func init() {
	crdInstallers = append(crdInstallers, func(ctx context.Context, config *rest.Config) error {
		return errors.Join(
			kuberhealthy.InstallCRDs(ctx, config, kuberhealthy.V2, khjobUpstreamCRDs),
			kuberhealthy.InstallCRDs(ctx, config, kuberhealthy.V3, khjobUpstreamCRDs))
	})
	// "kuberhealthy v2" gives the script's namespace a controller.
	scriptCommands["kuberhealthy"] = func(ts *testscript.TestScript, _ bool, args []string) {
		controller, err := khjobStartController(ts.Getenv("NS"), kuberhealthy.Generation(args[0]))
		ts.Check(err)
		ts.Defer(func() { khjobStopController(controller, ts.Getenv("NS")) })
		ts.Setenv("KHJOB_API", args[0])
	}
}

type khjobSpare func() (*kuberhealthy.Controller, error)

func khjobNewController(generation kuberhealthy.Generation) khjobSpare {
	controller, err := kuberhealthy.Start(context.Background(), cluster.Config, kuberhealthy.Options{Generation: generation, Dir: cluster.Dir})
	return func() (*kuberhealthy.Controller, error) { return controller, err }
}

// khjobSpares are real v2 controllers that were started ahead, since each takes 20s to lead.
var khjobSpares = sync.OnceValue(func() chan khjobSpare {
	spares := make(chan khjobSpare, 8)
	for range cap(spares) {
		spares <- khjobNewController(kuberhealthy.V2)
	}
	return spares
})

// khjobStartController gives a namespace the real v2 or the v3 stand-in, for itself alone.
func khjobStartController(namespace string, generation kuberhealthy.Generation) (*kuberhealthy.Controller, error) {
	spare := khjobNewController(generation)
	if generation == kuberhealthy.V2 {
		oldest := <-khjobSpares()
		khjobSpares() <- spare
		spare = oldest
	}
	controller, err := spare()
	if err != nil {
		return nil, err
	}
	return controller, controller.Serve(namespace)
}

// khjobStopController also drops the finalizers that would keep the namespace from going.
func khjobStopController(controller *kuberhealthy.Controller, namespace string) {
	controller.Kill()
	for _, name := range khjobNames(namespace, kuberhealthy.HealthChecks) {
		_, _ = cluster.Client.Dynamic.Resource(kuberhealthy.HealthChecks).Namespace(namespace).
			Patch(context.Background(), name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	}
}

// khjobUse makes a terminal's commands use one generation, with no controller.
func khjobUse(term *terminal, generation kuberhealthy.Generation) *terminal {
	term.Env = append(term.Env, "KHJOB_API="+string(generation))
	return term
}

// khjobServe gives a terminal's namespace a controller.
func khjobServe(term *terminal, generation kuberhealthy.Generation) *kuberhealthy.Controller {
	term.t.Helper()
	khjobUse(term, generation).OnSharedNode()
	controller, err := khjobStartController(term.Namespace, generation)
	must(term.t, err)
	term.t.Cleanup(func() { khjobStopController(controller, term.Namespace) })
	return controller
}

func khjobOnBoth(t *testing.T, test func(t *testing.T, term *terminal, generation kuberhealthy.Generation)) {
	t.Parallel()
	for _, generation := range khjobGenerations {
		t.Run(string(generation), func(t *testing.T) {
			t.Parallel()
			test(t, newTerminal(t), generation)
		})
	}
}

// How a checker pod behaves, as annotations for the mock node and the stand-in checker.
const (
	khjobPasses   = `{stand-in.kubectl-trio.io/report: ok, mock.kubectl-trio.io/run-for: 100ms, mock.kubectl-trio.io/log: all well}`
	khjobFails    = `{stand-in.kubectl-trio.io/report: "lookup failed\nsecond error", mock.kubectl-trio.io/run-for: 100ms, mock.kubectl-trio.io/log: asking DNS}`
	khjobHangs    = `{mock.kubectl-trio.io/log: still dialling}`
	khjobBadImage = `{mock.kubectl-trio.io/fail: image-not-found}`
)

// khjobManifest is a v2 khjob, which runs on either generation.
func khjobManifest(name, timeout, script string) string {
	return fmt.Sprintf(`---
apiVersion: comcast.github.io/v1
kind: KuberhealthyJob
metadata: {name: %s}
spec:
  timeout: %s
  extraAnnotations: %s
  podSpec: {terminationGracePeriodSeconds: 1, containers: [{name: main, image: example.com/check:1}]}
`, name, timeout, script)
}

// khjobStart starts one run and returns its name.
func khjobStart(term *terminal, timeout, script string) string {
	term.t.Helper()
	file := term.Write("check.yaml", khjobManifest("check", timeout, script))
	return strings.TrimSpace(term.Kubectl("khjob", "run", "-f", file, "--wait=false", "-o", "jsonpath={.items[0].metadata.name}").Exits(0).Stdout)
}

func khjobRuns(r result) []khjob.CheckRun {
	r.t.Helper()
	var list struct{ Items []khjob.CheckRun }
	if err := json.Unmarshal([]byte(r.Stdout), &list); err != nil {
		r.t.Fatalf("stdout is not one JSON document: %v\n%s", err, r)
	}
	return list.Items
}

var khjobPods = schema.GroupVersionResource{Version: "v1", Resource: "pods"}

func khjobNames(namespace string, resource schema.GroupVersionResource) []string {
	list, err := cluster.Client.Dynamic.Resource(resource).Namespace(namespace).List(context.Background(), metav1.ListOptions{})
	if err != nil {
		return []string{err.Error()}
	}
	var names []string
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	return names
}

// khjobObjects names all that runs consist of, as "resource/name".
func khjobObjects(namespace string) []string {
	var objects []string
	for _, resource := range []schema.GroupVersionResource{kuberhealthy.Jobs, kuberhealthy.States, kuberhealthy.HealthChecks, client.Jobs.Resource, khjobPods} {
		for _, name := range khjobNames(namespace, resource) {
			objects = append(objects, resource.Resource+"/"+name)
		}
	}
	slices.Sort(objects)
	return objects
}

// khjobLeaves waits until the namespace holds exactly these objects, in order of name.
func khjobLeaves(term *terminal, want ...string) {
	term.t.Helper()
	if poll(func() bool { return slices.Equal(khjobObjects(term.Namespace), want) }) != nil {
		term.t.Fatalf("objects (-want +got):\n%s", cmp.Diff(want, khjobObjects(term.Namespace)))
	}
}

// khjobReport makes the one checker pod that runs send a report.
func khjobReport(term *terminal, report string) {
	term.t.Helper()
	term.Kubectl("annotate", "pods", "--field-selector=status.phase=Running", "--overwrite", kuberhealthy.ReportAnnotation+"="+report).Exits(0)
}

// khjobEndPod makes the checker pods that run exit with a code.
func khjobEndPod(term *terminal, code string) {
	term.t.Helper()
	term.Kubectl("annotate", "pods", "--all", "--overwrite", "mock.kubectl-trio.io/exit-code="+code).Exits(0)
}

// khjobInstalled is a recurring check in the form of that generation.
func khjobInstalled(term *terminal, generation kuberhealthy.Generation, name, interval, script string) string {
	manifest := strings.NewReplacer("KuberhealthyJob", "KuberhealthyCheck", "spec:\n", "spec:\n  runInterval: "+interval+"\n").
		Replace(khjobManifest(name, "10m", script))
	if generation == kuberhealthy.V3 {
		return "---\n" + term.Kubectl("khjob", "migrate", "-f", term.Write("v2.yaml", manifest)).Exits(0).Stdout
	}
	return manifest
}

// khjobVerdicts gives each run as "check Verdict cause".
func khjobVerdicts(runs []khjob.CheckRun) []string {
	lines := make([]string, len(runs))
	for i, run := range runs {
		lines[i] = run.Check + " " + string(run.Verdict)
		for _, finding := range run.Findings {
			lines[i] += " " + string(finding.Cause)
		}
	}
	return lines
}
