package lifecycle

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// history is what a trace saw of one pod beyond its last state.
type history struct {
	// seen holds when each milestone was first observed, on the recorder's clock.
	seen map[milestone]time.Time
	// stamped holds the API server's first stamp for milestones that later ones overwrite.
	stamped map[milestone]time.Time
	// runs holds every ended run of each container; a status keeps only the last two.
	runs map[string][]corev1.ContainerStateTerminated
	// logs holds the log of each failed run.
	logs []runLog
	// beforeDeletion is the last state without a deletionTimestamp.
	beforeDeletion *corev1.Pod
	// gone is when the pod left the API server.
	gone time.Time
}

// runLog is the log of one run of a container. Run is the restart count that it ran under.
type runLog struct {
	Pod       client.Ref `json:"pod"`
	Container string     `json:"container"`
	Run       int32      `json:"run"`
	Text      string     `json:"text"`
}

type milestone int

const (
	created milestone = iota
	ungated
	scheduled
	ready
	deletionRequested
)
