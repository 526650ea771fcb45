package backend

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
)

// The variables that Kuberhealthy's protocol gives a checker.
const (
	URLEnv       = "KH_REPORTING_URL"
	RunIDEnv     = "KH_RUN_UUID"
	DeadlineEnv  = "KH_CHECK_RUN_DEADLINE"
	NamespaceEnv = "KH_POD_NAMESPACE"
)

// PodMarks say how one backend's checker pods are recognised.
type PodMarks struct {
	// NameLabel holds the name of the pod's run or check, and IDLabel tells its attempts apart.
	NameLabel, IDLabel string
	// Genuine tells the backend's pods from others that merely share the labels.
	Genuine func(*corev1.Pod) bool
}

// Query selects the checker pods in scope.
func (m PodMarks) Query(scope Scope) client.Query {
	name := m.NameLabel
	// The server would refuse a selector with a name that is too long for a label, yet a khjob can have one.
	if scope.Name != "" && len(scope.Name) <= validation.LabelValueMaxLength {
		name += "=" + scope.Name
	}
	return client.Query{Namespace: scope.Namespace, LabelSelector: name + "," + m.IDLabel}
}

func (m PodMarks) owner(pod *corev1.Pod) (client.Ref, bool) {
	name := pod.Labels[m.NameLabel]
	return client.Ref{Namespace: pod.Namespace, Name: name}, name != "" && pod.Labels[m.IDLabel] != "" && m.Genuine(pod)
}

// Group sorts checker pods by the name of their run or check, oldest first.
func (m PodMarks) Group(pods []*corev1.Pod) map[client.Ref][]*corev1.Pod {
	groups := map[client.Ref][]*corev1.Pod{}
	for _, pod := range slices.SortedFunc(slices.Values(pods), byAge) {
		if owner, ok := m.owner(pod); ok {
			groups[owner] = append(groups[owner], pod)
		}
	}
	return groups
}

// WithID is the pod that the controller made for that run id, or nil.
func (m PodMarks) WithID(pods []*corev1.Pod, id string) *corev1.Pod {
	if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Labels[m.IDLabel] == id }); i >= 0 {
		return pods[i]
	}
	return nil
}

func byAge(a, b *corev1.Pod) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// ControlledBy leaves out the pods of an earlier owner of the same name.
func ControlledBy(pods []*corev1.Pod, owner metav1.Object) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !metav1.IsControlledBy(pod, owner) })
}

// Deadline is the time by which a pod was told to report, or zero.
func Deadline(pod *corev1.PodSpec) time.Time {
	for _, container := range pod.Containers {
		for _, variable := range container.Env {
			if variable.Name != DeadlineEnv {
				continue
			}
			if seconds, err := strconv.ParseInt(variable.Value, 10, 64); err == nil {
				return time.Unix(seconds, 0)
			}
		}
	}
	return time.Time{}
}

// HasStarted reports whether the pod runs or has ended.
func HasStarted(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning || podfacts.Ended(pod)
}

// EndOf is when a pod's last container ended, or else when its status was last written.
func EndOf(pod *corev1.Pod) time.Time {
	var end time.Time
	for _, status := range podfacts.ContainerStatuses(pod) {
		if ended := status.State.Terminated; ended != nil {
			end = podfacts.Latest(end, ended.FinishedAt.Time)
		}
	}
	return cmp.Or(end, LastWrite(pod))
}

// MayStillReport reports whether the pod is at work and within its deadline, or else the one given.
func MayStillReport(pod *corev1.Pod, deadline, now time.Time) bool {
	return !podfacts.Ended(pod) && pod.DeletionTimestamp == nil && now.Before(cmp.Or(Deadline(&pod.Spec), deadline))
}

// AnyMayReport is MayStillReport for any of the run's pods.
func (r *Run) AnyMayReport(deadline, now time.Time) bool {
	return slices.ContainsFunc(r.Pods, func(pod *corev1.Pod) bool { return MayStillReport(pod, deadline, now) })
}

// Faults are the findings that the pod's status alone gives, if it is failing.
func Faults(pod *corev1.Pod, now time.Time) []diagnosis.Finding {
	if d := lifecycle.Diagnose(pod, nil, now); d.Verdict == diagnosis.Failing {
		return d.Findings
	}
	return nil
}

// CannotStart is true only for faults that waiting does not mend, unlike a lack of room.
func CannotStart(pod *corev1.Pod, now time.Time) bool {
	if HasStarted(pod) || Leaving(pod) {
		return false
	}
	_, permanent := diagnosis.FirstPermanent(Faults(pod, now))
	return permanent
}

// EndedByItself reports whether each container of the checker ran and chose its own exit code,
// unlike one that was killed, could not start, or was turned away by its node.
func EndedByItself(pod *corev1.Pod) bool {
	const firstReservedCode = 126
	for _, status := range pod.Status.ContainerStatuses {
		if exit := status.State.Terminated; exit == nil || exit.ExitCode >= firstReservedCode || exit.Reason == "OOMKilled" {
			return false
		}
	}
	return pod.Status.Reason == "" && len(pod.Status.ContainerStatuses) > 0
}

// Restricted lets a container of ours pass the restricted Pod Security level.
func Restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}
