package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

func khjobCreate(term *terminal, resource schema.GroupVersionResource, manifest string, args ...any) {
	term.t.Helper()
	object := &unstructured.Unstructured{}
	must(term.t, yaml.Unmarshal(fmt.Appendf(nil, manifest, args...), &object.Object))
	_, err := cluster.Client.Dynamic.Resource(resource).Namespace(term.Namespace).Create(term.t.Context(), object, metav1.CreateOptions{})
	must(term.t, err)
}

const (
	khjobSeedJob = `{apiVersion: comcast.github.io/v1, kind: KuberhealthyJob, metadata: {name: %s},
  spec: {phase: %q, timeout: 1h, podSpec: {containers: [{name: main, image: check}]}}}`
	khjobSeedCheck = `{apiVersion: comcast.github.io/v1, kind: KuberhealthyCheck, metadata: {name: %s},
  spec: {runInterval: 1h, timeout: 1m, podSpec: {containers: [{name: main, image: check}]}}}`
	khjobSeedState = `{apiVersion: comcast.github.io/v1, kind: KuberhealthyState, metadata: {name: %s}, spec: {OK: true, Errors: [],
  Node: node, LastRun: "2020-01-01T00:00:00Z", uuid: id, RunDuration: 1s, Namespace: "", AuthoritativePod: ""}}`
	khjobSeedPod = `{apiVersion: v1, kind: Pod, metadata: {name: %s-1, labels: {%s}},
  spec: {schedulerName: none, containers: [{name: main, image: check}]}}`
)

// khjobSeed makes runs that passed long ago, without the cost of running them.
func khjobSeed(term *terminal, names ...string) {
	term.t.Helper()
	for _, name := range names {
		khjobCreate(term, kuberhealthy.Jobs, khjobSeedJob, name, "Completed")
		khjobCreate(term, kuberhealthy.States, khjobSeedState, name)
		khjobCreate(term, khjobPods, khjobSeedPod, name, "app: kuberhealthy-check, kuberhealthy-run-id: id, kuberhealthy-check-name: "+name)
	}
}

func khjobNumbered(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("run%02d", i)
	}
	return names
}

var khjobReapAll = []string{"khjob", "reap", "--older-than=0s", "--stuck", "--orphans", "--yes"}

// khjobActAs binds rules to a ServiceAccount and returns the flag that impersonates it.
func khjobActAs(term *terminal, name string, rules []rbacv1.PolicyRule) string {
	term.t.Helper()
	rbac, named := cluster.Client.Kube.RbacV1(), metav1.ObjectMeta{Name: name}
	_, err := rbac.Roles(term.Namespace).Create(term.t.Context(), &rbacv1.Role{ObjectMeta: named, Rules: rules}, metav1.CreateOptions{})
	must(term.t, err)
	_, err = rbac.RoleBindings(term.Namespace).Create(term.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: name, Namespace: term.Namespace}},
	}, metav1.CreateOptions{})
	must(term.t, err)
	as := "--as=system:serviceaccount:" + term.Namespace + ":" + name
	term.Eventually(`^yes`, "auth", "can-i", rules[0].Verbs[0], rules[0].Resources[0]+"."+rules[0].APIGroups[0], as)
	return as
}

// The example's command covers all namespaces, so this runs alone.
func TestKhjobReaperExampleWorksUnderItsOwnRole(t *testing.T) {
	example := filepath.Join(repository, "examples", "khjob", "reaper-cronjob.yaml")
	term := newTerminal(t)
	_, err := cluster.CreateNamespace(t.Context(), metav1.ObjectMeta{Name: "kuberhealthy"})
	must(t, err)
	t.Cleanup(func() { removeNamespace("kuberhealthy") })
	manifest, err := os.ReadFile(example)
	must(t, err)
	term.Write("suspended.yaml", strings.Replace(string(manifest), "  schedule:", "  suspend: true\n  schedule:", 1))
	term.Kubectl("create", "-f", "suspended.yaml").Exits(0)

	khjobSeed(term, "old", "orphan")
	term.Kubectl("delete", "khjob", "orphan", "--wait=false").Exits(0)
	served := *term
	khjobServe(&served, kuberhealthy.V3)
	run := khjobStart(&served, "2m", khjobPasses)
	served.Eventually(`Passed`, "khjob", "result", run)
	served.Eventually(`Completed`, "get", "pods")

	var container corev1.Container
	must(t, yaml.Unmarshal([]byte(term.Kubectl("get", "cronjob", "khjob-reaper", "-n", "kuberhealthy",
		"-o", "jsonpath={.spec.jobTemplate.spec.template.spec.containers[0]}").Exits(0).Stdout), &container))
	term.Env = []string{container.Env[0].Name + "=0s"}
	term.Kubectl(slices.Concat([]string{"khjob"}, container.Command[1:], container.Args,
		[]string{"--as=system:serviceaccount:kuberhealthy:khjob-reaper"})...).Exits(0)
	// The Job that was to make the run expire goes by itself.
	khjobLeaves(term, "jobs/"+run)
}

