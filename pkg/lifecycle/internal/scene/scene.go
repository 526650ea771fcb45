// Package scene builds pods and their evidence for tests.
package scene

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

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/timeline"
)

func (s *Scene) Mirror(hash string) *Scene {
	s.Pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: hash, evidence.ConfigHashAnnotation: hash}
	return s
}

func (s *Scene) WantingReservation(affinity, message string) *Scene {
	s.Pod.Annotations = map[string]string{evidence.ReservationAffinityAnnotation: affinity}
	s.Main().Resources.Requests = Cpus("2")
	return s.Unscheduled(message)
}

// CameBack is a ready container that has been up for age seconds, after a run of lasted seconds.
func (s *Scene) CameBack(restarts int32, lasted, age float64) *Scene {
	start := s.Now - age
	return s.Ready(start).Restarted("main", restarts, Run("OOMKilled", 137, start-10-lasted, start-10))
}

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// At is a time in seconds after the pod's creation.
func At(seconds float64) time.Time { return epoch.Add(time.Duration(seconds * float64(time.Second))) }

func StampAt(seconds float64) metav1.Time { return metav1.NewTime(At(seconds).Truncate(time.Second)) }

// Scene builds a pod and its evidence by hand, for states that no capture has.
// It starts as a pod with one container, "main", just bound to the ready node "n1".
type Scene struct {
	T        testing.TB
	Pod      *corev1.Pod
	Node     *corev1.Node
	Snapshot lifecycle.Snapshot
	Now      float64
	events   int
}

func New(t testing.TB) *Scene {
	s := &Scene{T: t, Now: 120, Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Namespace: "shop", UID: "uid-web", CreationTimestamp: StampAt(0)},
		Spec: corev1.PodSpec{NodeName: "n1", RestartPolicy: corev1.RestartPolicyAlways,
			Containers: []corev1.Container{{Name: "main", Image: "registry.example/shop/web:1"}}},
		Status: corev1.PodStatus{Phase: corev1.PodPending},
	}}
	s.Node = s.AddNode("n1", "4")
	return s.Condition(corev1.PodScheduled, corev1.ConditionTrue, 1, "", "")
}

func (s *Scene) Add(objects ...runtime.Object) *Scene {
	s.T.Helper()
	if err := s.Snapshot.Add(objects...); err != nil {
		s.T.Fatal(err)
	}
	return s
}

func (s *Scene) AddYAML(text string) *Scene {
	s.T.Helper()
	manifests, err := client.ParseManifests("scene", []byte(text))
	if err != nil {
		s.T.Fatal(err)
	}
	for _, m := range manifests {
		s.Add(m.Object)
	}
	return s
}

func (s *Scene) AddNode(name, cpu string, taints ...corev1.Taint) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	node.Spec.Taints, node.Status.Allocatable = taints, Cpus(cpu)
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	s.Add(node)
	return node
}

func Cpus(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func Taint(key, value string) corev1.Taint {
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule}
}

func (s *Scene) Main() *corev1.Container { return &s.Pod.Spec.Containers[0] }

func (s *Scene) Virtual() *Scene {
	s.Node.Spec.Taints = []corev1.Taint{Taint("virtual-kubelet.io/provider", "mock")}
	return s
}

func (s *Scene) Condition(kind corev1.PodConditionType, status corev1.ConditionStatus, when float64, reason, message string) *Scene {
	c := corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: StampAt(when), Reason: reason, Message: message}
	for i := range s.Pod.Status.Conditions {
		if s.Pod.Status.Conditions[i].Type == kind {
			s.Pod.Status.Conditions[i] = c
			return s
		}
	}
	s.Pod.Status.Conditions = append(s.Pod.Status.Conditions, c)
	return s
}

func (s *Scene) Unscheduled(message string) *Scene {
	s.Pod.Spec.NodeName, s.Pod.Status.Conditions = "", nil
	if message != "" {
		s.Condition(corev1.PodScheduled, corev1.ConditionFalse, 1, corev1.PodReasonUnschedulable, message)
	}
	return s
}

func (s *Scene) Failed(reason, message string) *Scene {
	s.Pod.Status.Phase, s.Pod.Status.Reason, s.Pod.Status.Message = corev1.PodFailed, reason, message
	return s
}

func (s *Scene) Deleted(when float64, grace int64) *Scene {
	s.Pod.DeletionTimestamp, s.Pod.DeletionGracePeriodSeconds = new(StampAt(when+float64(grace))), &grace
	return s
}

func (s *Scene) InitContainer(name string, sidecar bool) *Scene {
	c := corev1.Container{Name: name, Image: "registry.example/" + name + ":1"}
	if sidecar {
		c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	}
	s.Pod.Spec.InitContainers = append(s.Pod.Spec.InitContainers, c)
	return s.Waiting("main", "PodInitializing", "")
}

