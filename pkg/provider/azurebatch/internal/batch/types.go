package batch

import "time"

// NameValue is an environment variable or a detail of an error.
type NameValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Pool is a set of virtual machines of one size.
type Pool struct {
	ID                      string `json:"id"`
	State                   string `json:"state"`
	VMSize                  string `json:"vmSize"`
	TaskSlotsPerNode        int    `json:"taskSlotsPerNode"`
	CurrentDedicatedNodes   int    `json:"currentDedicatedNodes"`
	CurrentLowPriorityNodes int    `json:"currentLowPriorityNodes"`
	TargetDedicatedNodes    int    `json:"targetDedicatedNodes"`
	TargetLowPriorityNodes  int    `json:"targetLowPriorityNodes"`
	EnableAutoScale         bool   `json:"enableAutoScale"`

	ResizeErrors                []Failure `json:"resizeErrors"`
	VirtualMachineConfiguration struct {
		NodeAgentSKUID         string    `json:"nodeAgentSKUId"`
		ContainerConfiguration *struct{} `json:"containerConfiguration"`
	} `json:"virtualMachineConfiguration"`
}

// Node is one of a pool's machines.
type Node struct {
	State string `json:"state"`
}

// Job holds tasks and names the pool that runs them.
type Job struct {
	ID          string   `json:"id"`
	DisplayName string   `json:"displayName,omitempty"`
	State       string   `json:"state,omitempty"`
	PoolInfo    PoolInfo `json:"poolInfo"`
}

// PoolInfo names a job's pool.
type PoolInfo struct {
	PoolID string `json:"poolId"`
}

// TaskSpec is what a caller says about a task.
type TaskSpec struct {
	ID          string `json:"id"`
	DisplayName string `json:"displayName,omitempty"`
	// CommandLine is required even when empty, which runs the image's own command.
	CommandLine         string             `json:"commandLine"`
	ContainerSettings   *ContainerSettings `json:"containerSettings,omitempty"`
	EnvironmentSettings []NameValue        `json:"environmentSettings,omitempty"`
	RequiredSlots       int                `json:"requiredSlots,omitempty"`
	UserIdentity        *UserIdentity      `json:"userIdentity,omitempty"`
}

// ContainerSettings make a task run in a container.
type ContainerSettings struct {
	ImageName           string    `json:"imageName"`
	ContainerRunOptions string    `json:"containerRunOptions,omitempty"`
	WorkingDirectory    string    `json:"workingDirectory,omitempty"`
	Registry            *Registry `json:"registry,omitempty"`
	// Mounts must not be nil: without the list, the service mounts the machine's whole Batch directory, writable.
	Mounts []Mount `json:"containerHostBatchBindMounts"`
}

// Mount is one of the Batch directories of a task's machine.
type Mount struct {
	Source   string `json:"source"`
	ReadOnly bool   `json:"isReadOnly"`
}

// MountSources are the values of Mount.Source.
var MountSources = []string{"Shared", "Startup", "VfsMounts", "Task", "JobPrep", "Applications"}

// Registry is the login for a private image.
type Registry struct {
	Server   string `json:"registryServer"`
	Username string `json:"username"`
	Password string `json:"password"`
}

// UserIdentity is the user that a task runs as.
type UserIdentity struct {
	AutoUser AutoUser `json:"autoUser"`
}

// AutoUser is a user that the service makes.
type AutoUser struct {
	Scope          string `json:"scope"`
	ElevationLevel string `json:"elevationLevel"`
}

// TaskState is where a task is in its life.
type TaskState string

// A running task may still be downloading its image.
const (
	TaskActive    TaskState = "active"
	TaskPreparing TaskState = "preparing"
	TaskRunning   TaskState = "running"
	TaskCompleted TaskState = "completed"
)

// Task is a task as the service reports it.
type Task struct {
	TaskSpec
	State               TaskState     `json:"state"`
	StateTransitionTime time.Time     `json:"stateTransitionTime"`
	ExecutionInfo       ExecutionInfo `json:"executionInfo"`
}

// ExecutionInfo describes a task's latest run.
type ExecutionInfo struct {
	StartTime     time.Time `json:"startTime"`
	EndTime       time.Time `json:"endTime"`
	ExitCode      *int32    `json:"exitCode"`
	Result        string    `json:"result"`
	FailureInfo   *Failure  `json:"failureInfo"`
	RetryCount    int32     `json:"retryCount"`
	RequeueCount  int32     `json:"requeueCount"`
	ContainerInfo struct {
		Error string `json:"error"`
	} `json:"containerInfo"`
}

// Failure says why a task failed or a pool could not grow. The former fills Details, the latter Values.
type Failure struct {
	Code    string      `json:"code"`
	Message string      `json:"message"`
	Details []NameValue `json:"details"`
	Values  []NameValue `json:"values"`
}

func (f Failure) String() string {
	return f.Code + ": " + withDetails(withDetails(f.Message, f.Details), f.Values)
}
