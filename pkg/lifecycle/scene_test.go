package lifecycle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// at is a time in seconds after the pod's creation.
func at(seconds float64) time.Time { return epoch.Add(time.Duration(seconds * float64(time.Second))) }

func stampAt(seconds float64) metav1.Time { return metav1.NewTime(at(seconds).Truncate(time.Second)) }

// scene builds a pod and its evidence by hand, for states that no capture has.
// It starts as a pod with one container, "main", just bound to the ready node "n1".
type scene struct {
	t        testing.TB
	pod      *corev1.Pod
	node     *corev1.Node
	evidence Snapshot
	now      float64
	events   int
}

func newScene(t testing.TB) *scene {
	s := &scene{t: t, now: 120, pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Namespace: "shop", UID: "uid-web", CreationTimestamp: stampAt(0)},
		Spec: corev1.PodSpec{NodeName: "n1", RestartPolicy: corev1.RestartPolicyAlways,
			Containers: []corev1.Container{{Name: "main", Image: "registry.example/shop/web:1"}}},
		Status: corev1.PodStatus{Phase: corev1.PodPending},
	}}
	s.node = s.addNode("n1", "4")
	return s.condition(corev1.PodScheduled, corev1.ConditionTrue, 1, "", "")
}

func (s *scene) add(objects ...runtime.Object) *scene {
	s.t.Helper()
	if err := s.evidence.Add(objects...); err != nil {
		s.t.Fatal(err)
	}
	return s
}

func (s *scene) addYAML(text string) *scene {
	s.t.Helper()
	manifests, err := client.ParseManifests("scene", []byte(text))
	if err != nil {
		s.t.Fatal(err)
	}
	for _, m := range manifests {
		s.add(m.Object)
	}
	return s
}

func (s *scene) addNode(name, cpu string, taints ...corev1.Taint) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}, Spec: corev1.NodeSpec{Taints: taints},
		Status: corev1.NodeStatus{Allocatable: cpus(cpu), Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
	s.add(node)
	return node
}

func cpus(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func taint(key, value string) corev1.Taint {
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule}
}

func (s *scene) main() *corev1.Container { return &s.pod.Spec.Containers[0] }

func (s *scene) virtual() *scene {
	s.node.Spec.Taints = []corev1.Taint{taint("virtual-kubelet.io/provider", "mock")}
	return s
}

func (s *scene) condition(kind corev1.PodConditionType, status corev1.ConditionStatus, when float64, reason, message string) *scene {
	c := corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: stampAt(when), Reason: reason, Message: message}
	for i := range s.pod.Status.Conditions {
		if s.pod.Status.Conditions[i].Type == kind {
			s.pod.Status.Conditions[i] = c
			return s
		}
	}
	s.pod.Status.Conditions = append(s.pod.Status.Conditions, c)
	return s
}

func (s *scene) unscheduled(message string) *scene {
	s.pod.Spec.NodeName, s.pod.Status.Conditions = "", nil
	if message != "" {
		s.condition(corev1.PodScheduled, corev1.ConditionFalse, 1, corev1.PodReasonUnschedulable, message)
	}
	return s
}

func (s *scene) failed(reason, message string) *scene {
	s.pod.Status.Phase, s.pod.Status.Reason, s.pod.Status.Message = corev1.PodFailed, reason, message
	return s
}

func (s *scene) deleted(when float64, grace int64) *scene {
	s.pod.DeletionTimestamp, s.pod.DeletionGracePeriodSeconds = new(stampAt(when+float64(grace))), &grace
	return s
}

func (s *scene) initContainer(name string, sidecar bool) *scene {
	c := corev1.Container{Name: name, Image: "registry.example/" + name + ":1"}
	if sidecar {
		c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	}
	s.pod.Spec.InitContainers = append(s.pod.Spec.InitContainers, c)
	return s.waiting("main", "PodInitializing", "")
}

func (s *scene) claim(name string) *scene {
	s.pod.Spec.Volumes = append(s.pod.Spec.Volumes, corev1.Volume{Name: name,
		VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}})
	return s
}

func (s *scene) status(name string) *corev1.ContainerStatus {
	s.pod.Status.StartTime = new(stampAt(1))
	list := &s.pod.Status.ContainerStatuses
	for _, c := range s.pod.Spec.InitContainers {
		if c.Name == name {
			list = &s.pod.Status.InitContainerStatuses
		}
	}
	for i := range *list {
		if (*list)[i].Name == name {
			return &(*list)[i]
		}
	}
	*list = append(*list, corev1.ContainerStatus{Name: name})
	return &(*list)[len(*list)-1]
}

