// Package provider is the interface between a virtual node and the backend
// that runs its containers.
//
// A provider runs single attempts of single containers. The node does the rest
// for every provider: init order, restarts and back-off, environment, probe
// timing, deadlines, pod status and events. Implement [Provider], describe it
// in a [Definition], and check it with package providertest. Further abilities
// are optional interfaces, such as [Execer] and [Sandboxer].
package provider

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Provider runs the containers of one node.
//
// Methods are called concurrently and must return when their context ends. A
// provider keeps nothing that matters in memory: after a crash, a new one with
// the same [Options.Owner] has to find the same attempts. It never sees or
// touches work of another owner.
//
// An error is taken to be a passing fault, and the call is repeated, unless it
// wraps one of this package's errors. Error texts reach events and logs, so
// they must hold no credential and no environment value.
//
// A provider that implements io.Closer is closed when the node stops, before it
// gives up its lease. Closing changes nothing in the backend, which another
// process may be using: see [Tidier].
type Provider interface {
	// Info describes the backend. It is called every few seconds, and the node
	// is NotReady, with the error as its message, for as long as it fails. It
	// is also called after a failed probe, which counts only if Info succeeds.
	Info(ctx context.Context) (Info, error)

	// Start submits one attempt and returns without waiting for it to run.
	// From then on List includes it. Starting an ID that exists, in any state,
	// does nothing and succeeds. The backend must not retry a failed attempt.
	Start(ctx context.Context, c Container) error

	// List returns every attempt that was started and not removed, in a number
	// of requests that does not grow with each one. It fails rather than
	// return a part: an attempt that is missing counts as lost.
	List(ctx context.Context) ([]Status, error)

	// Stop asks an attempt to end: SIGTERM now, SIGKILL after grace. It may
	// return before that, and may be repeated with less grace. List then shows
	// the attempt as Exited, even one that never ran, and its log is kept.
	// Stopping what has ended or does not exist succeeds.
	Stop(ctx context.Context, id ID, grace time.Duration) error

	// Remove deletes an attempt and its log, killing it if need be. Removing
	// what does not exist succeeds.
	Remove(ctx context.Context, id ID) error

	// Logs writes an attempt's stdout and stderr to w, one write at a time.
	// It returns ErrNotFound for an unknown ID.
	Logs(ctx context.Context, id ID, opts LogOptions, w io.Writer) error
}

// Info is what a backend offers.
type Info struct {
	// Capacity holds cpu, memory, pods and extended resources. The node admits
	// pods against it. Without pods, the node takes 110.
	Capacity corev1.ResourceList
	// PerNode says that each node has all of Capacity. Otherwise the nodes of one process share it.
	PerNode bool
	// OS and Arch are spelt as Go spells them. They default to linux and amd64.
	OS, Arch string
	// Version is the backend's version, such as "1.6.3".
	Version string
	// Details are lines for a person who checks the settings, such as the
	// address that was reached. They hold no credentials.
	Details []string
}

// PodRef names a pod. Only the UID tells a pod from an earlier namesake.
type PodRef struct {
	Namespace string
	Name      string
	UID       types.UID
}

// RefOf returns the reference to pod.
func RefOf(pod *corev1.Pod) PodRef {
	return PodRef{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}

// ID names one attempt of one container. List has to give back every field.
type ID struct {
	Pod       PodRef
	Container string
	// Attempt is 0 at first and higher with each restart. It may skip numbers.
	Attempt int
}

// String returns the ID as people read it.
func (id ID) String() string {
	return fmt.Sprintf("%s/%s/%s#%d", id.Pod.Namespace, id.Pod.Name, id.Container, id.Attempt)
}

// Hash returns 32 lower-case hex digits that differ for every attempt of every
// pod, for backends whose names are short.
func (id ID) Hash() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s", id.Pod.UID, id))
	return hex.EncodeToString(sum[:16])
}

// Container is one attempt, ready to run. The provider must not change it.
type Container struct {
	ID ID
	// Pod is the whole pod, for its annotations and pod-level settings.
	Pod *corev1.Pod
	// Spec is the container, with $(VAR) expanded in Command and Args and with
	// SubPathExpr resolved into SubPath. Its Env and EnvFrom are empty, and so
	// are its VolumeMounts unless the provider is a VolumeWriter.
	Spec corev1.Container
	// Env is the whole environment, in order, with each name once.
	Env []EnvVar
	// Credentials are the pod's pull secrets that match the image, best first.
	Credentials []Credential
}

// EnvVar is a resolved environment variable.
type EnvVar struct {
	Name  string
	Value string
	// Secret says that some of the value came from a Secret.
	Secret bool
}

// Credential is a login to an image registry.
type Credential struct {
	Server   string
	Username string
	Password string
}

// State is how far an attempt has come.
type State string

// The states of an attempt. Exited is final.
const (
	Waiting State = "Waiting"
	Running State = "Running"
	Exited  State = "Exited"
)

// Status is the state of one attempt.
type Status struct {
	ID    ID
	State State
	// BackendID is the backend's name for the attempt, shown as containerID.
	BackendID string
	// ImageID is the digest of the image, if known.
	ImageID string

	// Reason is one word and Message a sentence in the backend's own words.
	//
	// While Waiting, Reason defaults to ContainerCreating; ReasonBackendRefused,
	// or a kubelet's reason such as ErrImagePull, also raises a warning event.
	// Once Exited, it defaults to Completed or Error; use ReasonOOMKilled and
	// ReasonStartError where they apply.
	Reason  string
	Message string

	// ExitCode is 128+n after signal n. An attempt that ended without a code of
	// its own must not report 0: use ExitNotStarted or ExitKilled.
	ExitCode   int32
	StartedAt  time.Time
	FinishedAt time.Time

	// Requeues counts how often the backend itself began this attempt again,
	// as after losing a Spot machine. Each shows as a restart.
	Requeues int
	// Unready, if set, says why the backend's own health check fails a Running
	// attempt. It counts as a failing readiness probe.
	Unready string
	// IP becomes the pod's address, for a provider that is not a Sandboxer.
	IP string
}

// The exit codes of an attempt that has none of its own.
const (
	// ExitNotStarted is for one whose process could not be started.
	ExitNotStarted = 128
	// ExitKilled is for any other, as after SIGKILL.
	ExitKilled = 137
)

// Reasons that a provider reports in a [Status] or a [WaitError].
const (
	// ReasonBackendRefused is a wait for room, a driver or quota.
	ReasonBackendRefused = "BackendRefused"
	// ReasonConfigError is a wait for something wrong with the container's
	// settings, such as an image that would run as root against runAsNonRoot.
	ReasonConfigError = "CreateContainerConfigError"
	// ReasonOOMKilled is an exit at the memory limit.
	ReasonOOMKilled = "OOMKilled"
	// ReasonStartError is an attempt whose process could not be started.
	ReasonStartError = "StartError"
)

// LogOptions selects from a log. A backend that records no times ignores Since
// and Timestamps.
type LogOptions struct {
	// Follow keeps writing until the attempt exits or the context ends.
	Follow bool
	// Tail, if set, starts that many lines before the end. It can be 0.
	Tail *int
	// Since, if not zero, leaves out earlier lines.
	Since time.Time
	// Timestamps starts each line with its RFC 3339 time and a space.
	Timestamps bool
}
