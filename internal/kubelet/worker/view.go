package worker

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// View is a snapshot of a Worker, for other goroutines.
type View struct {
	// Pod is as the API server has it, so it holds no resolved Secret.
	Pod        *corev1.Pod
	Gone       bool
	Containers []ContainerView
	// Redact hides the pod's Secret values in a backend's error.
	Redact func(string) string
}

// ContainerView is a snapshot of one container.
type ContainerView struct {
	Name string
	// Current is the latest attempt and Previous the one of lastState. Either may be nil.
	Current, Previous *provider.ID
	State             provider.State
	StartedAt         time.Time
	// WaitingFor says why there is no log yet.
	WaitingFor string
	// Unstarted lists the attempts that the backend would not start, whose log is empty.
	Unstarted []provider.ID
}

// View returns the latest snapshot.
func (w *Worker) View() *View { return w.view.Load() }

func (w *Worker) publish() {
	view := &View{Pod: w.pod, Gone: w.gone, Redact: w.inputs.Redact, Containers: make([]ContainerView, len(w.containers))}
	for i, c := range w.containers {
		v := ContainerView{Name: c.name, State: provider.Waiting}
		if a := c.current; a != nil {
			v.Current, v.State, v.StartedAt = new(a.ID), a.State, a.StartedAt
		}
		if w.nextAttemptWait(c) != nil {
			v.Previous = v.Current
		} else if c.previous != nil {
			v.Previous = new(c.previous.ID)
		}
		for _, a := range []*attempt{c.previous, c.current} {
			if a != nil && a.absent && a.Reason == provider.ReasonStartError {
				v.Unstarted = append(v.Unstarted, a.ID)
			}
		}
		if v.State == provider.Waiting {
			v.WaitingFor = describeWait(w.containerStatus(c).State)
		}
		view.Containers[i] = v
	}
	w.view.Store(view)
}

// describeWait follows the kubelet's answers to a request for a log.
func describeWait(state corev1.ContainerState) string {
	switch waiting := state.Waiting; {
	case waiting == nil:
		return "is terminated"
	case waiting.Reason == reasonPullFailed:
		return "is waiting to start: image can't be pulled"
	case waiting.Reason == "ImagePullBackOff":
		return "is waiting to start: trying and failing to pull image"
	case waiting.Message != "":
		return fmt.Sprintf("is waiting to start: %s: %s", waiting.Reason, waiting.Message)
	default:
		return "is waiting to start: " + waiting.Reason
	}
}
