package kueue

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// State is the evidence about one object that Kueue queues.
type State struct {
	Object metav1.Object
	// Workloads are the object's own.
	Workloads []*Workload
	// WorkloadsKnown is set if they were read, so that none means none.
	WorkloadsKnown bool
	// Queues may be empty. It adds the figures, and who holds the quota.
	Queues Queues
	// Events are the object's own.
	Events []*corev1.Event
	// PodSets counts the object's pod templates.
	PodSets int
	// MissingClass names the object's priority class if that is known not to exist.
	MissingClass string
	// Resume reactivates the Workload, where the object has a command of its own for that.
	Resume diagnosis.Command
}

// Queue is the name of the object's LocalQueue.
func (s *State) Queue() string {
	if w := Current(s.Workloads); w != nil {
		return w.Spec.QueueName
	}
	return s.Object.GetLabels()[LabelQueue]
}

// ReadState reads an object's Workloads and, if it is held, its queues. All of that is supporting
// evidence, so a failed request only leaves a gap.
func ReadState(ctx context.Context, c *client.Client, obj metav1.Object) (*State, diagnosis.Gaps) {
	var gaps diagnosis.Gaps
	workloads, err := List(ctx, c, Workloads, QueryFor(obj))
	s := &State{Object: obj, Workloads: workloads, WorkloadsKnown: err == nil}
	if client.IsNotInstalled(err) {
		return s, nil
	}
	if err != nil {
		gaps.Note(Workloads.Resource.Resource, err)
	}
	w := Current(workloads)
	if w != nil && w.Admitted() || s.Queue() == "" {
		return s, gaps
	}
	queues, more, err := ReadQueues(ctx, c, obj.GetNamespace(), s.Queue())
	if err != nil {
		gaps.Note("queues", err)
		return s, gaps
	}
	s.Queues = *queues
	gaps.Add(more...)
	return s, gaps
}

var podPriorityClasses = client.Kind[metav1.PartialObjectMetadata]{
	Resource: schedulingv1.SchemeGroupVersion.WithResource("priorityclasses"), ClusterScoped: true,
}

// MissingClass returns the priority class that Kueue would take for an object, if it is known not
// to exist: that of its label, or else the first that its pod sets name.
func MissingClass(ctx context.Context, c *client.Client, obj metav1.Object, sets []PodSet) string {
	if name := obj.GetLabels()[LabelPriorityClass]; name != "" {
		if class, err := find(ctx, c, priorityClasses, "", name); class == nil && err == nil {
			return name
		}
		return ""
	}
	for _, set := range sets {
		if name := set.Template.Spec.PriorityClassName; name != "" {
			if _, err := client.Get(ctx, c, podPriorityClasses, "", name); apierrors.IsNotFound(err) {
				return name
			}
			return ""
		}
	}
	return ""
}
