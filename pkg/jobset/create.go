package jobset

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
)

// Training is a run of one program on several pods, as torchrun starts it.
type Training struct {
	Namespace, Name string
	Image           string
	// Command replaces the image's entrypoint, unless it is empty.
	Command []string
	Pods    int32
	// MinPods and MaxPods, if set, let the run go on at any size between them.
	MinPods, MaxPods int32
	// GPUs is the number in each pod.
	GPUs int64
	// Requests are those of each pod, besides its GPUs.
	Requests corev1.ResourceList
	// Env follows the variables of the rendezvous, and overrides them.
	Env []corev1.EnvVar
	// Queue is a LocalQueue of Kueue's.
	Queue       string
	MaxRestarts int32
}

const (
	trainingJob    = "workers"
	rendezvousPort = 29500
	gpuResource    = "nvidia.com/gpu"
)

// Manifest writes the JobSet, for [Submit].
func (t Training) Manifest() (client.Manifest, error) {
	if err := t.validate(); err != nil {
		return client.Manifest{}, err
	}
	job := batchv1.JobSpec{
		Parallelism: &t.Pods, Completions: &t.Pods, CompletionMode: new(batchv1.IndexedCompletion),
		// The other ranks cannot go on without one that failed, so the JobSet restarts them all.
		BackoffLimit: new(int32(0)),
		Template:     corev1.PodTemplateSpec{Spec: t.pod()},
	}
	if t.MaxPods > 0 {
		// An elastic run regroups without the pod, so a pod that is lost with its node is only replaced.
		disrupted := batchv1.PodFailurePolicyOnPodConditionsPattern{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}
		job.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
			Action:          batchv1.PodFailurePolicyActionIgnore,
			OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{disrupted},
		}}}
	}
	jobSpec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&job)
	if err != nil {
		return client.Manifest{}, err
	}
	unstructured.RemoveNestedField(jobSpec, "template", "metadata")
	rjob := map[string]any{"name": trainingJob, "replicas": int64(1), "template": map[string]any{"spec": jobSpec}}
	js := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{
		"replicatedJobs": []any{rjob},
		"network":        map[string]any{"enableDNSHostnames": true, "publishNotReadyAddresses": true},
		"failurePolicy":  map[string]any{"maxRestarts": int64(t.MaxRestarts)},
	}}}
	js.SetGroupVersionKind(model.Kind)
	js.SetNamespace(t.Namespace)
	js.SetName(t.Name)
	if t.Queue != "" {
		js.SetLabels(map[string]string{kueue.LabelQueue: t.Queue})
	}
	return client.Manifest{Object: js, Source: "jobset/" + t.Name}, nil
}

func (t Training) validate() error {
	longest := validation.DNS1123LabelMaxLength - len(fmt.Sprintf("-%s-0-%d-xxxxx", trainingJob, max(t.Pods, t.MaxPods)-1))
	switch {
	case len(validation.IsDNS1035Label(t.Name)) > 0:
		return fmt.Errorf("the name %q must start with a letter, end with a letter or digit, and hold only a-z, 0-9 and -", t.Name)
	case len(t.Name) > longest:
		return fmt.Errorf("the name %q is longer than %d characters, which the names of its pods have no room for", t.Name, longest)
	case strings.TrimSpace(t.Image) != t.Image || t.Image == "":
		return fmt.Errorf("%q is no image", t.Image)
	case t.Pods < 1 || max(t.Pods, t.MaxPods) > model.MaxIndexedParallelism:
		return fmt.Errorf("the number of pods must be between 1 and %d", model.MaxIndexedParallelism)
	case (t.MinPods != 0 || t.MaxPods != 0) && (t.MinPods < 1 || t.MinPods > t.Pods || t.MaxPods < t.Pods):
		return fmt.Errorf("the range of sizes must start at 1 or more and hold the %s to begin with", text.Count(t.Pods, "pod"))
	case t.GPUs < 0 || t.MaxRestarts < 0:
		return errors.New("the numbers of GPUs and of restarts cannot be negative")
	case len(validation.IsValidLabelValue(t.Queue)) > 0:
		return fmt.Errorf("%q is no name of a queue", t.Queue)
	}
	return nil
}

func (t Training) firstPod() string { return fmt.Sprintf("%s-%s-0-0.%[1]s", t.Name, trainingJob) }

func (t Training) pod() corev1.PodSpec {
	container := corev1.Container{
		Name: "main", Image: t.Image, Command: t.Command, Env: t.environment(),
		Resources: corev1.ResourceRequirements{Requests: t.Requests},
	}
	// With Never a failed pod stays, and its log with it.
	pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever}
	if t.GPUs > 0 {
		container.Resources.Limits = corev1.ResourceList{gpuResource: *resource.NewQuantity(t.GPUs, resource.DecimalSI)}
		pod.Tolerations = []corev1.Toleration{
			{Key: gpuResource, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
		}
		// NCCL and data loaders need more shared memory than a container's 64 MiB.
		memory := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}
		pod.Volumes = []corev1.Volume{{Name: "shm", VolumeSource: memory}}
		container.VolumeMounts = []corev1.VolumeMount{{Name: "shm", MountPath: "/dev/shm"}}
	}
	pod.Containers = []corev1.Container{container}
	return pod
}

// environment gives torchrun each of its flags as PET_FLAG, and other launchers the usual address.
func (t Training) environment() []corev1.EnvVar {
	port := strconv.Itoa(rendezvousPort)
	index := &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + batchv1.JobCompletionIndexAnnotation + "']"}
	env := []corev1.EnvVar{
		{Name: "MASTER_ADDR", Value: t.firstPod()},
		{Name: "MASTER_PORT", Value: port},
		{Name: "PET_NPROC_PER_NODE", Value: fmt.Sprint(max(t.GPUs, 1))},
	}
	if t.MaxPods > 0 {
		// Each change of size counts as a restart of the workers.
		const regroupings = "100"
		env = append(env,
			corev1.EnvVar{Name: "PET_NNODES", Value: fmt.Sprintf("%d:%d", t.MinPods, t.MaxPods)},
			corev1.EnvVar{Name: "PET_RDZV_BACKEND", Value: "c10d"},
			corev1.EnvVar{Name: "PET_RDZV_ENDPOINT", Value: t.firstPod() + ":" + port},
			corev1.EnvVar{Name: "PET_RDZV_ID", Value: t.Name},
			corev1.EnvVar{Name: "PET_MAX_RESTARTS", Value: regroupings})
	} else {
		env = append(env,
			corev1.EnvVar{Name: "PET_NNODES", Value: fmt.Sprint(t.Pods)},
			corev1.EnvVar{Name: "PET_NODE_RANK", ValueFrom: &corev1.EnvVarSource{FieldRef: index}},
			corev1.EnvVar{Name: "PET_MASTER_ADDR", Value: t.firstPod()},
			corev1.EnvVar{Name: "PET_MASTER_PORT", Value: port})
	}
	for _, own := range t.Env {
		env = append(slices.DeleteFunc(env, func(e corev1.EnvVar) bool { return e.Name == own.Name }), own)
	}
	return env
}
