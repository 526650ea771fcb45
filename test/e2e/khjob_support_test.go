package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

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
	// "kuberhealthy-stand-in v2" gives the script's namespace a controller.
	scriptCommands["kuberhealthy-stand-in"] = func(ts *testscript.TestScript, _ bool, args []string) {
		controller, err := khjobStartStandIn(ts.Getenv("NS"), kuberhealthy.Generation(args[0]))
		ts.Check(err)
		ts.Defer(func() { khjobStopStandIn(controller, ts.Getenv("NS")) })
		ts.Setenv("KHJOB_API", args[0])
	}
}

func khjobStartStandIn(namespace string, generation kuberhealthy.Generation) (*kuberhealthy.Controller, error) {
	return kuberhealthy.StartStandIn(context.Background(), cluster.Config, kuberhealthy.Options{Generation: generation, Namespace: namespace})
}

// khjobStopStandIn also drops the finalizers that would keep the namespace from going.
func khjobStopStandIn(controller *kuberhealthy.Controller, namespace string) {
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

// khjobServe gives a terminal's namespace a stand-in controller.
func khjobServe(term *terminal, generation kuberhealthy.Generation) *kuberhealthy.Controller {
	term.t.Helper()
	khjobUse(term, generation).OnSharedNode()
	controller, err := khjobStartStandIn(term.Namespace, generation)
	must(term.t, err)
	term.t.Cleanup(func() { khjobStopStandIn(controller, term.Namespace) })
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
	for _, resource := range []schema.GroupVersionResource{kuberhealthy.Jobs, kuberhealthy.States, kuberhealthy.HealthChecks, khjobPods} {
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
