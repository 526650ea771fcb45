package standalone

import (
	"cmp"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// DefaultReceiverImage takes the reports, unless the terms name another busybox.
const DefaultReceiverImage = "busybox:1.37"

const (
	// verdictLabel marks the Jobs and pods of this backend, and says what counts as their report.
	verdictLabel = "kubectl-trio.io/verdict"
	byReport     = "report"
	byExitCode   = "exit-code"

	receiverName = "khjob-receiver"
	receiverDir  = "/khjob"
	// messageLimit is below the 4096 bytes of which a kubelet keeps the end, not the start.
	messageLimit = 4000
	// stopTime is how long a kubelet may take to notice a deadline and to report the pod's end.
	stopTime = 30 * time.Second
)

//go:embed receive.sh
var receiveScript string

// newJob has two deadlines. The pod's leaves it in place with its report and logs; the Job's
// deletes it, and is for a pod that never reaches a node.
func newJob(run *check.Check, terms backend.Terms, now time.Time) (*batchv1.Job, error) {
	pod, id := run.Pod.DeepCopy(), string(uuid.NewUUID())
	pod.RestartPolicy = corev1.RestartPolicyNever
	seconds := int64((run.Timeout + time.Second - 1) / time.Second)
	pod.ActiveDeadlineSeconds = new(min(seconds, ptr.Deref(pod.ActiveDeadlineSeconds, seconds)))
	deadline := corev1.EnvVar{Name: backend.DeadlineEnv, Value: strconv.FormatInt(now.Unix()+seconds, 10)}
	namespace := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}
	protocol := []corev1.EnvVar{{Name: backend.RunIDEnv, Value: id}, deadline, {Name: backend.NamespaceEnv, ValueFrom: namespace}}

	port, mode := freePort(pod), byReport
	if terms.ByExitCode {
		mode = byExitCode
	} else {
		protocol = append(protocol, corev1.EnvVar{Name: backend.URLEnv, Value: reportURL(port)})
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			container := &containers[i]
			if container.Name == receiverName {
				return nil, fmt.Errorf("the container name %q is needed for the container that takes the report: rename it", receiverName)
			}
			container.Env = withVariables(container.Env, protocol)
			if terms.ByExitCode {
				container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
			}
		}
	}
	if !terms.ByExitCode {
		addReceiver(pod, cmp.Or(terms.ReceiverImage, DefaultReceiverImage), port, id, deadline)
	}

	marks := labels.Set{verdictLabel: mode}
	job := &batchv1.Job{TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: kind.Name}, ObjectMeta: run.Metadata()}
	job.Labels = labels.Merge(labels.Merge(run.PodLabels, run.Labels), marks)
	job.Spec = batchv1.JobSpec{
		BackoffLimit:          new(int32(0)),
		ActiveDeadlineSeconds: new(seconds + int64(windDown(pod).Seconds())),
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels.Merge(run.PodLabels, marks), Annotations: run.PodAnnotations}, Spec: *pod,
		},
	}
	return job, nil
}

// windDown is how long after its deadline a pod has surely stopped.
func windDown(pod *corev1.PodSpec) time.Duration {
	grace := ptr.Deref(pod.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(grace)*time.Second + stopTime
}

// withVariables puts ours first, so that the checker's own can refer to them.
func withVariables(own, ours []corev1.EnvVar) []corev1.EnvVar {
	return slices.Concat(ours, slices.DeleteFunc(own, func(variable corev1.EnvVar) bool {
		return slices.ContainsFunc(ours, func(our corev1.EnvVar) bool { return our.Name == variable.Name })
	}))
}

// freePort is random because checks on the host's network share it. It lies below the node ports.
func freePort(pod *corev1.PodSpec) int32 {
	declared := sets.New[int32]()
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, port := range container.Ports {
			declared.Insert(port.ContainerPort)
		}
	}
	port := 20000 + rand.Int32N(9000)
	for declared.Has(port) {
		port++
	}
	return port
}

func reportURL(port int32) string { return fmt.Sprintf("http://127.0.0.1:%d/cgi-bin/report", port) }

// addReceiver adds the first sidecar, which listens before any other container starts and is
// stopped after all of them.
func addReceiver(pod *corev1.PodSpec, image string, port int32, id string, deadline corev1.EnvVar) {
	const nobody = 65534
	security := backend.Restricted()
	if own := pod.SecurityContext; own == nil || own.RunAsUser == nil || *own.RunAsUser == 0 {
		security.RunAsUser = new(int64(nobody))
	}
	// Old checkers send no run id. On the host's network such a report could be anybody's.
	assumedID := id
	if pod.HostNetwork {
		assumedID = ""
	}
	listens := &corev1.ExecAction{Command: []string{"wget", "-q", "-Y", "off", "-O", "/dev/null", reportURL(port)}}
	receiver := corev1.Container{
		Name: receiverName, Image: image, Command: []string{"sh", "-c", receiveScript},
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways), SecurityContext: security,
		Env: []corev1.EnvVar{
			{Name: backend.RunIDEnv, Value: id}, {Name: "UUID_IF_NONE", Value: assumedID}, deadline, {Name: "DIR", Value: receiverDir},
			{Name: "PORT", Value: fmt.Sprint(port)}, {Name: "LIMIT", Value: fmt.Sprint(messageLimit)},
		},
		StartupProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{Exec: listens},
			PeriodSeconds: 1, TimeoutSeconds: 30, FailureThreshold: 30,
		},
		// A quota may demand these of every container.
		Resources:    corev1.ResourceRequirements{Requests: resources("10m", "16Mi"), Limits: resources("500m", "64Mi")},
		VolumeMounts: []corev1.VolumeMount{{Name: receiverName, MountPath: receiverDir}},
	}
	pod.InitContainers = slices.Insert(pod.InitContainers, 0, receiver)
	memory := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: receiverName, VolumeSource: memory})
}

func resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}