func (s *scene) waiting(name, reason, message string) *scene {
	s.status(name).State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	return s
}

func (s *scene) creating() *scene { return s.waiting("main", "ContainerCreating", "") }

func (s *scene) running(name string, since float64) *scene {
	if name == "main" {
		s.pod.Status.Phase = corev1.PodRunning
	}
	s.status(name).State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: stampAt(since)}}
	return s
}

func (s *scene) ready(since float64) *scene {
	s.running("main", since).status("main").Ready = true
	return s.condition(corev1.ContainersReady, corev1.ConditionTrue, since, "", "").condition(corev1.PodReady, corev1.ConditionTrue, since, "", "")
}

func run(reason string, code int32, from, to float64) *corev1.ContainerStateTerminated {
	return &corev1.ContainerStateTerminated{Reason: reason, ExitCode: code, StartedAt: stampAt(from), FinishedAt: stampAt(to)}
}

func (s *scene) ended(name string, how *corev1.ContainerStateTerminated) *scene {
	s.status(name).State = corev1.ContainerState{Terminated: how}
	return s
}

func (s *scene) succeeded() *scene {
	s.pod.Status.Phase, s.pod.Spec.RestartPolicy = corev1.PodSucceeded, corev1.RestartPolicyNever
	return s.ended("main", run("Completed", 0, 5, 9))
}

func (s *scene) restarted(name string, times int32, last *corev1.ContainerStateTerminated) *scene {
	s.status(name).RestartCount, s.status(name).LastTerminationState.Terminated = times, last
	return s
}

func (s *scene) looping(reason string, code int32) *scene {
	s.pod.Status.Phase = corev1.PodRunning
	return s.waiting("main", "CrashLoopBackOff", "back-off 40s").restarted("main", 2, run(reason, code, 90, 100))
}

// event adds one about the pod; a reason may end in "/CONTAINER". Its name holds the exact time.
func (s *scene) event(when float64, reason, message string) *scene {
	return s.repeatedEvent(when, 1, reason, message)
}

func (s *scene) repeatedEvent(when float64, times int32, reason, message string) *scene {
	about := corev1.ObjectReference{Kind: "Pod", Namespace: s.pod.Namespace, Name: s.pod.Name, UID: s.pod.UID}
	if hash := s.pod.Annotations[configHashAnnotation]; hash != "" {
		about.UID = types.UID(hash)
	}
	reason, container, _ := strings.Cut(reason, "/")
	if container != "" {
		about.FieldPath = "spec.containers{" + container + "}"
	}
	return s.eventAbout(about, when, times, reason, message)
}

func (s *scene) eventAbout(about corev1.ObjectReference, when float64, times int32, reason, message string) *scene {
	kind := corev1.EventTypeNormal
	if mentions(reason, "Fail", "Unhealthy", "NotReady", "NotFound", "Fault") {
		kind = corev1.EventTypeWarning
	}
	s.events++
	return s.add(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", about.Name, at(when).UnixNano()+int64(s.events))},
		InvolvedObject: about, Reason: reason, Message: message, Type: kind, Count: times,
		FirstTimestamp: stampAt(when), LastTimestamp: stampAt(when),
	})
}

func (s *scene) log(container string, previous bool, text string) *scene {
	s.evidence.AddLog(Log{Namespace: s.pod.Namespace, Pod: s.pod.Name, Container: container, Previous: previous, Text: text})
	return s
}

func (s *scene) diagnose() PodDiagnosis { return Diagnose(s.pod, &s.evidence, at(s.now)) }

func causesOf(findings []diagnosis.Finding) string {
	var causes []string
	for _, f := range findings {
		causes = append(causes, string(f.Cause))
	}
	return strings.Join(causes, ",")
}

// statements is what findings say, without the suggested commands.
func statements(findings []diagnosis.Finding) string {
	var out strings.Builder
	for _, f := range findings {
		out.WriteString(f.Summary + "\n")
		for _, e := range f.Evidence {
			out.WriteString("  " + e.Text + "\n")
		}
	}
	return out.String()
}

func expectFindings(t *testing.T, findings []diagnosis.Finding, causes, fact string) {
	t.Helper()
	if got := causesOf(findings); got != causes || !strings.Contains(statements(findings), fact) {
		t.Errorf("want %s with %q, got %s:\n%s", causes, fact, got, statements(findings))
	}
	if strings.Contains(statements(findings), "%!") {
		t.Errorf("a format is wrong:\n%s", statements(findings))
	}
}
