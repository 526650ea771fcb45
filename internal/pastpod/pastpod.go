// Package pastpod reads what events still say of pods that are gone.
package pastpod

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
)

// Pod is the events of one pod, oldest first. There is at least one.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	Events          []*corev1.Event
}

// Group sorts the events of pods by pod, the oldest pod first.
func Group(events []*corev1.Event) []*Pod {
	events = slices.Clone(events)
	slices.SortStableFunc(events, func(a, b *corev1.Event) int {
		return cmp.Or(podfacts.FirstSeen(a).Compare(podfacts.FirstSeen(b)), cmp.Compare(a.Name, b.Name))
	})
	var pods []*Pod
	byUID := map[types.UID]*Pod{}
	for _, e := range events {
		about := e.InvolvedObject
		// The node controller's evictions name a pod without its UID.
		if about.Kind != "Pod" || about.UID == "" {
			continue
		}
		if byUID[about.UID] == nil {
			byUID[about.UID] = &Pod{Namespace: about.Namespace, Name: about.Name, UID: about.UID}
			pods = append(pods, byUID[about.UID])
		}
		byUID[about.UID].Events = append(byUID[about.UID].Events, e)
	}
	return pods
}

// FirstSeen is the time of the pod's first event.
func (p *Pod) FirstSeen() time.Time { return podfacts.FirstSeen(p.Events[0]) }

// Node is empty for a pod that was never scheduled.
func (p *Pod) Node() string {
	for _, e := range p.Events {
		if _, node, ok := strings.Cut(e.Message, " to "); ok && e.Reason == "Scheduled" {
			return node
		}
		if e.Source.Component == "kubelet" && e.Source.Host != "" {
			return e.Source.Host
		}
	}
	return ""
}

// Started is when the last of its containers first started, or zero.
func (p *Pod) Started() (at time.Time) {
	for _, e := range p.Events {
		if e.Reason == "Started" && !ofInitContainer(e) {
			at = podfacts.FirstSeen(e)
		}
	}
	return at
}

func ofInitContainer(e *corev1.Event) bool {
	return strings.HasPrefix(e.InvolvedObject.FieldPath, "spec.initContainers")
}

// Stopped is when its node was told to stop it. It is zero for a pod that ended by itself.
func (p *Pod) Stopped() time.Time {
	for _, e := range p.Events {
		// Sidecars are stopped also when the pod's own containers have ended.
		if e.Reason == "Killing" && strings.HasPrefix(e.Message, "Stopping container") && !ofInitContainer(e) {
			return podfacts.FirstSeen(e)
		}
	}
	return time.Time{}
}

// Disruption is the event with which the pod lost its node or was evicted from it, or nil.
func (p *Pod) Disruption() *corev1.Event {
	for _, e := range p.Events {
		cancelled := strings.HasPrefix(e.Message, "Cancelling")
		if !cancelled && slices.Contains([]string{"NodeNotReady", "TaintManagerEviction", "Evicted", "Preempted"}, e.Reason) {
			return e
		}
	}
	return nil
}

// lastWarning is the pod's latest warning, or nil.
func (p *Pod) lastWarning() (last *corev1.Event) {
	for _, e := range p.Events {
		if e.Type == corev1.EventTypeWarning && (last == nil || !podfacts.LastSeen(e).Before(podfacts.LastSeen(last))) {
			last = e
		}
	}
	return last
}
