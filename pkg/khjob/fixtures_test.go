package khjob

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var testNow = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

const testTimeout = 10 * time.Minute

func ago(d time.Duration) metav1.Time { return metav1.NewTime(testNow.Add(-d)) }

func meta(kind, name string, age time.Duration) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: "ns", UID: types.UID(kind + "/" + name), ResourceVersion: "1", CreationTimestamp: ago(age)}
}

func checkerPod(api API, name string, age time.Duration, phase corev1.PodPhase) *corev1.Pod {
	nameLabel, runLabel := api.podLabels()
	pod := &corev1.Pod{ObjectMeta: meta("pod", name+"-1", age), Status: corev1.PodStatus{Phase: phase}}
	pod.Labels = map[string]string{nameLabel: name, runLabel: "id-" + name, "app": v2AppLabel}
	deadline := strconv.FormatInt(ago(age).Add(testTimeout).Unix(), 10)
	pod.Spec = corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "main", Env: []corev1.EnvVar{{Name: deadlineEnv, Value: deadline}}}}}
	if api == V3 {
		owner := meta("hc", name, age)
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&owner, v3Version.WithKind(healthCheckKind))}
	}
	return pod
}

// runningV2 began that long ago and has not reported.
func runningV2(name string, age time.Duration) record {
	r := record{
		job: &job{ObjectMeta: meta("job", name, age)}, state: &state{ObjectMeta: meta("state", name, age)},
		pods: []*corev1.Pod{checkerPod(V2, name, age, corev1.PodRunning)},
	}
	r.job.Spec.Phase, r.job.Spec.Timeout = "Running", testTimeout.String()
	r.state.Spec.OK, r.state.Spec.UUID = true, "id-"+name
	return r
}

// finishedV2 finished that long ago, after a minute's run.
func finishedV2(name string, age time.Duration, errors ...string) record {
	r := runningV2(name, age+time.Minute)
	r.job.Spec.Phase, r.pods[0].Status.Phase = phaseCompleted, corev1.PodSucceeded
	r.state.Spec.OK, r.state.Spec.Errors, r.state.Spec.Node, r.state.Spec.LastRun = len(errors) == 0, errors, "node", new(ago(age))
	return r
}

func timedOutRunV2(name string, age time.Duration) record {
	r := finishedV2(name, age, executionError+"ns/"+name+": timed out waiting for checker pod to report in")
	r.job.Spec.Phase, r.state.Spec.Node, r.pods = "Running", "", nil
	return r
}

func runningV3(name string, age time.Duration) record {
	r := record{healthCheck: &healthCheck{ObjectMeta: meta("hc", name, age)}, pods: []*corev1.Pod{checkerPod(V3, name, age, corev1.PodRunning)}}
	r.healthCheck.Labels, r.healthCheck.Spec.Timeout = map[string]string{RunLabel: name}, testTimeout.String()
	r.healthCheck.Status = healthStatus{CurrentUUID: "id-" + name, LastRunUnix: ago(age).Unix()}
	return r
}

func passedV3(name string, age time.Duration) record {
	r := runningV3(name, age+time.Minute)
	r.healthCheck.Status = healthStatus{OK: true, SuccessCount: 1, LastRunUnix: ago(age + time.Minute).Unix(), LastOKUnix: ago(age).Unix()}
	r.pods[0].Status.Phase = corev1.PodSucceeded
	return r
}

func with(r record, change func(*record)) record {
	change(&r)
	return r
}

// clusterOf takes records apart again; one without a job or HealthCheck leaves orphans.
func clusterOf(records ...record) []inventory {
	v2, v3 := inventory{api: V2}, inventory{api: V3}
	for _, r := range records {
		if r.job != nil {
			v2.jobs = append(v2.jobs, r.job)
		}
		if r.state != nil {
			v2.states = append(v2.states, r.state)
		}
		if r.shared {
			v2.checks = append(v2.checks, &metav1.PartialObjectMetadata{ObjectMeta: meta("check", r.state.Name, time.Hour)})
		}
		if r.healthCheck != nil {
			v3.healthChecks = append(v3.healthChecks, r.healthCheck)
		}
		v2.pods, v3.pods = append(v2.pods, r.pods...), append(v3.pods, r.pods...)
	}
	return []inventory{v2, v3}
}
