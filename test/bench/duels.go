package main

import (
	"fmt"
	"strings"
)

// A duel has one of our commands and kubectl wait on the same write, at the same time.
type duel struct {
	// manifest is the standard input of every command.
	manifest   string
	setUp      []string
	ours, peer string
	// trigger, if set, brings the write about. Otherwise a mock annotation delays it.
	trigger string
	// served has the benchmark serve the node that our command deploys.
	served bool
}

// ownName stands for a name that no other duel uses.
const ownName = "@"

// The manifests take mock annotations.
const (
	duelPod = `{apiVersion: v1, kind: Pod, metadata: {name: x, finalizers: [example.com/hold], annotations: {%s}},
		spec: {containers: [{name: main, image: example.com/app:1}]}}`
	duelJobSet = `{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: x}, spec: {replicatedJobs: [{name: w,
		template: {spec: {parallelism: 1, completions: 1, template: {metadata: {annotations: {%s}},
		spec: {containers: [{name: main, image: example.com/app:1}]}}}}}]}}`
	duelCheck = `{apiVersion: comcast.github.io/v1, kind: KuberhealthyJob, metadata: {name: x}, spec: {timeout: 1m,
		extraAnnotations: {stand-in.kubectl-trio.io/report: ok, %s}, podSpec: {containers: [{name: main, image: example.com/app:1}]}}}`
	duelNode = `{apiVersion: v1, kind: Node, metadata: {name: "@", labels: {type: virtual-kubelet, kubectl-trio.io/provider: mock}, finalizers: [example.com/hold], annotations: {%s}},
		status: {conditions: [{type: Ready, status: Unknown, lastHeartbeatTime: "2020-01-01T00:00:00Z", lastTransitionTime: "2020-01-01T00:00:00Z"}]}}`

	startsLate = "mock.kubectl-trio.io/start-delay: 3s"
	stopsLate  = "mock.kubectl-trio.io/stop-delay: 3s"
	endsLate   = "mock.kubectl-trio.io/run-for: 3s"
)

func duels() []duel {
	const (
		create     = "create -f -"
		release    = `patch --type=merge -p {"metadata":{"finalizers":null}} `
		podIsGone  = "wait pod/x --for=delete"
		nodeIsGone = "wait node/@ --for=delete"
		jobIsReady = "wait job/x-w-0 --for=jsonpath={.status.ready}=1"
		completed  = "wait jobset/x --for=condition=Completed"
		checked    = "wait khjobs --all --for=jsonpath={.spec.phase}=Completed"
	)
	// kubectl takes a leading brace for JSON.
	manifest := func(format, annotations string) string {
		return "---\n" + strings.ReplaceAll(fmt.Sprintf(format, annotations), "\t", " ")
	}
	heldPod, deadNode := manifest(duelPod, ""), manifest(duelNode, "")
	slowJobSet, shortJobSet := manifest(duelJobSet, startsLate), manifest(duelJobSet, endsLate)
	// kubectl wait does not ask that a pod stay up.
	const atOnce = " --stable-for=0"
	running := []string{create, "jobset wait x --for=ready" + atOnce}
	return []duel{
		{manifest: manifest(duelPod, startsLate), setUp: []string{create}, ours: "vk pod wait x" + atOnce, peer: "wait pod/x --for=condition=Ready"},
		{manifest: heldPod, setUp: []string{create, "delete pod x --wait=false"}, ours: "vk pod wait x --for=deleted", peer: podIsGone, trigger: release + "pod/x"},

		{manifest: shortJobSet, setUp: []string{create}, ours: "jobset wait x", peer: completed},
		{manifest: shortJobSet, ours: "jobset submit -f - --wait", peer: completed},
		{manifest: slowJobSet, setUp: running, ours: "jobset scale x --pods=2" + atOnce, peer: "wait job/x-w-0 --for=jsonpath={.status.ready}=2"},
		{manifest: slowJobSet, setUp: running, ours: "jobset scale x --replicas=2 --yes" + atOnce, peer: "wait job/x-w-1 --for=jsonpath={.status.ready}=1"},
		{manifest: slowJobSet, setUp: append(running, "jobset suspend x"), ours: "jobset resume x" + atOnce, peer: jobIsReady},
		{manifest: slowJobSet, setUp: running, ours: "jobset restart x" + atOnce, peer: jobIsReady},
		{manifest: manifest(duelJobSet, stopsLate), setUp: running, ours: "jobset suspend x", peer: "wait pods --all --for=delete"},

		{manifest: manifest(duelCheck, endsLate), setUp: []string{create}, ours: "khjob wait x", peer: checked},
		{manifest: manifest(duelCheck, endsLate), ours: "khjob run -f -", peer: checked},

		{manifest: heldPod, setUp: []string{create, "label pod x duel=", "vk pod wait x" + atOnce},
			ours: "vk drain node --force --yes --pod-selector=duel", peer: podIsGone, trigger: release + "pod/x"},
		{manifest: deadNode, setUp: []string{create}, ours: "vk prune @ --yes", peer: nodeIsGone, trigger: release + "node/@"},
		{manifest: deadNode, setUp: []string{create}, ours: "vk delete @ --yes", peer: nodeIsGone, trigger: release + "node/@"},
		{manifest: deadNode, setUp: []string{create}, ours: "vk create @ --provider=mock --image=x", peer: "wait node/@ --for=condition=Ready", served: true},
	}
}
