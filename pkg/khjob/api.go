package khjob

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// API is a generation of Kuberhealthy.
type API string

// The generations.
const (
	V2 API = "v2"
	V3 API = "v3"
)

const (
	// CheckLabel names the check that a run belongs to. On v2 it is in spec.extraLabels, because
	// the controller erases a khjob's own labels.
	CheckLabel = "kubectl-trio.io/check"
	// RunLabel marks the runs that Start made. It holds the run's own name, so that a copy of the
	// object under another name does not count as one.
	RunLabel = "kubectl-trio.io/run"
)

// What Kuberhealthy writes on checker pods.
const (
	v2NameLabel = "kuberhealthy-check-name"
	v2RunLabel  = "kuberhealthy-run-id"
	v2AppLabel  = "kuberhealthy-check"
	v3NameLabel = "healthcheck"
	v3RunLabel  = "kh-run-uuid"
	deadlineEnv = "KH_CHECK_RUN_DEADLINE"
)

const (
	jobKind         = "KuberhealthyJob"
	checkKind       = "KuberhealthyCheck"
	stateKind       = "KuberhealthyState"
	healthCheckKind = "HealthCheck"
	podKind         = "Pod"

	phaseCompleted = "Completed"
	installHint    = "install Kuberhealthy, or choose another cluster with --context"
)

var (
	v2Version = schema.GroupVersion{Group: "comcast.github.io", Version: "v1"}
	v3Version = schema.GroupVersion{Group: "kuberhealthy.github.io", Version: "v2"}

	jobs         = client.Kind[job]{Resource: v2Version.WithResource("khjobs"), Install: installHint}
	states       = client.Kind[state]{Resource: v2Version.WithResource("khstates"), Install: installHint}
	checks       = client.Kind[metav1.PartialObjectMetadata]{Resource: v2Version.WithResource("khchecks"), Install: installHint}
	healthChecks = client.Kind[healthCheck]{Resource: v3Version.WithResource("healthchecks"), Install: installHint}
)

// job is the part of a KuberhealthyJob that a verdict needs.
type job struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Phase       string            `json:"phase"`
		Timeout     string            `json:"timeout"`
		ExtraLabels map[string]string `json:"extraLabels"`
	} `json:"spec"`
}

// state is a KuberhealthyState. Only its name ties it to a khjob or khcheck.
type state struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		OK      bool         `json:"OK"`
		Errors  []string     `json:"Errors"`
		Node    string       `json:"Node"`
		UUID    string       `json:"uuid"`
		LastRun *metav1.Time `json:"LastRun"`
	} `json:"spec"`
}

type healthCheck struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Timeout       string            `json:"timeout"`
		SingleRunOnly bool              `json:"singleRunOnly"`
		ExtraLabels   map[string]string `json:"extraLabels"`
	} `json:"spec"`
	Status healthStatus `json:"status"`
}

type healthStatus struct {
	CurrentUUID     string   `json:"currentUUID"`
	OK              bool     `json:"ok"`
	Errors          []string `json:"errors"`
	SuccessCount    int64    `json:"successCount"`
	FailureCount    int64    `json:"failureCount"`
	LastRunUnix     int64    `json:"lastRunUnix"`
	LastOKUnix      int64    `json:"lastOKUnix"`
	LastFailureUnix int64    `json:"lastFailureUnix"`
}

func (s healthStatus) results() int64 { return s.SuccessCount + s.FailureCount }

// defaultTimeout is what the controller takes a missing timeout for.
func (a API) defaultTimeout() time.Duration {
	if a == V2 {
		return 5 * time.Minute
	}
	return 30 * time.Second
}

// lastWrite is when the object last changed, by the API server's clock.
func lastWrite(object metav1.Object) time.Time {
	last := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil {
			last = podfacts.Latest(last, entry.Time.Time)
		}
	}
	return last
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
