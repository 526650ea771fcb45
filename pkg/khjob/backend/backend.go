// Package backend is the interface between kubectl khjob and a way of running checks, with the
// rules that all of them share. Beneath it are Kuberhealthy v2, Kuberhealthy v3, and plain Jobs.
package backend

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// API names a backend.
type API string

// The backends.
const (
	V2   API = "v2"
	V3   API = "v3"
	None API = "none"
)

// InstallHint says what to do about a missing CRD.
const InstallHint = "install Kuberhealthy, or choose another cluster with --context"

// Backend runs checks in one way, and reads what became of them. It is safe for concurrent use.
type Backend interface {
	Traits() Traits
	// Object is the object that runs a check once. The check comes from [check.Check.Once].
	Object(run *check.Check, terms Terms) (*unstructured.Unstructured, error)
	// Start creates that object.
	Start(ctx context.Context, run *check.Check, terms Terms) (Record, error)
	// Collect lists what is in scope, with the same few requests however much that is.
	Collect(ctx context.Context, scope Scope, need Need) (Inventory, error)
	// Track follows what is in scope, with a fixed number of watches.
	Track(watcher *client.Watcher, scope Scope) Tracker
	// Remove deletes a run with all that belongs to it, whether or not it is over.
	Remove(ctx context.Context, record Record) error
}

// Traits are the fixed facts about a backend.
type Traits struct {
	API API
	// Runs is the kind of a run, and Checks that of an installed check, if there is one.
	Runs, Checks Kind
	// Beside is a kind whose object of a run's name belongs to that run.
	Beside Kind
	// Parallel is how many runs it keeps up with at once.
	Parallel int
	// Repeats says that a run is run again until it is removed.
	Repeats bool
	// SlowedByRuns says that each finished run that is kept slows all later ones.
	SlowedByRuns bool
	// OwnContainer is a container of the checker pod that is no part of the check.
	OwnContainer string
}

// Terms say how a run is to be started.
type Terms struct {
	DryRun client.DryRun
	// Attended says that the caller follows the run to its end.
	Attended bool
	// StartTimeout is how long the run may wait for a controller.
	StartTimeout time.Duration
	// ByExitCode takes the checker's exit for its report.
	ByExitCode bool
	// ReceiverImage is a busybox image, for a backend that takes the report inside the pod.
	ReceiverImage string
	// Warn is told what the user should know about the start. It may be told the same twice.
	Warn func(message string)
}

// Scope selects runs. An empty Namespace or Name stands for all.
type Scope struct {
	Namespace, Name string
	// Recurring says that installed checks are wanted, even where there is no run.
	Recurring bool
}

// Query selects the objects that have the names of the runs.
func (s Scope) Query() client.Query { return client.Query{Namespace: s.Namespace, Name: s.Name} }

// Need says whether an inventory may lack what is forbidden.
type Need int

// The needs.
const (
	Partial Need = iota
	Complete
)

// Tolerate turns a missing permission into a gap, if the need allows it.
func (n Need) Tolerate(gaps *diagnosis.Gaps, what string, err error) error {
	if n == Complete {
		return err
	}
	return gaps.Tolerate(what, err)
}

// Inventory is what one backend has in some part of the cluster.
type Inventory struct {
	Records []Record
	Orphans []Orphan
	Missing diagnosis.Gaps
}

// Tracker keeps records current, and remembers what only a watch can see. Use it on the goroutine
// that calls the watcher's Until.
type Tracker interface {
	// Records are the current runs and checks, followed by the runs deleted since ForgetDeleted.
	Records() []Record
	// Recall adds to a record what the watch has seen of it.
	Recall(Record)
	ForgetDeleted()
}

// Explainer is a backend that knows more of a failure than its run's objects say.
type Explainer interface {
	// Explain returns further evidence. It adds to gaps what it could not read.
	Explain(ctx context.Context, record Record, outcome Outcome, gaps *diagnosis.Gaps) []diagnosis.Evidence
}

// Renewer is a backend whose runs need attention while they last.
type Renewer interface {
	// Renew may be called at any time. It sends a request only when one is due.
	Renew(ctx context.Context, record Record) error
}

// NameSharer is a backend whose objects are tied together by name alone, so that no precondition
// on one of them can notice that the name has a new owner.
type NameSharer interface {
	// Owners reads who has each name now.
	Owners(ctx context.Context, namespace string) (OwnerCheck, error)
}

// OwnerCheck fails with [client.ErrChanged] unless the name is still owned as it was by the record,
// which is nil for an orphan.
type OwnerCheck func(name client.Ref, record Record) error

// ErrNotManaged says that a HealthCheck or Job was left alone because this library did not make it.
var ErrNotManaged = errors.New("kubectl khjob did not create it and does not delete it")

// ErrTerminating says that a deleted run still waits for its controller.
var ErrTerminating = errors.New("it stays terminating until a Kuberhealthy controller releases it")
