package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"
)

// servedNode is a mock node of one test's own, named after its namespace.
// Its helpers use the API directly, which is far cheaper than kubectl.
type servedNode struct {
	*terminal
	name    string
	args    []string
	process *running
}

func serveMockNode(term *terminal, args ...string) *servedNode {
	term.t.Helper()
	n := &servedNode{terminal: term, name: term.Namespace, args: args}
	term.t.Cleanup(func() {
		_ = cluster.Client.Kube.CoreV1().Nodes().Delete(context.Background(), n.name, metav1.DeleteOptions{})
	})
	n.serve()
	return n
}

func (n *servedNode) command(args ...string) []string {
	return slices.Concat([]string{"vk", "run", n.name, "--provider=mock"}, n.args, args)
}

func (n *servedNode) serve(args ...string) {
	n.t.Helper()
	n.process = n.Start(n.command(args...)...)
	n.process.Await("^node/" + n.name + " ready$")
}

// in is the same node as a subtest uses it.
func (n *servedNode) in(t *testing.T) *servedNode {
	term := *n.terminal
	term.t = t
	return &servedNode{terminal: &term, name: n.name, args: n.args, process: n.process}
}

func (n *servedNode) core() corev1client.CoreV1Interface { return cluster.Client.Kube.CoreV1() }

// createPod binds a pod to the node. script holds mock annotations without
// their prefix, and spec defaults to one container; both are YAML.
func (n *servedNode) createPod(name, script, spec string) *corev1.Pod {
	n.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}
	var annotations map[string]string
	must(n.t, yaml.UnmarshalStrict([]byte("{"+script+"}"), &annotations))
	for key, value := range annotations {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "mock.kubectl-trio.io/"+key, value)
	}
	must(n.t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &pod.Spec))
	if pod.Spec.NodeName = n.name; pod.Spec.Containers == nil {
		pod.Spec.Containers = []corev1.Container{{Name: "main", Image: "app:1"}}
	}
	pod, err := n.core().Pods(n.Namespace).Create(n.t.Context(), pod, metav1.CreateOptions{})
	must(n.t, err)
	return pod
}

func (n *servedNode) patchPod(name, patch string, subresource ...string) {
	n.t.Helper()
	_, err := n.core().Pods(n.Namespace).Patch(n.t.Context(), name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	must(n.t, err)
}

func (n *servedNode) deletePod(name string, graceSeconds int64) {
	n.t.Helper()
	must(n.t, n.core().Pods(n.Namespace).Delete(n.t.Context(), name, *metav1.NewDeleteOptions(graceSeconds)))
}

func (n *servedNode) createSecret(name string, data map[string]string) {
	n.t.Helper()
	_, err := n.core().Secrets(n.Namespace).Create(n.t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: data}, metav1.CreateOptions{})
	must(n.t, err)
}

// servedState puts a pod's status in one line, such as
// "Running unready main=CrashLoopBackOff(last Error:1)x2".
func servedState(pod *corev1.Pod) string {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	words := []string{strings.TrimSuffix(string(pod.Status.Phase)+"/"+pod.Status.Reason, "/"), map[bool]string{true: "ready", false: "unready"}[ready]}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		word := c.Name + "=Running"
		if s := c.State.Waiting; s != nil {
			word = c.Name + "=" + s.Reason
		} else if s := c.State.Terminated; s != nil {
			word = fmt.Sprintf("%s=%s:%d", c.Name, s.Reason, s.ExitCode)
		}
		if last := c.LastTerminationState.Terminated; last != nil {
			word += fmt.Sprintf("(last %s:%d)x%d", last.Reason, last.ExitCode, c.RestartCount)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// awaitPod waits until all of the pod's servedState, or "gone", matches pattern.
func (n *servedNode) awaitPod(name, pattern string) (pod *corev1.Pod) {
	n.t.Helper()
	var state string
	if poll(func() bool {
		var err error
		pod, err = n.core().Pods(n.Namespace).Get(n.t.Context(), name, metav1.GetOptions{})
		if state = servedState(pod); apierrors.IsNotFound(err) {
			state = "gone"
		}
		return matches("^(?:"+pattern+")$", state)
	}) != nil {
		status, _ := json.Marshal(pod.Status)
		n.t.Fatalf("pod %s is %q, want %q\n%s\n%s", name, state, pattern, status, n.process.soFar())
	}
	return pod
}

// awaitEvents waits until the pod's events, a line each as "Reason: message" in order of first occurrence, match pattern.
func (n *servedNode) awaitEvents(name, pattern string) {
	n.t.Helper()
	var lines string
	if poll(func() bool {
		events, err := n.core().Events(n.Namespace).List(n.t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=" + name})
		must(n.t, err)
		lines = ""
		for _, e := range events.Items {
			lines += e.Reason + ": " + e.Message + "\n"
		}
		return matches(pattern, lines)
	}) != nil {
		n.t.Fatalf("the events of pod %s never matched %q:\n%s", name, pattern, lines)
	}
}

// awaitNode waits until the node's Ready condition has the reason, or "gone".
func (n *servedNode) awaitNode(reason string) (node *corev1.Node) {
	n.t.Helper()
	eventually(n.t, "node "+n.name+" is "+reason, func() bool {
		var err error
		if node, err = n.core().Nodes().Get(n.t.Context(), n.name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return reason == "gone"
		}
		return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady && c.Reason == reason })
	})
	return node
}

func servedEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