func TestKhjobReapTakesNothingElse(t *testing.T) {
	t.Parallel()
	term := khjobUse(newTerminal(t), kuberhealthy.V2)
	khjobSeed(term, "done", "shared")
	khjobCreate(term, kuberhealthy.Checks, khjobSeedCheck, "shared")
	khjobCreate(term, kuberhealthy.Jobs, khjobSeedJob, "live", "Running")
	khjobCreate(term, khjobPods, khjobSeedPod, "bystander", "kuberhealthy-check-name: done")
	before := khjobObjects(term.Namespace)

	blind := khjobActAs(term, "blind", []rbacv1.PolicyRule{
		{APIGroups: []string{kuberhealthy.Jobs.Group}, Resources: []string{"khjobs", "khstates"}, Verbs: []string{"list", "delete"}},
		{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list", "delete"}},
	})
	term.Kubectl(append(khjobReapAll, blind)...).Exits(1).Says(`cannot tell which khstates and pods belong to a khcheck`)
	term.Kubectl("khjob", "result", "done", blind).Exits(0).Prints(`khchecks: forbidden`)
	term.Kubectl(append(khjobReapAll, "--archive", "no/such/dir")...).Exits(1).Says(`nothing was deleted`)
	khjobLeaves(term, before...)

	term.Kubectl(append(khjobReapAll, "-o", "name")...).Exits(0).Prints(`\Akhjob/done\nkhjob/shared\n\z`)
	khjobLeaves(term, "khjobs/live", "khstates/shared", "pods/bystander-1", "pods/shared-1")
}

// khjobBarrier holds requests until it is released or the test ends.
type khjobBarrier struct {
	reached  atomic.Bool
	released <-chan struct{}
	release  func()
}

func newKhjobBarrier(t *testing.T) *khjobBarrier {
	ctx, release := context.WithCancel(t.Context())
	return &khjobBarrier{released: ctx.Done(), release: release}
}

func (b *khjobBarrier) hold() {
	b.reached.Store(true)
	<-b.released
}

func TestKhjobReapSparesWhatChangedAfterThePlan(t *testing.T) {
	t.Parallel()
	term := khjobUse(newTerminal(t), kuberhealthy.V2)
	khjobSeed(term, "adopted", "done", "reborn", "written")
	proxied, via := term.Proxied()

	// The second list of khjobs comes after the plan, and the first delete after that list.
	lists, planned, sweeping := 0, newKhjobBarrier(t), newKhjobBarrier(t)
	via.Intercept(func(r proxy.Request) proxy.Fault {
		if r.IsWrite() {
			return proxy.Before(sweeping.hold)
		}
		if strings.HasSuffix(r.Path, "/khjobs") {
			if lists++; lists == 2 {
				return proxy.Before(planned.hold)
			}
		}
		return nil
	})
	reap := proxied.Start(khjobReapAll...)

	eventually(t, "the plan is made", planned.reached.Load)
	term.Kubectl("delete", "khjob", "reborn", "--wait=false").Exits(0)
	khjobCreate(term, kuberhealthy.Jobs, khjobSeedJob, "reborn", "")
	khjobCreate(term, kuberhealthy.Checks, khjobSeedCheck, "adopted")
	planned.release()

	eventually(t, "the sweep begins", sweeping.reached.Load)
	term.Kubectl("patch", "khstate", "written", "--type=merge", "-p", `{"spec":{"uuid":"next"}}`).Exits(0)
	sweeping.release()

	reap.Wait().Exits(0).Prints(`^deleted 1 khjob, 1 khstate, 1 pod; skipped 3 that changed$`)
	if left := khjobObjects(term.Namespace); len(left) != 9 || slices.Contains(left, "khjobs/done") {
		t.Errorf("left: %q", left)
	}
}

func TestKhjobReapIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	term := khjobUse(newTerminal(t), kuberhealthy.V2)
	khjobSeed(term, khjobNumbered(20)...)
	proxied, via := term.Proxied()
	reap := []string{"khjob", "reap", "--older-than=0s", "--failed-older-than=7d", "--archive=runs.jsonl", "--yes"}

	// Killed when some states are gone, and nothing else.
	via.Intercept(always(func(r proxy.Request) bool { return r.IsWrite() && strings.Contains(r.Path, "/pods/") }, proxy.Hang)())
	killed := proxied.Start(reap...)
	eventually(t, "a state is deleted", func() bool { return len(khjobNames(term.Namespace, kuberhealthy.States)) < 20 })
	killed.Signal(syscall.SIGKILL)
	killed.Wait()

	via.Intercept(always(func(r proxy.Request) bool { return strings.HasSuffix(r.Path, "/pods/run03-1") }, proxy.Status(http.StatusForbidden))())
	proxied.Kubectl(reap...).Exits(1).Says(`cannot remove run03`).Says(`1 of 20 could not be removed`)
	khjobLeaves(term, "khjobs/run03", "pods/run03-1")

	term.Kubectl(reap...).Exits(0)
	khjobLeaves(term)
	archive, err := os.ReadFile(filepath.Join(term.Dir, "runs.jsonl"))
	must(t, err)
	if lines, passes := strings.Count(string(archive), "\n"), strings.Count(string(archive), `"verdict":"Passed"`); lines != 20 || passes != 20 {
		t.Errorf("the archive has %d lines and %d passes, want 20 of each", lines, passes)
	}
}

