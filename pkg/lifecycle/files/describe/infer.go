package describe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// container joins a spec with its status, which is empty if the node has not reported one.
type container struct {
	*corev1.ContainerStatus
	spec *corev1.Container
	// fieldPath is how events name the container.
	fieldPath string
}

func (pod *described) containers() (all []container) {
	add := func(field string, specs []corev1.Container, statuses []corev1.ContainerStatus) {
		byName := map[string]*corev1.ContainerStatus{}
		for i := range statuses {
			byName[statuses[i].Name] = &statuses[i]
		}
		for i := range specs {
			status := cmp.Or(byName[specs[i].Name], &corev1.ContainerStatus{})
			all = append(all, container{status, &specs[i], "spec." + field + "{" + specs[i].Name + "}"})
		}
	}
	add("initContainers", pod.Spec.InitContainers, pod.Status.InitContainerStatuses)
	add("containers", pod.Spec.Containers, pod.Status.ContainerStatuses)
	return all
}

func (c container) hasRun() bool {
	return c.State.Running != nil || c.LastTerminationState.Terminated != nil ||
		c.State.Terminated != nil && !c.State.Terminated.StartedAt.IsZero()
}

// infer fills in what kubectl does not print.
func (pod *described) infer() {
	all := pod.containers()
	var events []event
	for _, e := range pod.events {
		events = append(events, attribute(e, all)...)
	}
	pod.events = events
	pod.Spec.RestartPolicy = pod.restartPolicy()
	pod.inferConditions()
	for i, c := range all {
		c.inferFromEvents(slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.fieldPath != c.fieldPath }))
		// Only a sidecar has probes, or lets a later container start before it has succeeded.
		succeeded := c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
		probed := c.spec.StartupProbe != nil || c.spec.ReadinessProbe != nil || c.spec.LivenessProbe != nil
		passed := podfacts.Holds(pod.Pod, corev1.PodInitialized) || slices.ContainsFunc(all[i+1:], container.hasRun)
		if i < len(pod.Spec.InitContainers) && (probed || passed && !succeeded) {
			c.spec.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
	}
}

// conditionsByEvent gives the condition that goes with an event, and its reason.
var conditionsByEvent = map[string]corev1.PodCondition{
	"Preempted":            {Type: corev1.DisruptionTarget, Reason: corev1.PodReasonPreemptionByScheduler},
	"TaintManagerEviction": {Type: corev1.DisruptionTarget, Reason: "DeletionByTaintManager"},
	"Evicted":              {Type: corev1.DisruptionTarget, Reason: "EvictionByEvictionAPI"},
	"ResizeInfeasible":     {Type: corev1.PodResizePending, Reason: corev1.PodReasonInfeasible},
	"ResizeDeferred":       {Type: corev1.PodResizePending, Reason: corev1.PodReasonDeferred},
}

func (pod *described) inferConditions() {
	for _, e := range pod.events {
		implied := conditionsByEvent[e.reason]
		if e.reason == "Evicted" && e.from == "kubelet" {
			implied.Reason = corev1.PodReasonTerminationByKubelet
		}
		for i, c := range pod.Status.Conditions {
			if c.Type == implied.Type {
				pod.Status.Conditions[i].Reason, pod.Status.Conditions[i].Message = implied.Reason, e.message
			}
		}
	}
	// Kueue gates each pod that it manages, and no scheduler says a word about a gated pod.
	unscheduled := podfacts.Condition(pod.Pod, corev1.PodScheduled).Status == corev1.ConditionFalse
	tried := slices.ContainsFunc(pod.events, func(e event) bool { return e.reason == "FailedScheduling" })
	if unscheduled && !tried && pod.Labels["kueue.x-k8s.io/managed"] == "true" {
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "kueue.x-k8s.io/admission"}}
	}
}

