package khjob

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// tracker keeps one generation's objects current, and remembers what only a watch can see:
// a HealthCheck's first result, and the last form of whatever is deleted.
type tracker struct {
	api          API
	jobs         *client.Store[job]
	states       *client.Store[state]
	checks       *client.Store[metav1.PartialObjectMetadata]
	healthChecks *client.Store[healthCheck]
	pods         *client.Store[corev1.Pod]

	first   map[types.UID]*healthStatus
	deleted []record
	// leaving holds pods as they were before their deletion began, which blurs why they failed.
	leaving map[types.UID]*corev1.Pod
}

// track follows all runs in the namespace, or the one with that name.
func track(w *client.Watcher, api API, namespace, name string) *tracker {
	t := &tracker{api: api, first: map[types.UID]*healthStatus{}, leaving: map[types.UID]*corev1.Pod{}}
	query := client.Query{Namespace: namespace, Name: name}
	t.pods = client.Track(w, client.Pods, api.podQuery(namespace, name), client.TrackOptions[corev1.Pod]{Optional: true, OnChange: t.podChanged})
	if api == V3 {
		t.healthChecks = client.Track(w, healthChecks, query, client.TrackOptions[healthCheck]{OnChange: t.healthCheckChanged})
		return t
	}
	t.jobs = client.Track(w, jobs, query, client.TrackOptions[job]{OnChange: t.jobChanged})
	t.states = client.Track(w, states, query, client.TrackOptions[state]{})
	t.checks = client.Track(w, checks, query, client.TrackOptions[metav1.PartialObjectMetadata]{Optional: true})
	return t
}

func (t *tracker) jobChanged(change client.Change[job]) {
	if change.Deleted {
		t.deleted = append(t.deleted, record{job: change.New, state: t.states.Get(client.Ref{Namespace: change.New.Namespace, Name: change.New.Name}), gone: true})
	}
}

func (t *tracker) healthCheckChanged(change client.Change[healthCheck]) {
	check := change.New
	if t.first[check.UID] == nil && check.Status.results() > 0 {
		t.first[check.UID] = &check.Status
	}
	if change.Deleted {
		t.deleted = append(t.deleted, record{healthCheck: check, first: t.first[check.UID], gone: true})
		delete(t.first, check.UID)
	}
}

func (t *tracker) podChanged(change client.Change[corev1.Pod]) {
	going := change.Deleted || change.New.DeletionTimestamp != nil
	if going && change.Old != nil && t.leaving[change.Old.UID] == nil {
		t.leaving[change.Old.UID] = change.Old
	}
}

// records are the current runs, followed by those deleted since forgetDeleted.
func (t *tracker) records() []record {
	in := inventory{api: t.api, pods: t.pods.Items()}
	in.noteMissing("pods", t.pods.Err())
	if t.api == V2 {
		in.jobs, in.states, in.checks = t.jobs.Items(), t.states.Items(), t.checks.Items()
		in.noteMissing("khchecks", t.checks.Err())
		in.checksUnread = t.checks.Err() != nil && !client.IsNotInstalled(t.checks.Err())
	} else {
		in.healthChecks = t.healthChecks.Items()
	}
	records := in.records()
	for i, r := range records {
		records[i].first = t.first[r.object().UID]
	}
	for _, r := range t.deleted {
		r.shared, r.checksUnread = namesOf(in.checks).Has(nameOf(r.object())), in.checksUnread
		records = append(records, r)
	}
	return records
}

func (t *tracker) forgetDeleted() {
	t.deleted = nil
	clear(t.leaving)
}

func (t *tracker) byUID() map[types.UID]record {
	current := map[types.UID]record{}
	for _, r := range t.records() {
		current[r.object().UID] = r
	}
	return current
}

// latest is the newest form of a run among the current ones. A namesake does not count.
func (t *tracker) latest(known record, current map[types.UID]record) record {
	r, found := current[known.object().UID]
	if !found {
		r = known
		r.gone = true
	}
	return t.withLeavingPods(r)
}

// withLeavingPods puts back the run's pods that have been evicted or deleted.
func (t *tracker) withLeavingPods(r record) record {
	leaving := inventory{api: t.api, pods: slices.Collect(maps.Values(t.leaving))}.checkerPods()[nameOf(r.object())]
	r.pods = slices.DeleteFunc(slices.Clone(r.pods), func(pod *corev1.Pod) bool { return t.leaving[pod.UID] != nil })
	r.pods = slices.SortedFunc(slices.Values(append(r.pods, leaving...)), byAge)
	return r
}
