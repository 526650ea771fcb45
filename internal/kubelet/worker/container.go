package worker

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

type role int

const (
	regular role = iota
	plainInit
	sidecar
	ephemeral
)

// container is one of the pod's containers, across its attempts.
type container struct {
	name      string
	fieldPath string
	role      role
	index     int

	spec *corev1.Container
	// allocated is what the node has set aside. It lags behind spec while a resize is pending.
	allocated corev1.ResourceRequirements
	// current is the latest attempt. previous is kept for its log.
	current, previous *attempt
	// waiting is why the next attempt has not been started.
	waiting  *corev1.ContainerStateWaiting
	retry    task
	pullWait pullBackoff
	// refused marks an ephemeral container that will never be started.
	refused bool
	// crashes counts the restarts since the container last ran for long.
	crashes int
}

// attempt is one run of a container.
type attempt struct {
	provider.Status
	image string
	// resources are those in force.
	resources corev1.ResourceRequirements
	// since is when Start returned. It is zero for an attempt that was found.
	since time.Time
	// recorded marks an attempt known only from the pod's status so far.
	recorded bool
	// listed says that the backend has shown it, and absent that it no longer does.
	listed, absent bool
	exitSeenAt     time.Time
	// secretsKnown says that the Secret values which it was given can be hidden in its messages.
	secretsKnown bool
	// requeued stands for the run that the backend last threw away.
	requeued *corev1.ContainerStateTerminated

	stopMonitor                        context.CancelFunc
	postStartDone, started, probeReady bool

	killAt      time.Time
	stopping    task
	signalled   bool
	mustRestart bool
	// resized says that it was stopped for a resize, which is no crash.
	resized bool
}

// newContainer returns the container at index in the named list of the pod's spec.
func newContainer(pod *corev1.Pod, list string, index int, role role) *container {
	c := &container{role: role, index: index}
	c.spec = c.specIn(pod)
	c.name, c.fieldPath, c.allocated = c.spec.Name, "spec."+list+"{"+c.spec.Name+"}", c.spec.Resources
	return c
}

func containersOf(pod *corev1.Pod) []*container {
	var containers []*container
	for i := range pod.Spec.InitContainers {
		role := plainInit
		if podfacts.IsSidecar(&pod.Spec.InitContainers[i]) {
			role = sidecar
		}
		containers = append(containers, newContainer(pod, "initContainers", i, role))
	}
	for i := range pod.Spec.Containers {
		containers = append(containers, newContainer(pod, "containers", i, regular))
	}
	return append(containers, ephemeralContainersOf(pod, 0)...)
}

func (c *container) specIn(pod *corev1.Pod) *corev1.Container {
	switch c.role {
	case regular:
		return &pod.Spec.Containers[c.index]
	case ephemeral:
		return (*corev1.Container)(&pod.Spec.EphemeralContainers[c.index].EphemeralContainerCommon)
	default:
		return &pod.Spec.InitContainers[c.index]
	}
}

// decidesOutcome reports whether the container's end bears on how the pod ends.
func (c *container) decidesOutcome() bool { return c.role == regular || c.role == plainInit }

// live reports whether the backend may be running the container.
func (c *container) live() bool { return c.current != nil && !c.exited() }

func (c *container) exited() bool { return c.current != nil && c.current.State == provider.Exited }

func (c *container) succeeded() bool { return c.exited() && c.current.ExitCode == 0 }

func (c *container) started() bool {
	return c.current != nil && c.current.State == provider.Running && c.current.started
}

func (c *container) ready() bool {
	switch c.role {
	case plainInit:
		return c.succeeded()
	case ephemeral:
		return false
	default:
		return c.started() && c.current.probeReady && c.current.Unready == ""
	}
}

// restartsAfterExit reports whether the attempt that has exited is to be followed by another.
func (c *container) restartsAfterExit(podPolicy corev1.RestartPolicy) bool {
	a := c.current
	switch {
	case c.role == sidecar:
		return true
	case c.role == ephemeral, c.role == plainInit && a.ExitCode == 0:
		return false
	case a.mustRestart, slices.ContainsFunc(c.spec.RestartPolicyRules, a.matchesRule):
		return true
	}
	policy := c.policy(podPolicy)
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && a.ExitCode != 0
}

func (c *container) policy(podPolicy corev1.RestartPolicy) corev1.RestartPolicy {
	if c.spec.RestartPolicy != nil {
		return corev1.RestartPolicy(*c.spec.RestartPolicy)
	}
	return podPolicy
}

func (a *attempt) matchesRule(rule corev1.ContainerRestartRule) bool {
	if rule.ExitCodes == nil {
		return false
	}
	listed := slices.Contains(rule.ExitCodes.Values, a.ExitCode)
	return listed == (rule.ExitCodes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn)
}

// restarts is the restartCount that the attempt shows.
func (a *attempt) restarts() int { return a.ID.Attempt + a.Requeues }

// is reports whether s describes this attempt. A status records only the
// restartCount, which the backend's own requeues are part of.
func (a *attempt) is(s provider.Status) bool {
	if a == nil {
		return false
	}
	return a.ID == s.ID || a.recorded && s.ID.Attempt <= a.ID.Attempt && a.ID.Attempt <= s.ID.Attempt+s.Requeues
}

func (a *attempt) endMonitor() {
	if a.stopMonitor != nil {
		a.stopMonitor()
		a.stopMonitor = nil
	}
}