func (pod *described) restartPolicy() corev1.RestartPolicy {
	var restarted, leftEnded bool
	for _, c := range pod.Status.ContainerStatuses {
		restarted = restarted || c.RestartCount > 0
		leftEnded = leftEnded || c.State.Terminated != nil && c.RestartCount == 0
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	switch {
	case owner != nil && owner.APIVersion == "apps/v1":
		return corev1.RestartPolicyAlways
	case !podfacts.Ended(pod.Pod) && !leftEnded && (owner == nil || owner.Kind != "Job"):
		return corev1.RestartPolicyAlways
	case restarted:
		return corev1.RestartPolicyOnFailure
	}
	return corev1.RestartPolicyNever
}

var (
	containerReasons = strings.Fields(`Pulling Pulled Created Started Killing BackOff Failed InspectFailed
		ErrImageNeverPull Unhealthy ProbeWarning FailedPostStartHook FailedPreStopHook`)
	containerNamed = regexp.MustCompile(`[Cc]ontainer:? "?([a-z0-9][-a-z0-9]*)`)
)

// attribute gives an event to the containers that it can be about, and to none if that is in doubt.
func attribute(e event, all []container) []event {
	if e.fieldPath != "" || !slices.Contains(containerReasons, e.reason) {
		return []event{e}
	}
	where := func(among []container, test func(container) bool) []container {
		return slices.DeleteFunc(slices.Clone(among), func(c container) bool { return !test(c) })
	}
	about := where(all, func(c container) bool { return strings.Contains(e.message, `"`+c.spec.Image+`"`) })
	if match := containerNamed.FindStringSubmatch(e.message); match != nil && len(about) == 0 {
		about = where(all, func(c container) bool { return c.spec.Name == match[1] })
	}
	if len(about) == 0 {
		about = all
		for _, test := range []func(container) bool{
			func(c container) bool { return c.probeOf(e.message) != nil },
			func(c container) bool { return c.probeAddressIn(e.message) },
			container.waitsOnFault,
			func(c container) bool {
				return c.waitsOnFault() && c.cannotPull() == strings.Contains(e.message, "ImagePull")
			},
			func(c container) bool { return !c.Ready || c.RestartCount > 0 },
		} {
			if fewer := where(about, test); len(fewer) > 0 {
				about = fewer
			}
		}
		if len(about) != 1 {
			return []event{e}
		}
	}
	copies := make([]event, len(about))
	for i, c := range about {
		copies[i] = e
		copies[i].fieldPath = c.fieldPath
	}
	return copies
}

func (c container) waitsOnFault() bool {
	return c.State.Waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, c.State.Waiting.Reason)
}

func (c container) cannotPull() bool {
	return c.State.Waiting != nil && strings.Contains(c.State.Waiting.Reason, "ImagePull")
}

func (c container) probeOf(message string) *corev1.Probe {
	kind, _, _ := strings.Cut(message, " probe")
	return map[string]*corev1.Probe{
		"Liveness": c.spec.LivenessProbe, "Readiness": c.spec.ReadinessProbe, "Startup": c.spec.StartupProbe,
	}[kind]
}

func (c container) probeAddressIn(message string) bool {
	switch probe := c.probeOf(message); {
	case probe == nil:
	case probe.HTTPGet != nil:
		return strings.Contains(message, ":"+probe.HTTPGet.Port.String()+probe.HTTPGet.Path)
	case probe.TCPSocket != nil:
		return strings.Contains(message, ":"+probe.TCPSocket.Port.String()+":")
	}
	return false
}

// inferFromEvents takes the container's own events, oldest first.
func (c container) inferFromEvents(events []event) {
	started := c.State.Running != nil && (c.Ready || c.spec.StartupProbe == nil)
	var fault string
	for _, e := range events {
		message := strings.TrimPrefix(e.message, "Error: ")
		switch {
		case e.reason == "Unhealthy":
			started = c.State.Running != nil && (c.Ready || !strings.HasPrefix(e.message, "Startup"))
		case e.reason == "FailedPostStartHook":
			c.spec.Lifecycle = &corev1.Lifecycle{}
		case e.reason == "InspectFailed", e.reason == "ErrImageNeverPull", e.reason == "Failed" && strings.Contains(message, " "):
			fault = message // one word would only repeat the reason
		}
	}
	c.Started = &started
	// The rules for pulls read the events themselves.
	if c.waitsOnFault() && !c.cannotPull() && c.State.Waiting.Reason != "CrashLoopBackOff" {
		c.State.Waiting.Message = cmp.Or(c.State.Waiting.Message, fault)
	}
}
