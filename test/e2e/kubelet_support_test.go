package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// Typing runs kubectl to its end with text on its stdin.
func (term *terminal) Typing(stdin string, args ...string) result {
	term.t.Helper()
	ctx, cancel := context.WithTimeout(term.t.Context(), patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "kubectl", args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = term.Dir, environment(term.Kubeconfig), process.Attributes()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	_ = cmd.Run() // The exit code is in the result.
	return result{t: term.t, Args: cmd.Args, Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// resizeOf puts a pod's resize in one line: its conditions, and its first
// container's CPU request and memory limit in force, as in "Deferred 1/64Mi x0".
func resizeOf(pod *corev1.Pod) string {
	var words []string
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodResizePending || c.Type == corev1.PodResizeInProgress {
			words = append(words, cmp.Or(c.Reason, "InProgress"))
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.Resources != nil && c.State.Running != nil {
			words = append(words, fmt.Sprintf("%s/%s x%d", c.Resources.Requests.Cpu(), c.Resources.Limits.Memory(), c.RestartCount))
		}
	}
	return strings.Join(words, " ")
}

func (term *terminal) awaitResize(name, want string) {
	term.t.Helper()
	var got string
	if poll(func() bool {
		pod, err := cluster.Client.Kube.CoreV1().Pods(term.Namespace).Get(term.t.Context(), name, metav1.GetOptions{})
		must(term.t, err)
		got = resizeOf(pod)
		return got == want
	}) != nil {
		term.t.Fatalf("the resize of pod %s is %q, want %q", name, got, want)
	}
}

// resize sets the CPU request and the memory limit of the container main.
func (term *terminal) resize(name, cpu, memory string) result {
	term.t.Helper()
	const patch = `{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":%q},"limits":{"memory":%q}}}]}}`
	return term.Kubectl("patch", "pod", name, "--subresource=resize", "--patch", fmt.Sprintf(patch, cpu, memory))
}
