package vnode

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// Details is what Describe adds to a VirtualNode.
type Details struct {
	// ServedBy describes the serving process. Only our own nodes say.
	ServedBy string `json:"servedBy,omitempty"`
	// ServingPod is NAMESPACE/NAME of the serving pod.
	ServingPod string `json:"servingPod,omitempty"`
	// Unsupported lists what the node says, or its vendor documents, that it cannot run.
	Unsupported []provider.Feature `json:"unsupported,omitempty"`
	// Conditions are the Node's.
	Conditions []corev1.NodeCondition `json:"conditions,omitempty"`
	// Pods are those bound to the node.
	Pods []HostedPod `json:"pods"`
	// Events are oldest first.
	Events []NodeEvent `json:"events"`
}

// HostedPod is a pod that is bound to the node.
type HostedPod struct {
	client.Ref `json:",inline"`
	// Status is the phase, or the reason that says more. It is "Unknown" for an unfinished pod on a stale node.
	Status string `json:"status"`
	// Requested is what the pod holds of the node.
	Requested Resources `json:"requested"`
	// Created is when the pod was created.
	Created metav1.Time `json:"created"`
}

// NodeEvent is an event about the node.
type NodeEvent struct {
	// Type is Normal or Warning.
	Type string `json:"type"`
	// Reason is one word.
	Reason string `json:"reason"`
	// Message is the event's text.
	Message string `json:"message"`
	// Last is when it last occurred.
	Last metav1.Time `json:"last"`
}

// Describe is Top with each node's Details.
func Describe(ctx context.Context, c *client.Client, selection Selection) ([]VirtualNode, error) {
	pods := observed.PodsByNode{}
	nodes, described, err := list(ctx, c, selection, pods.Add)
	if err != nil || len(nodes) == 0 {
		return nil, err
	}
	about := fields.Set{"involvedObject.kind": "Node"}
	if len(nodes) == 1 {
		about["involvedObject.name"] = nodes[0].Name
	}
	events, err := client.List(ctx, c, client.Events, client.Query{FieldSelector: about.String()})
	gaps := described[0].Missing // the same for every node
	if err := gaps.Tolerate("events", err); err != nil {
		return nil, err
	}
	for i, n := range nodes {
		described[i].Details, described[i].Missing = detailsOf(n, pods[n.Name], events, described[i].AsOf), gaps
	}
	return described, addLoads(ctx, c, nodes, described)
}

func detailsOf(n observed.Node, pods []*corev1.Pod, events []*corev1.Event, now time.Time) *Details {
	d := &Details{
		ServedBy: n.Annotations[contract.ServedByAnnotation], ServingPod: n.Annotations[contract.ServingPodAnnotation],
		Unsupported: n.Unsupported(), Conditions: n.Status.Conditions, Pods: []HostedPod{}, Events: []NodeEvent{},
	}
	for _, pod := range pods {
		hosted := HostedPod{
			Ref: client.RefOf(pod), Status: podfacts.Status(pod), Requested: requestsOf(pod), Created: pod.CreationTimestamp,
		}
		if n.Stale(now) && !podfacts.Ended(pod) {
			hosted.Status = string(corev1.PodUnknown)
		}
		d.Pods = append(d.Pods, hosted)
	}
	for _, e := range events {
		// A kubelet gives the node's name as its UID.
		uid := e.InvolvedObject.UID
		if e.InvolvedObject.Name == n.Name && (uid == n.UID || uid == "" || string(uid) == n.Name) {
			d.Events = append(d.Events, NodeEvent{
				Type: e.Type, Reason: e.Reason, Message: e.Message, Last: metav1.NewTime(podfacts.LastSeen(e)),
			})
		}
	}
	slices.SortStableFunc(d.Events, func(a, b NodeEvent) int { return a.Last.Compare(b.Last.Time) })
	return d
}
