package khv2

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
)

type tracker struct {
	backend.Memory[*record]
	jobs, checks *client.Store[job]
	states       *client.Store[state]
	writes       map[types.UID][]*state
}

// Track implements [backend.Backend].
func (*Backend) Track(w *client.Watcher, scope backend.Scope) backend.Tracker {
	t := &tracker{writes: map[types.UID][]*state{}}
	t.Pods = backend.WatchPods(w, podMarks, scope)
	t.jobs = client.Track(w, jobs, scope.Query(), client.TrackOptions[job]{OnChange: t.jobChanged})
	t.states = client.Track(w, states, scope.Query(), client.TrackOptions[state]{OnChange: t.stateChanged})
	t.checks = client.Track(w, checks, scope.Query(), client.TrackOptions[job]{Optional: true})
	return t
}

func (t *tracker) jobChanged(change client.Change[job]) {
	if change.Deleted {
		r := newRecord(change.New)
		r.state, r.Gone = t.states.Get(backend.NameOf(change.New)), true
		t.Recall(r)
		t.Deleted = append(t.Deleted, r)
	}
}

func (t *tracker) stateChanged(change client.Change[state]) {
	uid := change.New.UID
	if change.Deleted || change.Old != nil && change.Old.Spec.UUID != change.New.Spec.UUID {
		delete(t.writes, uid)
	}
	if !change.Deleted {
		t.writes[uid] = append(t.writes[uid], change.New)
	}
}

func (t *tracker) Records() []backend.Record {
	in := objects{jobs: t.jobs.Items(), checks: t.checks.Items(), states: t.states.Items(), pods: t.Pods.Items()}
	in.missing = t.Pods.Gaps()
	if err := t.checks.Err(); err != nil && !client.IsNotInstalled(err) {
		in.missing.Note("khchecks", err)
	}
	records := in.records()
	for _, deleted := range t.Deleted {
		r := *deleted
		r.shared, r.Missing = t.checks.Get(backend.NameOf(r.job)) != nil, in.missing
		records = append(records, &r)
	}
	return records
}

func (t *tracker) Recall(known backend.Record) {
	r, ok := known.(*record)
	if !ok {
		return
	}
	t.Pods.Recall(&r.Run)
	if r.state != nil && t.writes[r.state.UID] != nil {
		r.writes = t.writes[r.state.UID]
	}
}
