package lifecycle

// Cause is the stable id of a root cause. docs/causes.md describes each one.
// Other packages may declare ids of their own.
type Cause string

// Pods that are well, and those that cannot be explained.
const (
	CauseHealthy     Cause = "healthy"
	CauseSucceeded   Cause = "succeeded"
	CauseDeleted     Cause = "deleted"
	CausePodNotFound Cause = "pod-not-found"
	CauseUnknown     Cause = "unknown"
)

// Scheduling.
const (
	CauseSchedulingGate              Cause = "scheduling-gate"
	CauseAwaitingScheduler           Cause = "awaiting-scheduler"
	CauseNoScheduler                 Cause = "no-scheduler"
	CauseWaitingForPreemption        Cause = "waiting-for-preemption"
	CauseUnschedulableResources      Cause = "unschedulable-resources"
	CauseUnschedulableTaint          Cause = "unschedulable-taint"
	CauseUnschedulableCordon         Cause = "unschedulable-cordon"
	CauseUnschedulableNodeAffinity   Cause = "unschedulable-node-affinity"
	CauseUnschedulablePodAffinity    Cause = "unschedulable-pod-affinity"
	CauseUnschedulableTopologySpread Cause = "unschedulable-topology-spread"
	CauseUnschedulableHostPort       Cause = "unschedulable-host-port"
	CauseUnschedulableVolume         Cause = "unschedulable-volume"
	CauseUnschedulableDeviceClaim    Cause = "unschedulable-device-claim"
	CauseUnschedulableNoNodes        Cause = "unschedulable-no-nodes"
	CauseUnschedulableOther          Cause = "unschedulable-other"
	CausePVCMissing                  Cause = "pvc-missing"
	CausePVCUnbound                  Cause = "pvc-unbound"
)

// Koordinator reservations.
const (
	CauseReservationUnavailable Cause = "reservation-unavailable"
	CauseReservationExpired     Cause = "reservation-expired"
)

// Pods that the node refused.
const (
	CauseAdmissionOutOfResource Cause = "admission-out-of-resource"
	CauseAdmissionNodeAffinity  Cause = "admission-node-affinity"
	CauseAdmissionSysctl        Cause = "admission-sysctl"
	CauseAdmissionDevice        Cause = "admission-device"
	CauseAdmissionNodePressure  Cause = "admission-node-pressure"
	CauseAdmissionOther         Cause = "admission-other"
)

// Volumes and the sandbox.
const (
	CauseStarting             Cause = "starting"
	CauseStaticPodPredecessor Cause = "static-pod-predecessor"
	CauseNotStartedByNode     Cause = "not-started-by-node"
	CauseVolumeSourceMissing  Cause = "volume-source-missing"
	CauseHostPathTypeMismatch Cause = "hostpath-type-mismatch"
	CauseVolumeAttachFailed   Cause = "volume-attach-failed"
	CauseVolumeMountFailed    Cause = "volume-mount-failed"
	CauseSandboxNetworkFailed Cause = "sandbox-network-failed"
	CauseSandboxCreateFailed  Cause = "sandbox-create-failed"
)

// Images.
const (
	CauseImagePulling          Cause = "image-pulling"
	CauseImageNotFound         Cause = "image-not-found"
	CauseImagePullUnauthorized Cause = "image-pull-unauthorized"
	CauseImagePullRateLimited  Cause = "image-pull-rate-limited"
	CauseRegistryUnavailable   Cause = "registry-unavailable"
	CauseImageSignatureInvalid Cause = "image-signature-invalid"
	CauseImageWrongPlatform    Cause = "image-wrong-platform"
	CauseImagePullFailed       Cause = "image-pull-failed"
	CauseInvalidImageName      Cause = "invalid-image-name"
	CauseImageNeverPull        Cause = "image-never-pull"
)

// Containers that cannot be created or started.
const (
	CauseEnvSourceMissing      Cause = "env-source-missing"
	CauseEnvKeyMissing         Cause = "env-key-missing"
	CauseRunAsNonRoot          Cause = "run-as-non-root"
	CauseContainerCreateFailed Cause = "container-create-failed"
	CauseCommandNotRunnable    Cause = "command-not-runnable"
)

// Containers that ran.
const (
	CauseInitContainerRunning Cause = "init-container-running"
	CauseInitContainerFailed  Cause = "init-container-failed"
	CauseSidecarFailed        Cause = "sidecar-failed"
	CauseContainerCrash       Cause = "container-crash"
	CauseContainerExitsZero   Cause = "container-exits-zero"
	CauseOOMKilled            Cause = "oom-killed"
	CauseKilledBySignal       Cause = "killed-by-signal"
	CauseContainerLost        Cause = "container-lost"
	CausePostStartHookFailed  Cause = "post-start-hook-failed"
	CauseLivenessProbeFailed  Cause = "liveness-probe-failed"
	CauseStartupProbeFailed   Cause = "startup-probe-failed"
	CauseReadinessProbeFailed Cause = "readiness-probe-failed"
	CauseReadinessGate        Cause = "readiness-gate"
	CausePartlyCompleted      Cause = "partly-completed"
)

// In-place resize.
const (
	CauseResizeInProgress Cause = "resize-in-progress"
	CauseResizeDeferred   Cause = "resize-deferred"
	CauseResizeInfeasible Cause = "resize-infeasible"
	CauseResizeFailed     Cause = "resize-failed"
)

// Pods that were stopped, and nodes that failed.
const (
	CauseDeadlineExceeded    Cause = "deadline-exceeded"
	CauseEvictedStorageLimit Cause = "evicted-storage-limit"
	CauseEvictedNodePressure Cause = "evicted-node-pressure"
	CausePreempted           Cause = "preempted"
	CauseNodeShutdown        Cause = "node-shutdown"
	CauseNodeNotReady        Cause = "node-not-ready"
	CauseNodeGone            Cause = "node-gone"
)

// Deletion.
const (
	CauseTerminatingGracePeriod     Cause = "terminating-grace-period"
	CauseTerminatingFinalizer       Cause = "terminating-finalizer"
	CauseTerminatingNodeUnreachable Cause = "terminating-node-unreachable"
	CauseTerminatingVolume          Cause = "terminating-volume"
	CauseTerminatingStuckOnNode     Cause = "terminating-stuck-on-node"
)

// Virtual nodes.
const (
	CauseProviderFailed           Cause = "provider-failed"
	CauseProviderRefused          Cause = "provider-refused"
	CauseBackendRefused           Cause = "backend-refused"
	CauseBackendFault             Cause = "backend-fault"
	CauseProviderLostPod          Cause = "provider-lost-pod"
	CauseProviderUnsupportedField Cause = "provider-unsupported-field"
)

// Workloads.
const (
	CauseQuotaExceeded     Cause = "quota-exceeded"
	CausePodCreateRejected Cause = "pod-create-rejected"
	CauseJobFailed         Cause = "job-failed"
	CauseRolloutStalled    Cause = "rollout-stalled"
	CauseWorkloadSuspended Cause = "workload-suspended"
	CausePodsPending       Cause = "pods-pending"
	CauseNoPodsWanted      Cause = "no-pods-wanted"
)
