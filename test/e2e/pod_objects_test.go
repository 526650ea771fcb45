package e2e

import (
	"strings"
	"testing"
)

// The CRD is our own, and this test plays its operator.
const widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.test},
spec: {group: example.test, scope: Namespaced, names: {plural: widgets, kind: Widget, shortNames: [wg]},
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestPodCustomResourceIsJudgedByStatusAndOwnedPods(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	term.Apply(widgetCRD)
	t.Cleanup(func() { term.Kubectl("delete", "crd", "widgets.example.test", "--wait=false") })
	term.Kubectl("vk", "pod", "wait", "crd/widgets.example.test").Exits(0)
	term.Eventually("widgets", "api-resources", "--api-group", "example.test")
	term.Apply(`{apiVersion: example.test/v1, kind: Widget, metadata: {name: a}, spec: {size: 1}}`)
	setStatus := func(status string) {
		term.Kubectl("patch", "widget", "a", "--subresource=status", "--type=merge", "-p", `{"status":`+status+`}`).Exits(0)
	}
	setStatus(`{"observedGeneration":1,"conditions":[{"type":"Ready","status":"True"}]}`)
	term.Kubectl("vk", "pod", "why", "wg", "a").Exits(0)

	term.Kubectl("patch", "widget", "a", "--type=merge", "-p", `{"spec":{"size":2}}`).Exits(0)
	term.Kubectl("vk", "pod", "why", "widget/a").Exits(5).Prints("status-stale")
	waiting := term.Start("vk", "pod", "wait", "widget.example.test/a")
	waiting.Await("status-stale")

	uid := term.Kubectl("get", "widget", "a", "-o", "jsonpath={.metadata.uid}").Exits(0).Stdout
	term.Apply(strings.Replace(workloadManifest("Deployment", ""), "name: w}",
		"name: w, ownerReferences: [{apiVersion: example.test/v1, kind: Widget, name: a, controller: true, uid: "+uid+"}]}", 1))
	term.Kubectl("patch", "deploy/w", "-p", brokenTemplate).Exits(0)
	setStatus(`{"observedGeneration":2,"conditions":[{"type":"Ready","status":"False","reason":"Rolling"}]}`)
	waiting.Wait().Exits(3).Prints(`widget.example.test/a: Failing`).Prints("image-not-found")
	term.Kubectl("vk", "pod", "dump", "widget/a", "--dir", "out").Exits(0)
	term.Kubectl("vk", "pod", "why", "-f", "out", "widgets", "a").Exits(3).Prints("image-not-found")

	term.Kubectl("rollout", "undo", "deploy/w").Exits(0)
	setStatus(`{"conditions":[{"type":"Ready","status":"True"}]}`)
	term.Kubectl("vk", "pod", "wait", "widget/a", "--fail-fast=false").Exits(0).Prints("^widget.example.test/a: ready$")
}

func TestPodWithoutAProbeMustStayUp(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).OnSharedNode()
	waiting := term.Start("vk", "pod", "wait", "early")
	waiting.Await("not found")
	term.Apply(podManifest("early", "restartPolicy: Never", "exit-code: '1'", "run-for: 1s"))
	waiting.Wait().Exits(3).Prints("container-crash")
}
