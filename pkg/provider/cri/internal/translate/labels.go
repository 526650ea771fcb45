package translate

import (
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// The labels by which a node finds its work again. crictl shows those under io.kubernetes.
const (
	ownerLabel     = "kubectl-trio.io/owner"
	formatLabel    = "kubectl-trio.io/format"
	attemptLabel   = "kubectl-trio.io/attempt"
	namespaceLabel = "io.kubernetes.pod.namespace"
	nameLabel      = "io.kubernetes.pod.name"
	uidLabel       = "io.kubernetes.pod.uid"
	containerLabel = "io.kubernetes.container.name"

	labelFormat = "1"
)

func (n Node) podLabels(pod provider.PodRef) map[string]string {
	labels := n.SelectPod(pod)
	labels[formatLabel] = labelFormat
	labels[namespaceLabel] = pod.Namespace
	labels[nameLabel] = pod.Name
	return labels
}

// SelectAll returns the label selector for everything that this node made.
func (n Node) SelectAll() map[string]string {
	return map[string]string{ownerLabel: n.Owner}
}

// SelectPod returns the label selector for what this node made for a pod.
func (n Node) SelectPod(pod provider.PodRef) map[string]string {
	return map[string]string{ownerLabel: n.Owner, uidLabel: string(pod.UID)}
}

// SelectAttempt returns the label selector for one attempt.
func (n Node) SelectAttempt(id provider.ID) map[string]string {
	selector := n.SelectPod(id.Pod)
	selector[containerLabel] = id.Container
	selector[attemptLabel] = strconv.Itoa(id.Attempt)
	return selector
}

// PodOf returns the pod that a sandbox or container with these labels belongs to.
func PodOf(labels map[string]string) (provider.PodRef, error) {
	if format := labels[formatLabel]; format != labelFormat {
		return provider.PodRef{}, fmt.Errorf(
			"the runtime holds a pod of this node in format %q, and this version reads format %s: upgrade kubectl vk",
			format, labelFormat)
	}
	return provider.PodRef{Namespace: labels[namespaceLabel], Name: labels[nameLabel], UID: types.UID(labels[uidLabel])}, nil
}

// AttemptOf returns the attempt that a container with these labels is.
func AttemptOf(labels map[string]string) (provider.ID, error) {
	pod, err := PodOf(labels)
	if err != nil {
		return provider.ID{}, err
	}
	attempt, err := strconv.Atoi(labels[attemptLabel])
	if err != nil {
		return provider.ID{}, fmt.Errorf("label %s of a container of %s/%s: %w", attemptLabel, pod.Namespace, pod.Name, err)
	}
	return provider.ID{Pod: pod, Container: labels[containerLabel], Attempt: attempt}, nil
}
