package khv2

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/backend"
	"github.com/kubectl-trio/kubectl-trio/pkg/khjob/check"
)

const phaseCompleted = "Completed"

// job is the part of a khjob or khcheck that a verdict needs.
type job struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Phase       string            `json:"phase"`
		Timeout     string            `json:"timeout"`
		RunInterval string            `json:"runInterval"`
		ExtraLabels map[string]string `json:"extraLabels"`
		PodSpec     struct {
			NodeName string `json:"nodeName"`
		} `json:"podSpec"`
	} `json:"spec"`
}

func (j *job) timeout() time.Duration {
	return backend.Duration(j.Spec.Timeout, check.DefaultTimeoutV2)
}

// state is a khstate. Only its name ties it to a khjob or khcheck.
type state struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		OK          bool         `json:"OK"`
		Errors      []string     `json:"Errors"`
		Node        string       `json:"Node"`
		UUID        string       `json:"uuid"`
		LastRun     *metav1.Time `json:"LastRun"`
		RunDuration string       `json:"RunDuration"`
	} `json:"spec"`
}

// record is a khjob with its state and pods.
type record struct {
	backend.Run
	job   *job
	state *state
	// writes are the forms that a watch saw the state take under its present run id.
	writes []*state
	// shared says that a khcheck has the job's name, and so writes the same state.
	shared bool
}

func newRecord(job *job) *record {
	return &record{job: job, Run: backend.Run{
		API: backend.V2, Kind: jobKind, Meta: &job.ObjectMeta, PodLabels: job.Spec.ExtraLabels, Node: job.Spec.PodSpec.NodeName,
	}}
}

// Parts puts the khjob last, so that the next sweep finds whatever this one leaves.
func (r *record) Parts() []backend.Object {
	if r.shared {
		return []backend.Object{jobKind.Unchanged(r.job)}
	}
	return append(stateAndPods(r.state, r.Pods), jobKind.Unchanged(r.job))
}

// stateAndPods puts the state first: if it has changed, the run is not what the plan saw.
func stateAndPods(state *state, pods []*corev1.Pod) []backend.Object {
	if state == nil {
		return backend.PodObjects(pods)
	}
	return append([]backend.Object{stateKind.Unchanged(state)}, backend.PodObjects(pods)...)
}

// objects are those of v2 in some part of the cluster.
type objects struct {
	jobs, checks []*job
	states       []*state
	pods         []*corev1.Pod
	missing      diagnosis.Gaps
}

// Collect implements [backend.Backend].
func (b *Backend) Collect(ctx context.Context, scope backend.Scope, need backend.Need) (backend.Inventory, error) {
	in, err := b.list(ctx, scope, need)
	if err != nil {
		return backend.Inventory{}, err
	}
	inventory := backend.Inventory{Records: in.records(), Orphans: in.orphans(), Missing: in.missing}
	var podless []*backend.Run
	for _, r := range inventory.Records {
		if run, ok := r.(*record); ok && run.job.Spec.Phase == phaseCompleted && len(run.Pods) == 0 {
			podless = append(podless, r.Base())
		}
	}
	return inventory, backend.RecallVanished(ctx, b.client, scope.Namespace, podless)
}

// list reads the jobs first. The controller writes a state before it completes its job, so what
// is listed afterwards is never older than the job that it is judged with.
func (b *Backend) list(ctx context.Context, scope backend.Scope, need backend.Need) (in objects, err error) {
	in.jobs, err = client.List(ctx, b.client, jobs, scope.Query())
	if err != nil || need == backend.Partial && !scope.Recurring && len(in.jobs) == 0 {
		return in, err
	}
	var (
		group                         sync.WaitGroup
		statesErr, checksErr, podsErr error
	)
	group.Go(func() { in.states, statesErr = client.List(ctx, b.client, states, scope.Query()) })
	group.Go(func() { in.checks, checksErr = client.List(ctx, b.client, checks, scope.Query()) })
	in.pods, podsErr = client.List(ctx, b.client, client.Pods, podMarks.Query(scope))
	group.Wait()
	if client.IsNotInstalled(checksErr) {
		checksErr = nil
	}
	if checksErr != nil && need == backend.Complete {
		checksErr = fmt.Errorf("cannot tell which khstates and pods belong to a khcheck, so nothing is deleted: %w", checksErr)
	}
	checksErr = need.Tolerate(&in.missing, "khchecks", checksErr)
	podsErr = need.Tolerate(&in.missing, "pods", podsErr)
	return in, cmp.Or(statesErr, checksErr, podsErr)
}

// join gives each khjob, or each khcheck, the state and pods of its name. The others are those of the other kind.
func (in objects) join(owners, others []*job) []*record {
	if len(owners) == 0 {
		return nil
	}
	pods, states, namesakes := podMarks.Group(in.pods), backend.ByName(in.states), backend.ByName(others)
	records := make([]*record, len(owners))
	for i, owner := range owners {
		r, name := newRecord(owner), backend.NameOf(owner)
		r.state, r.shared, r.Pods, r.Missing = states[name], namesakes[name] != nil, pods[name], in.missing
		records[i] = r
	}
	return records
}

func (in objects) records() []backend.Record {
	var records []backend.Record
	for _, r := range in.join(in.jobs, in.checks) {
		records = append(records, r)
	}
	for _, r := range in.join(in.checks, in.jobs) {
		r.Kind, r.Recurring = checkKind, true
		records = append(records, recurring{r})
	}
	return records
}

// orphans groups, by name, the states and checker pods that no khjob or khcheck has.
func (in objects) orphans() []backend.Orphan {
	owners := backend.ByName(slices.Concat(in.jobs, in.checks))
	pods, states := podMarks.Group(in.pods), backend.ByName(in.states)
	var orphans []backend.Orphan
	for name := range sets.KeySet(pods).Union(sets.KeySet(states)) {
		if owners[name] != nil {
			continue
		}
		state := states[name]
		orphan := backend.Orphan{Ref: name, Objects: stateAndPods(state, pods[name]), Pods: pods[name]}
		if state != nil {
			orphan.UID, orphan.Errors, orphan.Node = state.UID, state.Spec.Errors, state.Spec.Node
			orphan.Written = cmp.Or(state.Spec.LastRun, &state.CreationTimestamp).Time
		}
		orphans = append(orphans, orphan)
	}
	return orphans
}
