package wait

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// part is one of the things that a wait is for: the pods that were named, all of a query, or another object.
type part interface {
	// needs returns the streams that the part is judged by, as far as they are known yet.
	needs() []need
	judge() outcome
}

// outcome is how far a part has come.
type outcome struct {
	// key is set for the part of an object.
	key evidence.Key
	Progress
	met bool
	// failure says why waiting longer is of no use, and restart which pod has restarted.
	failure, restart string
	// pods are those that were waited for, and blocking those of them that did not reach the goal.
	pods, blocking []*corev1.Pod
	// workloads are those that a query waits for beyond their pods.
	workloads []evidence.Object
	absent    []evidence.Key
	// idle marks a workload that was scaled to nothing.
	idle bool
}

// waiter judges the parts of a wait together.
type waiter struct {
	*state
	parts []part
}

func newWaiter(opts Options) *waiter {
	w := &waiter{state: newState(opts)}
	if len(opts.Targets) == 0 {
		w.parts = append(w.parts, selection{w.state})
	}
	if keys := opts.podTargets(); len(keys) > 0 {
		w.parts = append(w.parts, namedPods{w.state, keys})
	}
	for _, t := range opts.Targets {
		switch key := t.Key(); {
		case slices.Contains(evidence.WorkloadKinds, key.Kind):
			w.parts = append(w.parts, &namedWorkload{state: w.state, key: key})
		case key.Kind != evidence.PodKind:
			w.parts = append(w.parts, namedObject{w.state, key})
		}
	}
	return w
}

func (w *waiter) needs() (needs []need) {
	for _, p := range w.parts {
		needs = append(needs, p.needs()...)
	}
	return needs
}

// wanted turns what the rules looked for into streams. A whole namespace has one for each kind,
// so that their number does not grow with the pods.
func (w *waiter) wanted() (needs []need) {
	for query := range w.wants.Lists {
		if query.Kind != evidence.NodeKind {
			needs = append(needs, optional(query.Kind, client.Query{Namespace: query.Namespace}))
		}
	}
	for key := range w.wants.Objects {
		query := client.Query{Namespace: key.Namespace}
		if !workload.MayOwnPods(key.Kind) && key.Kind != evidence.PodKind {
			query.Name = key.Name
		}
		// A node that is lost shows in its pods' status.
		if key.Kind != evidence.NodeKind && !w.snapshot.Absent(key) {
			needs = append(needs, optional(key.Kind, query))
		}
	}
	for key := range w.wants.Events {
		needs = append(needs, eventsOf(key.Kind, cmp.Or(key.Namespace, corev1.NamespaceDefault), ""))
	}
	return needs
}

func (w *waiter) judge(now time.Time) *Result {
	w.judged, w.wants = true, &evidence.Wants{}
	w.now, w.snapshot.Time = now, now
	if w.justDeparted {
		w.justDeparted, w.lastDeparture = false, now
	}
	result := &Result{Evidence: w.snapshot, state: w.state}
	var outcomes []outcome
	for _, p := range w.parts {
		outcomes = append(outcomes, p.judge())
	}
	// A workload that is scaled to nothing has what it asked for, but alone it proves nothing.
	allIdle := !slices.ContainsFunc(outcomes, func(o outcome) bool { return !o.idle })
	var failure, restart string
	var open []string
	for _, o := range outcomes {
		o.met = o.met || o.idle && !allIdle
		result.add(o)
		restart = cmp.Or(restart, o.restart)
		if !o.met {
			failure = cmp.Or(failure, o.failure)
			open = append(open, o.labelled())
		}
	}
	result.Met, result.progress = len(open) == 0 && !w.outage, outcomes[0].Progress
	if total := len(outcomes); total > 1 {
		state := fmt.Sprintf("%d/%d %s", total-len(open), total, w.For)
		result.progress = Progress{Done: total - len(open), Total: total, State: text.Labelled(state, text.Few(open))}
	}
	result.Reason = result.progress.State
	switch {
	case restart != "" && (result.Met || !w.KeepWaiting):
		result.Met, result.hopeless, result.Reason = false, true, restart
	case failure != "" && !w.KeepWaiting:
		result.hopeless, result.Reason = true, failure
	}
	return result
}

// labelled is the state with the name of the object, unless it starts with that.
func (o outcome) labelled() string {
	if o.key.Name == "" || strings.HasPrefix(o.State, o.key.String()) {
		return o.State
	}
	return o.key.String() + " " + o.State
}
