package pastpod

import (
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRebuild(t *testing.T) {
	const scheduled = "Scheduled|Successfully assigned ns/p to n1"
	job := &batchv1.Job{}
	job.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main"}}
	for want, lines := range map[string][]string{
		"Unschedulable":              {"!FailedScheduling|0/1 nodes are available"},
		"ErrImagePull":               {scheduled, `!Failed|Failed to pull image "x": not found`, "!Failed|Error: ErrImagePull"},
		"CreateContainerConfigError": {scheduled, `!Failed|Error: secret "s" not found`},
		"CrashLoopBackOff":           {scheduled, "Started|", "!BackOff|Back-off restarting failed container main"},
		"Running":                    {scheduled, "Started|", "!Unhealthy|Readiness probe failed"},
		"nothing":                    {"!FailedScheduling|0/1 nodes are available", scheduled, "!FailedMount|timed out", "Started|"},
	} {
		var events []*corev1.Event
		for i, line := range lines {
			e := &corev1.Event{FirstTimestamp: metav1.Unix(int64(i+1), 0), Type: corev1.EventTypeNormal}
			e.InvolvedObject = corev1.ObjectReference{Kind: "Pod", Name: "p", UID: "u", FieldPath: "spec.containers{main}"}
			if strings.HasPrefix(line, "!") {
				e.Type = corev1.EventTypeWarning
			}
			e.Reason, e.Message, _ = strings.Cut(strings.TrimPrefix(line, "!"), "|")
			events = append(events, e)
		}
		var got string
		switch pod := Group(events)[0].Rebuild(job); {
		case pod == nil:
			got = "nothing"
		case pod.Spec.NodeName == "":
			got = pod.Status.Conditions[0].Reason
		case pod.Status.ContainerStatuses[0].State.Waiting != nil:
			got = pod.Status.ContainerStatuses[0].State.Waiting.Reason
		default:
			got = string(pod.Status.Phase)
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", lines, got, want)
		}
	}
}
