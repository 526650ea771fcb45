package provider

import (
	"context"
	"io"
	"io/fs"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Admitter is a provider that runs pods with more than an image, a command,
// an environment and resources. Without it, a pod that needs any [Feature]
// which no other interface implies is refused.
type Admitter interface {
	// Features lists what the provider can do with its present settings.
	Features() []Feature
	// Admit makes finer checks before anything of the pod runs, without calling
	// the backend. It returns nil or the result of Refuse. It is asked before
	// Features is applied, so it can refuse in better words, for instance by
	// naming the setting that would allow the pod.
	Admit(pod *corev1.Pod) error
}

// Sandboxer is a provider whose pods have something of their own that their
// containers share, such as a network namespace. It implies [FeaturePodIP].
type Sandboxer interface {
	// StartPod makes the pod's sandbox, or replaces one that has died, and
	// otherwise only returns it. It is called before every Start.
	StartPod(ctx context.Context, pod *corev1.Pod) (Sandbox, error)
	// ListPods returns every pod of which anything is left, volumes included.
	ListPods(ctx context.Context) ([]Sandbox, error)
	// StopPod frees what a finished pod holds, but keeps its attempts and logs.
	// It succeeds if there is nothing to stop.
	StopPod(ctx context.Context, pod PodRef) error
	// RemovePod deletes the sandbox and volumes, after the pod's attempts have
	// been removed. It succeeds if there is nothing to remove.
	RemovePod(ctx context.Context, pod PodRef) error
}

// Sandbox is what a pod's containers share.
type Sandbox struct {
	Pod PodRef
	// IPs are the pod's addresses. None means that it has the node's.
	IPs []string
}

// ImagePuller is a provider that pulls images as a step of its own. The node
// applies imagePullPolicy and back-off. It implies [FeaturePullSecrets]. Both
// methods are called after StartPod, with a Container that has no Env yet.
type ImagePuller interface {
	HasImage(ctx context.Context, c Container) (bool, error)
	// PullImage tries c.Credentials in turn. Its error is shown to the user as
	// the reason for ErrImagePull.
	PullImage(ctx context.Context, c Container) error
}

// VolumeWriter is a provider that mounts volumes. It implies [FeatureVolumes].
type VolumeWriter interface {
	Sandboxer
	// WriteVolumes makes the pod's volumes hold exactly the given files, and
	// leaves the content of an emptyDir alone. It is called with all volumes,
	// before the first StartPod and again whenever their content may have changed.
	WriteVolumes(ctx context.Context, pod *corev1.Pod, volumes []Volume) error
}

// Volume is one of a pod's volumes.
type Volume struct {
	Spec corev1.Volume
	// Files is the content of a configMap, secret, downwardAPI or projected
	// volume, service-account tokens included. Other kinds have none.
	Files []File
}

// File is a file in a volume.
type File struct {
	// Path is relative, separated by slashes, and stays inside the volume.
	Path string
	Data []byte
	Mode fs.FileMode
}

// Execer is a provider that runs commands in a container. It serves kubectl
// exec and implies [FeatureExec].
type Execer interface {
	// Exec returns the command's exit code. An error means that it has none.
	Exec(ctx context.Context, id ID, opts ExecOptions) (exitCode int, err error)
}

// ExecOptions is a command and its streams, any of which may be nil.
type ExecOptions struct {
	Command        []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	TTY            bool
	Resize         <-chan TerminalSize
}

// TerminalSize is the size of a terminal in characters.
type TerminalSize struct {
	Width, Height uint16
}

// Dialer is a provider that can connect to a container's ports. The node runs
// HTTP, TCP and gRPC probes and kubectl port-forward over it. It implies
// [FeatureNetworkProbes].
type Dialer interface {
	Dial(ctx context.Context, id ID, port int) (net.Conn, error)
}

// Prober is a provider that carries out probes and lifecycle hooks itself, in
// place of the node's use of Execer and Dialer. The node still times them. It
// implies [FeatureExec] and [FeatureNetworkProbes].
type Prober interface {
	// Probe returns nil for success, or an error that says what failed.
	Probe(ctx context.Context, id ID, kind ProbeKind, handler corev1.ProbeHandler) error
}

// ProbeKind says what a probe is for.
type ProbeKind string

// The kinds of probe and hook.
const (
	Startup   ProbeKind = "Startup"
	Liveness  ProbeKind = "Liveness"
	Readiness ProbeKind = "Readiness"
	PostStart ProbeKind = "PostStart"
	PreStop   ProbeKind = "PreStop"
)

// UsageReporter is a provider that measures its containers. It serves
// /stats/summary and /metrics/resource.
type UsageReporter interface {
	// Usage returns a sample for each running attempt.
	Usage(ctx context.Context) ([]Usage, error)
}

// Usage is what one attempt uses.
type Usage struct {
	ID   ID
	Time time.Time
	// NanoCores is the present rate of CPU use and CPUTime the total so far.
	// A provider may give only one; the node derives the other.
	NanoCores uint64
	CPUTime   time.Duration
	// MemoryBytes is the working set.
	MemoryBytes uint64
}

// Notifier is a provider that learns of changes sooner than polling would.
type Notifier interface {
	// Notify calls changed, which never blocks, whenever List may give a new
	// answer, until ctx ends. If it returns early it is called again.
	Notify(ctx context.Context, changed func()) error
}

// Simulator is a provider whose containers exist only inside this process.
// They end with it, so the node is not kept for their sake.
type Simulator interface {
	// Restore brings back an attempt that the pod's status records, so that a
	// restart of the process does not disturb the pod. It is called before the
	// first List. An attempt that the provider still knows is left as it is.
	Restore(pod *corev1.Pod, status Status)
}
