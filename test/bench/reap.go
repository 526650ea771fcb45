package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/kuberhealthy"
)

const finishedRuns = 300

// finishedRun takes a name and the time at which the run finished.
const finishedRun = `
apiVersion: comcast.github.io/v1
kind: KuberhealthyJob
metadata: {name: %[1]s}
spec: {timeout: 1m, phase: Completed, podSpec: {containers: [{name: main, image: example.com/check:1}]}}
---
apiVersion: comcast.github.io/v1
kind: KuberhealthyState
metadata: {name: %[1]s}
spec: {OK: true, Errors: [], RunDuration: 2s, Namespace: default, Node: node, AuthoritativePod: kuberhealthy, uuid: %[1]s, LastRun: "%[2]s"}
---
apiVersion: v1
kind: Pod
metadata:
  name: %[1]s-1700000000
  labels: {app: kuberhealthy-check, kuberhealthy-check-name: %[1]s, kuberhealthy-run-id: %[1]s}
  annotations: {comcast.github.io/check-name: %[1]s}
spec: {restartPolicy: Never, schedulerName: none, containers: [{name: main, image: example.com/check:1}]}
`

func (b *bench) seedRun(ctx context.Context, n int) error {
	manifests, err := client.ParseManifests("run", fmt.Appendf(nil, finishedRun, fmt.Sprint("check-", n), time.Now().UTC().Format(time.RFC3339)))
	if err != nil {
		return err
	}
	var pod *unstructured.Unstructured
	for i, resource := range []schema.GroupVersionResource{kuberhealthy.Jobs, kuberhealthy.States, client.Pods.Resource} {
		if pod, err = b.Client.Dynamic.Resource(resource).Namespace(metav1.NamespaceDefault).Create(ctx, manifests[i].Object, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if err := unstructured.SetNestedField(pod.Object, string(corev1.PodSucceeded), "status", "phase"); err != nil {
		return err
	}
	_, err = b.Client.Dynamic.Resource(client.Pods.Resource).Namespace(metav1.NamespaceDefault).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

func (b *bench) reap(ctx context.Context) error {
	if err := kuberhealthy.InstallCRDs(ctx, b.Config, kuberhealthy.V2, ""); err != nil {
		return err
	}
	sweep := func(line string) contender {
		return func(ctx context.Context) (cost, error) {
			if err := inParallel(ctx, finishedRuns, func(n int) error { return b.seedRun(ctx, n) }); err != nil {
				return cost{}, err
			}
			c, err := b.measure(ctx, line, 0)
			if err != nil {
				return c, err
			}
			left, err := b.kubectl(ctx, "", "get khjobs,khstates,pods -o name")
			if left != "" {
				err = fmt.Errorf("%s left objects behind: %.200s", line, left)
			}
			return c, err
		}
	}
	const peer = "kubectl delete khjobs,khstates,pods --all --wait=false"
	costs, err := race(ctx, 5, sweep("kubectl khjob reap --older-than 0s --yes"), sweep(peer))
	if err == nil {
		b.table.addTime("`khjob reap`, 300 runs (900 objects)", costs[0].elapsed, "`"+peer+"`", costs[1].elapsed, 0.75)
	}
	return err
}
