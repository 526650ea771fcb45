package khv3

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

// healthCheck is the part of a HealthCheck that a verdict needs.
type healthCheck struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Timeout       string            `json:"timeout"`
		RunInterval   string            `json:"runInterval"`
		SingleRunOnly bool              `json:"singleRunOnly"`
		ExtraLabels   map[string]string `json:"extraLabels"`
		PodSpec       struct {
			Spec struct {
				NodeName string `json:"nodeName"`
			} `json:"spec"`
		} `json:"podSpec"`
	} `json:"spec"`
	Status status `json:"status"`
}

func (h *healthCheck) timeout() time.Duration {
	return cmp.Or(backend.Duration(h.Spec.Timeout, 0), check.DefaultTimeoutV3)
}

func (h *healthCheck) interval() time.Duration {
	return cmp.Or(backend.Duration(h.Spec.RunInterval, 0), check.DefaultInterval)
}

type status struct {
	CurrentUUID     string   `json:"currentUUID"`
	OK              bool     `json:"ok"`
	Errors          []string `json:"errors"`
	SuccessCount    int64    `json:"successCount"`
	FailureCount    int64    `json:"failureCount"`
	LastRunUnix     int64    `json:"lastRunUnix"`
	LastOKUnix      int64    `json:"lastOKUnix"`
	LastFailureUnix int64    `json:"lastFailureUnix"`
}

func (s status) results() int64 { return s.SuccessCount + s.FailureCount }

// lastResult is zero if there is no stamp.
func (s status) lastResult() time.Time {
	if stamp := max(s.LastOKUnix, s.LastFailureUnix); stamp > 0 {
		return time.Unix(stamp, 0)
	}
	return time.Time{}
}

// record is a HealthCheck with its pods.
type record struct {
	backend.Run
	check *healthCheck
	seen  history
}

// history is what only a watch can see of a HealthCheck.
type history struct {
	// first is the status that carried the first result.
	first *status
	// attempts are the run ids that it had before then.
	attempts []string
}

func newRecord(h *healthCheck) *record {
	r := &record{check: h, Run: backend.Run{
		API: backend.V3, Kind: kind, Meta: &h.ObjectMeta, PodLabels: h.Spec.ExtraLabels, Node: h.Spec.PodSpec.Spec.NodeName,
	}}
	r.Recurring = !h.Spec.SingleRunOnly && !r.Managed()
	return r
}

// Collect implements [backend.Backend].
func (b *Backend) Collect(ctx context.Context, scope backend.Scope, need backend.Need) (backend.Inventory, error) {
	listed, err := client.List(ctx, b.client, healthChecks, scope.Query())
	if err != nil || need == backend.Partial && !scope.Recurring && len(listed) == 0 {
		return backend.Inventory{}, err
	}
	var missing diagnosis.Gaps
	pods, err := client.List(ctx, b.client, client.Pods, podMarks.Query(scope))
	if err := need.Tolerate(&missing, "pods", err); err != nil {
		return backend.Inventory{}, err
	}
	in := inventory(listed, pods, missing)
	var podless []*backend.Run
	for i, r := range in.Records {
		if run := r.Base(); !run.Recurring && len(run.Pods) == 0 && listed[i].Status.SuccessCount > 0 {
			podless = append(podless, run)
		}
	}
	return in, backend.RecallVanished(ctx, b.client, scope.Namespace, podless)
}

func inventory(checks []*healthCheck, pods []*corev1.Pod, missing diagnosis.Gaps) backend.Inventory {
	in, groups := backend.Inventory{Missing: missing}, podMarks.Group(pods)
	for _, h := range checks {
		r, name := newRecord(h), backend.NameOf(h)
		r.Pods, r.Missing = backend.ControlledBy(groups[name], h), missing
		in.Records = append(in.Records, r)
		delete(groups, name)
	}
	for name, group := range groups {
		in.Orphans = append(in.Orphans, backend.Orphan{Ref: name, Objects: backend.PodObjects(group), Pods: group})
	}
	return in
}

type tracker struct {
	backend.Memory[*record]
	checks *client.Store[healthCheck]
	seen   map[types.UID]history
}

// Track implements [backend.Backend].
func (*Backend) Track(w *client.Watcher, scope backend.Scope) backend.Tracker {
	t := &tracker{seen: map[types.UID]history{}}
	t.Pods = backend.WatchPods(w, podMarks, scope)
	t.checks = client.Track(w, healthChecks, scope.Query(), client.TrackOptions[healthCheck]{OnChange: t.changed})
	return t
}

func (t *tracker) changed(change client.Change[healthCheck]) {
	h := change.New
	t.seen[h.UID] = t.seen[h.UID].after(h)
	if change.Deleted {
		r := newRecord(h)
		r.seen, r.Gone = t.seen[h.UID], true
		t.Deleted = append(t.Deleted, r)
		delete(t.seen, h.UID)
	}
}

func (seen history) after(h *healthCheck) history {
	switch id := h.Status.CurrentUUID; {
	case seen.first != nil:
	case h.Status.results() > 0:
		seen.first = &h.Status
	case id != "" && !slices.Contains(seen.attempts, id):
		seen.attempts = append(slices.Clip(seen.attempts), id)
	}
	return seen
}

func (t *tracker) Records() []backend.Record {
	records := inventory(t.checks.Items(), t.Pods.Items(), t.Pods.Gaps()).Records
	for _, deleted := range t.Deleted {
		records = append(records, new(*deleted))
	}
	return records
}

func (t *tracker) Recall(known backend.Record) {
	r, ok := known.(*record)
	if !ok || r.Recurring {
		return
	}
	t.Pods.Recall(&r.Run)
	r.Pods = backend.ControlledBy(r.Pods, r.check)
	if seen, found := t.seen[r.Meta.UID]; found {
		r.seen = seen
	}
}
