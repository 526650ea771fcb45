package kuberhealthy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/sleep"
)

// ReportAnnotation scripts what a checker pod reports once it has started: "ok", or the errors,
// one to a line. A pod without it never reports, and one whose annotation is changed reports again.
const ReportAnnotation = "stand-in.kubectl-trio.io/report"

// startChecker sends the scripted reports of the checker pods, where each pod's environment says.
// Mock nodes run no code, so this stands in for the program in the pod.
func (c *cluster) startChecker(ctx context.Context) {
	sent := map[types.UID]string{}
	for _, item := range c.pods.GetStore().List() {
		if pod := item.(*corev1.Pod); hasStarted(pod) {
			sent[pod.UID] = pod.Annotations[ReportAnnotation]
		}
	}
	c.workers.Go(func() {
		for sleep.For(ctx, tick) {
			for _, item := range c.pods.GetStore().List() {
				pod := item.(*corev1.Pod)
				script := pod.Annotations[ReportAnnotation]
				if script != sent[pod.UID] && hasStarted(pod) {
					sent[pod.UID] = script
					c.workers.Go(func() { c.complain(post(ctx, envOf(pod, "KH_REPORTING_URL"), envOf(pod, "KH_RUN_UUID"), script)) })
				}
			}
		}
	})
}

// envOf takes the last value of a name, which is the controller's.
func envOf(pod *corev1.Pod, name string) string {
	for _, variable := range slices.Backward(pod.Spec.Containers[0].Env) {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

func hasStarted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Running != nil || status.State.Terminated != nil
	})
}

func post(ctx context.Context, url, runID, script string) error {
	body := report{OK: true, Errors: []string{}}
	if script = strings.TrimSpace(script); script != "ok" {
		body = report{Errors: strings.Split(script, "\n")}
	}
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(data))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(runHeader, runID)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the report of run %s was answered %s", runID, response.Status)
	}
	return nil
}
