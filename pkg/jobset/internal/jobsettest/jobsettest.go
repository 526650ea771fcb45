// Package jobsettest builds JobSets, Jobs and pods for unit tests.
package jobsettest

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

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

var Created = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func Second(n int) metav1.Time { return metav1.NewTime(Created.Add(time.Duration(n) * time.Second)) }

// ReplicatedJob is a replicated job in YAML's flow style; extra goes into its Job spec.
func ReplicatedJob(name string, replicas, pods int, extra string) string {
	return fmt.Sprintf(`{name: %s, replicas: %d, template: {spec: {parallelism: %d, completions: %[3]d, %s
		template: {spec: {containers: [{name: main}]}}}}}`,
		name, replicas, pods, extra)
}

// Shape is the parts of a JobSet, each in YAML's flow style and ending in a comma.
type Shape struct{ Name, Meta, Spec, ReplicatedJobs, Status string }

func (sh Shape) Build(t testing.TB) *model.JobSet {
	t.Helper()
	if sh.ReplicatedJobs == "" {
		sh.ReplicatedJobs = ReplicatedJob("w", 2, 4, "")
	}
	if sh.Name == "" {
		sh.Name = "js"
	}
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, `{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet,
		metadata: {%s name: %s, namespace: ns, uid: js-uid, creationTimestamp: %q}, spec: {%s replicatedJobs: [%s]}, status: {%s}}`,
		sh.Meta, sh.Name, Created.Format(time.RFC3339), sh.Spec, sh.ReplicatedJobs, sh.Status))
	raw := &unstructured.Unstructured{}
	if err == nil {
		err = utiljson.Unmarshal(data, &raw.Object)
	}
	if err != nil {
		t.Fatal(err)
	}
	js, err := model.Decode(raw)
	if err != nil {
		t.Fatal(err)
	}
	return js
}

// Running is the JobSet with every Job created and every pod ready, by the Jobs' status.
func (sh Shape) Running(t testing.TB) *model.Snapshot {
	t.Helper()
	js := sh.Build(t)
	var jobs []*batchv1.Job
	for _, rjob := range js.Spec.ReplicatedJobs {
		if len(js.Status.ReplicatedJobs) == 0 {
			js.Status.ReplicatedJobs = []model.ReplicatedJobStatus{{Name: rjob.Name}}
		}
		for index := range rjob.JobCount() {
			name := js.JobName(rjob.Name, index)
			job := &batchv1.Job{Spec: *rjob.Template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
				Name: name, Namespace: js.Namespace, UID: types.UID(name + "-uid"), CreationTimestamp: Second(0),
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(js, model.Kind)},
				Labels: map[string]string{
					model.LabelName: js.Name, model.LabelUID: string(js.UID), model.LabelReplicatedJob: rjob.Name,
					model.LabelJobIndex: strconv.Itoa(int(index)), model.LabelAttempt: strconv.Itoa(int(js.Status.Restarts)),
				},
			}}
			job.Status.Active, job.Status.Ready = model.ConcurrentPods(&job.Spec), new(model.ConcurrentPods(&job.Spec))
			jobs = append(jobs, job)
		}
	}
	return model.NewSnapshot(js, jobs, nil)
}

func End(job *batchv1.Job, how batchv1.JobConditionType, reason string, at int) {
	job.Status = batchv1.JobStatus{Conditions: []batchv1.JobCondition{
		{Type: how, Status: corev1.ConditionTrue, Reason: reason, Message: reason, LastTransitionTime: Second(at)},
	}}
}

func Succeed(job *batchv1.Job) { End(job, batchv1.JobComplete, "CompletionsReached", 5) }

// AddPod gives a Job a pod whose container has exited with a code at a second.
func AddPod(s *model.Snapshot, job *batchv1.Job, index int, exitCode int32, at int) *corev1.Pod {
	name := fmt.Sprintf("%s-%d", job.Name, index)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: job.Namespace, UID: types.UID(name + "-uid"), Labels: job.Labels, CreationTimestamp: Second(0),
			Annotations:     map[string]string{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(index)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))},
		},
		Spec: corev1.PodSpec{NodeName: "node", RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main"}}},
		Status: corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{
			Name: "main",
			State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				ExitCode: exitCode, Reason: "Error", StartedAt: Second(0), FinishedAt: Second(at),
			}},
		}}},
	}
	s.Pods[job.UID] = append(s.Pods[job.UID], pod)
	return pod
}

const (
	FailedStatus = `conditions: [{type: Failed, status: "True", reason: FailedJobs, message: "failed (first failed job: js-w-0)"}],`
	DeleteClaim  = `volumeClaimPolicies: [{templates: [{metadata: {name: data}}], retentionPolicy: {whenDeleted: Delete}}],`
)