func (s *Scene) Claim(name string) *Scene {
	s.Pod.Spec.Volumes = append(s.Pod.Spec.Volumes, corev1.Volume{Name: name,
		VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}})
	return s
}

func (s *Scene) Status(name string) *corev1.ContainerStatus {
	s.Pod.Status.StartTime = new(StampAt(1))
	list := &s.Pod.Status.ContainerStatuses
	for _, c := range s.Pod.Spec.InitContainers {
		if c.Name == name {
			list = &s.Pod.Status.InitContainerStatuses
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

func (s *Scene) Waiting(name, reason, message string) *Scene {
	s.Status(name).State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	return s
}

func (s *Scene) Creating() *Scene { return s.Waiting("main", "ContainerCreating", "") }

func (s *Scene) Running(name string, since float64) *Scene {
	if name == "main" {
		s.Pod.Status.Phase = corev1.PodRunning
	}
	s.Status(name).State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: StampAt(since)}}
	return s
}

func (s *Scene) Ready(since float64) *Scene {
	s.Running("main", since).Status("main").Ready = true
	return s.Condition(corev1.ContainersReady, corev1.ConditionTrue, since, "", "").
		Condition(corev1.PodReady, corev1.ConditionTrue, since, "", "")
}

func Run(reason string, code int32, from, to float64) *corev1.ContainerStateTerminated {
	return &corev1.ContainerStateTerminated{Reason: reason, ExitCode: code, StartedAt: StampAt(from), FinishedAt: StampAt(to)}
}

func (s *Scene) Ended(name string, how *corev1.ContainerStateTerminated) *Scene {
	s.Status(name).State = corev1.ContainerState{Terminated: how}
	return s
}

func (s *Scene) Succeeded() *Scene {
	s.Pod.Status.Phase, s.Pod.Spec.RestartPolicy = corev1.PodSucceeded, corev1.RestartPolicyNever
	return s.Ended("main", Run("Completed", 0, 5, 9))
}

func (s *Scene) Restarted(name string, times int32, last *corev1.ContainerStateTerminated) *Scene {
	s.Status(name).RestartCount, s.Status(name).LastTerminationState.Terminated = times, last
	return s
}

func (s *Scene) Looping(reason string, code int32) *Scene {
	s.Pod.Status.Phase = corev1.PodRunning
	return s.Waiting("main", "CrashLoopBackOff", "back-off 40s").Restarted("main", 2, Run(reason, code, 90, 100))
}

// Event adds one about the pod; a reason may end in "/CONTAINER". Its name holds the exact time.
func (s *Scene) Event(when float64, reason, message string) *Scene {
	return s.RepeatedEvent(when, 1, reason, message)
}

func (s *Scene) RepeatedEvent(when float64, times int32, reason, message string) *Scene {
	about := corev1.ObjectReference{Kind: "Pod", Namespace: s.Pod.Namespace, Name: s.Pod.Name, UID: s.Pod.UID}
	if hash := s.Pod.Annotations[evidence.ConfigHashAnnotation]; hash != "" {
		about.UID = types.UID(hash)
	}
	reason, container, _ := strings.Cut(reason, "/")
	if container != "" {
		about.FieldPath = "spec.containers{" + container + "}"
	}
	return s.EventAbout(about, when, times, reason, message)
}

func (s *Scene) EventAbout(about corev1.ObjectReference, when float64, times int32, reason, message string) *Scene {
	kind := corev1.EventTypeNormal
	if errtext.Mentions(reason, "Fail", "Unhealthy", "NotReady", "NotFound", "Fault") {
		kind = corev1.EventTypeWarning
	}
	s.events++
	return s.Add(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", about.Name, At(when).UnixNano()+int64(s.events))},
		InvolvedObject: about, Reason: reason, Message: message, Type: kind, Count: times,
		FirstTimestamp: StampAt(when), LastTimestamp: StampAt(when),
	})
}

func (s *Scene) Log(container string, previous bool, text string) *Scene {
	s.Snapshot.AddLog(evidence.Log{Namespace: s.Pod.Namespace, Pod: s.Pod.Name, Container: container, Previous: previous, Text: text})
	return s
}

func (s *Scene) Diagnose() lifecycle.PodDiagnosis {
	return lifecycle.Diagnose(s.Pod, &s.Snapshot, At(s.Now))
}

// Outline writes "~" before a length that has only whole seconds, and "+" after one that grows.
func Outline(t timeline.PodTimeline) []string {
	var out []string
	for _, s := range append(t.Stages, t.ToReady) {
		length := s.Duration().String()
		switch {
		case s.State == timeline.StageUnknown:
			length = "?"
		case s.State == timeline.StageOngoing:
			length += "+"
		case !s.Precise:
			length = "~" + length
		}
		out = append(out, strings.Join(strings.Fields(fmt.Sprint(s.Name, " ", s.Container, " ", length)), " "))
	}
	return out
}