func TestKhjobReadsDoNotGrowWithRuns(t *testing.T) {
	t.Parallel()
	reads := func(count int) (reads int) {
		term := khjobUse(newTerminal(t), kuberhealthy.V2)
		khjobSeed(term, khjobNumbered(count)...)
		proxied, via := term.Proxied()
		proxied.Kubectl("khjob", "list").Exits(0)
		proxied.Kubectl(khjobReapAll...).Exits(0)
		return len(via.Requests()) - 3*count
	}
	if few, many := reads(1), reads(12); few != many {
		t.Errorf("%d reads for one run, %d for twelve", few, many)
	}
}

// khjobActAsRunner returns the flag that takes on the Role which the pipeline guide gives.
func khjobActAsRunner(term *terminal) string {
	term.t.Helper()
	manifests, err := client.ReadManifests(client.ManifestOptions{Paths: []string{filepath.Join(repository, "examples", "khjob", "runner-rbac.yaml")}})
	must(term.t, err)
	var role rbacv1.Role
	must(term.t, manifests[1].Decode(&role))
	return khjobActAs(term, "runner", role.Rules)
}

func TestKhjobRunnerExampleRoleSuffices(t *testing.T) {
	khjobOnBoth(t, func(t *testing.T, term *terminal, generation kuberhealthy.Generation) {
		khjobServe(term, generation)
		checks := khjobManifest("pass", "2m", khjobPasses) + khjobManifest("fail", "2m", khjobFails) + khjobManifest("image", "2m", khjobBadImage)
		res := term.Kubectl("khjob", "run", "-f", term.Write("checks.yaml", checks), "--rm", khjobActAsRunner(term)).Exits(3)
		res.Prints(`asking DNS`).Prints(`^3 runs: 1 passed, 1 failed, 1 errored$`)
		if strings.Contains(res.Stdout+res.Stderr, "forbidden") {
			t.Errorf("something is forbidden:\n%s", res)
		}
		khjobLeaves(term)
	})
}
