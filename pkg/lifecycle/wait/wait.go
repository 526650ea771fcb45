// Package wait follows pods and other objects until they reach a goal, or never will.
package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/stability"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// Goal is the state that [Until] waits for.
type Goal string

// The goals. Ready means what the type promises: a Job has completed, a ConfigMap exists.
const (
	Ready     Goal = "ready"
	Succeeded Goal = "succeeded"
	Deleted   Goal = "deleted"
)

// Options say what to wait for.
type Options struct {
	// Targets need not exist yet. Without any, the wait is for the pods and workloads of Query.
	Targets []apitype.Target
	Query   client.Query
	// For is Ready if empty.
	For Goal
	// Min is how many pods of the current revision must reach the goal: of the named pods, of the
	// query, or of each workload. With 0, all must, and there must be at least one.
	Min int
	// Stable says how long a pod must have been up to count as ready.
	Stable stability.Rule
	// KeepWaiting goes on through causes that waiting is not expected to mend.
	KeepWaiting bool
	// NoRestarts fails the wait if a container of one of the pods has restarted.
	NoRestarts bool
	// OnProgress is called after each change, and about once a second.
	OnProgress func(Progress)
}

// Validate reports options that contradict each other.
func (o Options) Validate() error {
	pods := len(o.podTargets())
	switch {
	case !slices.Contains([]Goal{"", Ready, Succeeded, Deleted}, o.For):
		return fmt.Errorf("cannot wait for %q: use ready, succeeded or deleted", o.For)
	case o.Min < 0:
		return errors.New("the minimum number of pods cannot be negative")
	case o.For == Deleted && (o.Min > 0 || o.NoRestarts):
		return errors.New("a wait for deletion takes neither a minimum nor a check for restarts")
	case o.Stable.Explicit && o.Stable.For > 0 && o.For != Ready && o.For != "":
		return errors.New("only a wait for ready can ask that pods stay so")
	case pods > 0 && o.Min > pods:
		return fmt.Errorf("a minimum of %d can never be met by %s", o.Min, text.Count(pods, "named pod"))
	}
	for _, t := range o.Targets {
		kind := t.Type.Kind
		isWorkload := slices.Contains(evidence.WorkloadKinds, kind)
		switch {
		case kind == evidence.PodKind:
		case o.Min > 0 && !isWorkload:
			return fmt.Errorf("a minimum counts the pods of a workload, and %s is none", t.Key())
		case o.For != Succeeded || kind == evidence.JobKind || !evidence.BuiltIn(kind):
		case isWorkload:
			return fmt.Errorf("the pods of %s run for ever, so they cannot succeed: wait for ready", t.Key())
		default:
			return fmt.Errorf("%s has no end, so it cannot succeed: wait for ready", t.Key())
		}
	}
	return nil
}

func (o Options) podTargets() (keys []evidence.Key) {
	for _, t := range o.Targets {
		if t.Type.Kind == evidence.PodKind {
			keys = append(keys, t.Key())
		}
	}
	return keys
}

// Progress says how far a wait has come.
type Progress struct {
	Done, Total int
	// State is a phrase such as "1/3 pods ready (2 image-pulling)".
	State string
}

// Until returns when the goal is reached, or when waiting longer is of no use; then Met is false.
// If ctx ends first, the error wraps ctx.Err() and the result is the last state seen, or nil if
// there was none.
func Until(ctx context.Context, c *client.Client, opts Options) (*Result, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	w := newWaiter(opts)
	streams := newStreams(ctx, c, w.state)
	defer streams.watcher.Stop()
	var result *Result
	err := streams.watcher.Until(ctx, func() (bool, error) {
		if streams.open(ctx, w.needs()) {
			return false, nil // judge once the new streams have been listed
		}
		if err := streams.noteCoverage(); err != nil {
			return false, err
		}
		judged := w.judge(c.Now())
		if streams.open(ctx, w.wanted()) {
			return false, nil
		}
		result = judged
		if opts.OnProgress != nil {
			opts.OnProgress(result.progress)
		}
		return result.Met || result.hopeless, nil
	})
	if err == nil && opts.For == Deleted {
		err = result.checkNamespaces(ctx, c)
	}
	return result, err
}
