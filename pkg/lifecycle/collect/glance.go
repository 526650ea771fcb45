package collect

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/wire"
)

// Decoding a pod costs many times more than stepping over its fields, and in a large cluster nearly
// all pods are well. The numbers in this file are those of k8s.io/api/core/v1/generated.proto, which
// never change.

// podOutline points into the encoded pod.
type podOutline struct {
	name, node, owner []byte
	// generation is a varint.
	generation []byte
	succeeded  bool
}

// glance reports whether a pod in protobuf has succeeded, or is running and ready, with nothing else
// of note: no deletion, no restart, no reason, no condition but the usual ones. In doubt it says no.
func glance(encoded []byte) (pod podOutline, plain bool) {
	const metadata, spec, status, restartPolicy, nodeName = 1, 2, 3, 3, 10
	var podSpec []byte
	hasStatus := false
	plain = wire.All(encoded, func(number protowire.Number, value []byte) bool {
		switch number {
		case metadata:
			return pod.plainMetadata(value)
		case spec:
			podSpec, pod.node = value, wire.First(value, nodeName)
		case status:
			hasStatus = true
			return pod.plainStatus(value)
		}
		return true
	})
	// A server that has succeeded was stopped.
	stopped := pod.succeeded && string(wire.First(podSpec, restartPolicy)) == string(corev1.RestartPolicyAlways)
	return pod, plain && hasStatus && !stopped
}

func (pod *podOutline) plainMetadata(encoded []byte) bool {
	const name, generation, deletionTimestamp, annotation, ownerReference = 1, 7, 9, 12, 13
	const annotationKey, ownerName = 1, 3
	return wire.All(encoded, func(number protowire.Number, value []byte) bool {
		switch number {
		case name:
			pod.name = value
		case generation:
			pod.generation = value
		case annotation:
			return string(wire.First(value, annotationKey)) != corev1.MirrorPodAnnotationKey
		case ownerReference:
			first := pod.owner == nil
			pod.owner = wire.First(value, ownerName)
			return first
		}
		return number != deletionTimestamp
	})
}

func (pod *podOutline) plainStatus(encoded []byte) bool {
	const phase, condition, reason, containerStatus, initContainerStatus, resize = 1, 2, 4, 8, 10, 14
	const conditionType, conditionStatus, observedGeneration, lastHarmless = 1, 2, 7, 21
	is := string(wire.First(encoded, phase))
	pod.succeeded = is == string(corev1.PodSucceeded)
	ready := false
	plain := wire.All(encoded, func(number protowire.Number, value []byte) bool {
		switch number {
		case reason, resize:
			return len(value) == 0
		case condition:
			holds := string(wire.First(value, conditionStatus)) == string(corev1.ConditionTrue)
			switch kind := wire.First(value, conditionType); corev1.PodConditionType(kind) {
			case corev1.PodReady:
				observed := wire.First(value, observedGeneration)
				ready = holds && (len(observed) == 0 || observed[0] == 0 || bytes.Equal(observed, pod.generation))
			case corev1.PodScheduled, corev1.PodInitialized, corev1.PodReadyToStartContainers, corev1.ContainersReady:
			default:
				return holds && bytes.IndexByte(kind, '/') >= 0 // a readiness gate
			}
			return holds || pod.succeeded
		case containerStatus:
			return pod.succeeded || plainContainer(value, containerRunning)
		case initContainerStatus:
			return pod.succeeded || plainContainer(value, containerRunning) || plainContainer(value, containerTerminated)
		}
		return number <= lastHarmless
	})
	return plain && (pod.succeeded || ready && is == string(corev1.PodRunning))
}

const containerRunning, containerTerminated = 2, 3

// plainContainer reports a container in its first run that is ready. An init container is once it has exited 0.
func plainContainer(encoded []byte, wanted protowire.Number) bool {
	const state, lastState, ready, deviceHealth = 2, 3, 4, 14
	return wire.First(wire.First(encoded, state), wanted) != nil && len(wire.First(encoded, lastState)) == 0 &&
		bytes.Equal(wire.First(encoded, ready), []byte{1}) && wire.First(encoded, deviceHealth) == nil
}
