package mock

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func mustParse(t *testing.T, content string) *rules {
	t.Helper()
	r, err := parseRules("rules.yaml", []byte(content))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func podOf(t testing.TB, metadata string) *corev1.Pod {
	t.Helper()
	const spec = `spec: {initContainers: [{name: init, image: "migrate:2"}],
  containers: [{name: app, image: "registry.test:5000/team/app:1"}, {name: proxy, image: "proxy@sha256:00"}]}`
	pod := &corev1.Pod{}
	if err := yaml.UnmarshalStrict([]byte("metadata: {"+metadata+"}\n"+spec), pod); err != nil {
		t.Fatal(err)
	}
	pod.UID = uuid.NewUUID()
	return pod
}

// failuresOf gives what is scripted to fail, as in "init= app=oom-killed proxy=".
func failuresOf(t testing.TB, r *rules, pod *corev1.Pod) string {
	t.Helper()
	var words []string
	for _, name := range []string{"init", "app", "proxy"} {
		s, err := r.scriptFor(pod, provider.ID{Container: name})
		if err != nil {
			t.Fatal(err)
		}
		if s.Fail != "" {
			words = append(words, name+"="+s.Fail)
		}
	}
	return strings.Join(words, " ")
}

func TestRulesReachTheRightContainers(t *testing.T) {
	const oom, web, both = "set: {fail: oom-killed}", "namespace: shop, name: web-1, labels: {app: web, v: '2'}", "app=oom-killed proxy=oom-killed"
	for _, c := range []struct{ rules, metadata, want string }{
		{"{" + oom + "}", web, both},
		{"{namespace: 'sh*', name: 'web-*', labels: {v: 2}, selector: 'app in (web)', " + oom + "}", web, both},
		{"{namespace: sh, " + oom + "}", web, ""},
		{"{labels: {app: web}, selector: '!v', " + oom + "}", web, ""},
		{"{image: '*/app', " + oom + "}", web, "app=oom-killed"},
		{"{image: '*/app:2', " + oom + "}", web, ""},
		{"{image: proxy, " + oom + "}", web, "proxy=oom-killed"},
		{"{image: migrate, " + oom + "}", web, "init=oom-killed"},
		{"{image: other, set: {fail.app: oom-killed}}", web, ""},
		{"{set: {fail: init-container-failed}}", web, "init=init-container-failed"},
		{"{set: {fail: liveness-probe-failed}}", web, ""},
		{"{probability: 0, " + oom + "}", web, ""},
		{"{" + oom + "}, {image: proxy, set: {fail: container-crash}}", web, "app=oom-killed proxy=container-crash"},
		{"{set: {fail.app: oom-killed}}", "annotations: {mock.kubectl-trio.io/fail: none}", "app=none proxy=none"},
	} {
		if got := failuresOf(t, mustParse(t, "pods: ["+c.rules+"]"), podOf(t, c.metadata)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.rules, got, c.want)
		}
	}
}

func TestTheSeedDecidesWhichPodsFailWhateverTheirRandomNames(t *testing.T) {
	run := func(seed int) string {
		r := mustParse(t, fmt.Sprintf("{seed: %d, pods: [{probability: 0.25, set: {fail: oom-killed}}]}", seed))
		var fates strings.Builder
		for range 400 {
			pod := podOf(t, "generateName: job-")
			pod.Name = pod.GenerateName + string(pod.UID)
			fate := failuresOf(t, r, pod)
			if fate != failuresOf(t, r, pod) {
				t.Fatal("a pod's fate changes when it is asked for again")
			}
			fates.WriteString(map[bool]string{true: ".", false: "x"}[fate == ""])
		}
		return fates.String()
	}
	first := run(1)
	if failed := strings.Count(first, "x"); failed < 70 || failed > 130 {
		t.Errorf("%d of 400 pods fail, want about 100", failed)
	}
	if run(1) != first || run(2) == first {
		t.Error("want the same fates from the same seed, and others from another")
	}
}

