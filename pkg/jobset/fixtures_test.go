package jobset

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

var created = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func second(n int) metav1.Time { return metav1.NewTime(created.Add(time.Duration(n) * time.Second)) }

// rjobYAML is a replicated job in YAML's flow style; extra goes into its Job spec.
func rjobYAML(name string, replicas, pods int, extra string) string {
	return fmt.Sprintf(`{name: %s, replicas: %d, template: {spec: {parallelism: %d, completions: %[3]d, %s template: {spec: {containers: [{name: main}]}}}}}`,
		name, replicas, pods, extra)
}

// shape is the parts of a JobSet, each in YAML's flow style and ending in a comma.
type shape struct{ name, meta, spec, rjobs, status string }

func (sh shape) build(t testing.TB) *object {
	t.Helper()
	if sh.rjobs == "" {
		sh.rjobs = rjobYAML("w", 2, 4, "")
	}
	if sh.name == "" {
		sh.name = "js"
	}
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, `{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet,
		metadata: {%s name: %s, namespace: ns, uid: js-uid, creationTimestamp: %q}, spec: {%s replicatedJobs: [%s]}, status: {%s}}`,
		sh.meta, sh.name, clock(created), sh.spec, sh.rjobs, sh.status))
	raw := &unstructured.Unstructured{}
	if err == nil {
		err = utiljson.Unmarshal(data, &raw.Object)
	}
	if err != nil {
		t.Fatal(err)
	}
	js, err := decode(raw)
	if err != nil {
		t.Fatal(err)
	}
	return js
}

// running is the JobSet with every Job created and every pod ready, by the Jobs' status.
func (sh shape) running(t testing.TB) *snapshot {
	t.Helper()
	js := sh.build(t)
	var jobs []*batchv1.Job
	for _, rjob := range js.Spec.ReplicatedJobs {
		if len(js.Status.ReplicatedJobs) == 0 {
			js.Status.ReplicatedJobs = []replicatedJobStatus{{Name: rjob.Name}}
		}
		for index := range rjob.replicas() {
			name := js.jobName(rjob.Name, index)
			job := &batchv1.Job{Spec: *rjob.Template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
				Name: name, Namespace: js.Namespace, UID: types.UID(name + "-uid"), CreationTimestamp: second(0),
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(js, jobSetKind)},
				Labels: map[string]string{
					labelName: js.Name, labelUID: string(js.UID), labelReplicatedJob: rjob.Name,
					labelJobIndex: strconv.Itoa(int(index)), labelAttempt: strconv.Itoa(int(js.Status.Restarts)),
				},
			}}
			job.Status.Active, job.Status.Ready = concurrentPods(&job.Spec), new(concurrentPods(&job.Spec))
			jobs = append(jobs, job)
		}
	}
	return newSnapshot(js, jobs, nil)
}

func end(job *batchv1.Job, how batchv1.JobConditionType, reason string, at int) {
	job.Status = batchv1.JobStatus{Conditions: []batchv1.JobCondition{
		{Type: how, Status: corev1.ConditionTrue, Reason: reason, Message: reason, LastTransitionTime: second(at)},
	}}
}

func succeed(job *batchv1.Job) { end(job, batchv1.JobComplete, "CompletionsReached", 5) }

// addPod gives a Job a pod whose container has exited with a code at a second.
func addPod(s *snapshot, job *batchv1.Job, index int, exitCode int32, at int) *corev1.Pod {
	name := fmt.Sprintf("%s-%d", job.Name, index)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: job.Namespace, UID: types.UID(name + "-uid"), Labels: job.Labels, CreationTimestamp: second(0),
			Annotations:     map[string]string{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(index)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))},
		},
		Spec: corev1.PodSpec{NodeName: "node", RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main"}}},
		Status: corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{
			Name:  "main",
			State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: exitCode, Reason: "Error", StartedAt: second(0), FinishedAt: second(at)}},
		}}},
	}
	s.pods[job.UID] = append(s.pods[job.UID], pod)
	return pod
}

const (
	failedStatus = `conditions: [{type: Failed, status: "True", reason: FailedJobs, message: "failed (first failed job: js-w-0)"}],`
	deleteClaim  = `volumeClaimPolicies: [{templates: [{metadata: {name: data}}], retentionPolicy: {whenDeleted: Delete}}],`
)
