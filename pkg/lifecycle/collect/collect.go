// Package collect fills a snapshot from a cluster. It knows no rule: it runs them, fetches what they
// asked for, and runs them again. Log tails aside, the number of requests does not grow with the
// number of pods.
package collect

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Options tune what is fetched.
type Options struct {
	// SkipLogs fetches no container logs.
	SkipLogs bool
	// EveryLog fetches a log for each pod that needs one. By default, pods with one owner and one
	// cause get one log between them.
	EveryLog bool
	// Logs are logs that the caller already has. They are not fetched again.
	Logs []lifecycle.Log
}

// Explain collects the evidence about pods and diagnoses them, in the order given.
// The pods need not exist any more.
func Explain(ctx context.Context, c *client.Client, pods []*corev1.Pod, opts Options) ([]lifecycle.PodDiagnosis, error) {
	s, err := Pods(ctx, c, pods, opts)
	if err != nil {
		return nil, err
	}
	return lifecycle.DiagnoseAll(pods, s), nil
}

// Pods fetches what [lifecycle.Diagnose] needs for pods. Evidence that cannot be read is listed as
// missing in the snapshot; the only error is the end of ctx.
func Pods(ctx context.Context, c *client.Client, pods []*corev1.Pod, opts Options) (*lifecycle.Snapshot, error) {
	return Objects(ctx, c, objectsOf(pods), opts)
}

// Objects fetches what the diagnoses of pods and other objects need. Like [Pods], it fails only if ctx ends.
func Objects(ctx context.Context, c *client.Client, objects []evidence.Object, opts Options) (*lifecycle.Snapshot, error) {
	collector := New(c, opts)
	collector.Explain(ctx, objects...)
	return collector.Snapshot, ctx.Err()
}

func objectsOf(pods []*corev1.Pod) []evidence.Object {
	objects := make([]evidence.Object, len(pods))
	for i, pod := range pods {
		objects[i] = pod
	}
	return objects
}