func TestARestartDoesNotChangeTheFateOfAPodThatRan(t *testing.T) {
	const content = "pods: [{probability: 0.5, set: {fail: readiness-probe-failed}}]"
	b := &backend{rules: mustParse(t, content), attempts: map[provider.ID]*attempt{}}
	pods := map[types.UID]*corev1.Pod{}
	for range 40 {
		pod := podOf(t, "generateName: web-")
		pods[pod.UID] = pod
		if err := b.Start(t.Context(), provider.Container{ID: provider.ID{Pod: provider.RefOf(pod), Container: "app"}, Pod: pod}); err != nil {
			t.Fatal(err)
		}
	}
	statuses, _ := b.List(t.Context())
	restarted := mustParse(t, content)
	for _, s := range statuses { // in another order than they were started
		pod := pods[s.ID.Pod.UID]
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", ContainerID: "mock://" + s.BackendID}}
		if after := failuresOf(t, restarted, pod); (after != "") != (s.Unready != "") {
			t.Errorf("a pod that was %+v now has the failures %q", s, after)
		}
	}
}

func TestNodeRulesRunOnTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := mustParse(t, `nodes: [{zone: b, after: 1m, for: 1m, fail: unreachable}, {name: other, fail: not-ready},
  {name: "n-*", after: 3m, for: 1m, fail: reclaimed}]`)
		b := &backend{machine: machine{since: time.Now(), rules: r.forNode("n-1", "b")}}
		var states []string
		for range 5 {
			state, _ := b.State(&corev1.Node{})
			states = append(states, state.String())
			time.Sleep(time.Minute) // on a simulated clock
		}
		if got := strings.Join(states, " "); got != "up unreachable up reclaimed up" {
			t.Errorf("the node is %s", got)
		}
	})
}

func TestBadRulesAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"":                      "holds no rules",
		"pod: []":               `unknown field "pod"`,
		"- set: {fail: none}":   "a rules file has a seed, and the lists pods and nodes",
		"seed: 1\n---\nseed: 2": "a rules file is one document",
		"pods: [{image: a}]":    "pods[0]: set is missing",
		"pods: [{set: {log: a}}, {set: {run-for: 5}}]":  "pods[1]: set: run-for: ",
		"pods: [{set: {runFor: 5s}}]":                   "the mock knows only",
		"pods: [{namespace: , set: {log: a}}]":          "namespace is empty",
		"pods: [{namespace: '', set: {log: a}}]":        "namespace is empty",
		"pods: [{namespace: [a, b], set: {log: a}}]":    "is not a single value",
		"pods: [{selector: 'a in', set: {log: a}}]":     "pods[0]: selector: ",
		"pods: [{probability: 10%, set: {log: a}}]":     `probability: "10%" is not a number from 0 to 1`,
		"nodes: [{after: 1m}]":                          `nodes[0]: fail: "" is not one of`,
		"nodes: [{fail: reclaimed, for: 0s}]":           "for: must be above 0",
		"nodes: [{fail: reclaimed, labels: {zone: a}}]": `unknown field "labels"`,
	} {
		if _, err := parseRules("rules.yaml", []byte(content)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %s", content, err, want)
		}
	}
}

func FuzzParseRules(f *testing.F) {
	example, err := os.ReadFile("../../../examples/vk/mock-rules.yaml")
	if err != nil {
		f.Fatal(err)
	}
	if _, err := parseRules("example", example); err != nil {
		f.Fatal(err)
	}
	f.Add(example)
	f.Add([]byte(`{"pods":[{"name":"*","probability":0.5,"set":{"exit-code.app":3,"memory":"1Gi"}}]}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		r, err := parseRules("rules.yaml", content)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "rules.yaml: ") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		failuresOf(t, r, podOf(t, "name: web"))
		r.forNode("n", "a")
	})
}
