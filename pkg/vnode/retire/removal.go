package retire

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// evictionInterval is the time between tries of an eviction that a budget blocks.
const evictionInterval = time.Second

// AffectedPod is a pod that a drain, a prune or a delete removes.
type AffectedPod struct {
	client.Ref `json:",inline"`
	// State is Planned, Blocked, Terminating or Gone.
	State PodState `json:"state"`
	// Reason says what holds a pod that has not gone.
	Reason string `json:"reason,omitempty"`
}

// PodState is how far the removal of a pod has come.
type PodState string

// The states of an AffectedPod.
const (
	PodPlanned     PodState = "Planned"
	PodBlocked     PodState = "Blocked"
	PodTerminating PodState = "Terminating"
	PodGone        PodState = "Gone"
)

// ErrStranded says that pods cannot finish terminating, since nothing serves their node.
var ErrStranded = errors.New("nothing serves the node, so its pods cannot finish terminating")

func planned(pods []*corev1.Pod) []AffectedPod {
	affected := make([]AffectedPod, len(pods))
	for i, pod := range pods {
		affected[i] = AffectedPod{Ref: client.RefOf(pod), State: PodPlanned}
	}
	return affected
}

// removal evicts pods and follows them until they have gone, keeping their states current.
type removal struct {
	client   *client.Client
	nodes    []observed.Node
	pods     []*AffectedPod
	progress func(AffectedPod)

	// These say how to evict.
	dryRun      client.DryRun
	gracePeriod *int64
	noWait      bool
}

func (r removal) set(pod *AffectedPod, state PodState, reason string) {
	if pod.State == state && pod.Reason == reason {
		return
	}
	pod.State, pod.Reason = state, reason
	if r.progress != nil {
		r.progress(*pod)
	}
}

// refresh reads the pods' states from the store, and counts them.
func (r removal) refresh(store *client.Store[corev1.Pod]) map[PodState]int {
	count := map[PodState]int{}
	for _, pod := range r.pods {
		switch live := store.Get(pod.Ref); {
		case live == nil:
			r.set(pod, PodGone, "")
		case live.DeletionTimestamp != nil && len(live.Finalizers) > 0 && live.DeletionTimestamp.Time.Before(r.client.Now()):
			r.set(pod, PodTerminating, "held by finalizer "+strings.Join(live.Finalizers, ", "))
		case live.DeletionTimestamp != nil:
			r.set(pod, PodTerminating, "")
		}
		count[pod.State]++
	}
	return count
}

// wait returns once the pods have gone, and then the nodes.
func (r removal) wait(ctx context.Context) error {
	if err := r.waitForPods(ctx); err != nil {
		return err
	}
	w := client.NewWatcher(ctx, r.client)
	defer w.Stop()
	live := client.Track(w, client.As[metav1.PartialObjectMetadata](client.Nodes), observed.Query(r.nodes),
		client.TrackOptions[metav1.PartialObjectMetadata]{})
	var held *metav1.PartialObjectMetadata
	err := w.Until(ctx, func() (bool, error) {
		for _, n := range r.nodes {
			if held = live.Get(client.RefOf(n)); held != nil {
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil && held != nil {
		return fmt.Errorf("node %q is held by the finalizers %v: %w", held.Name, held.Finalizers, err)
	}
	return err
}

func (r removal) waitForPods(ctx context.Context) error {
	if len(r.pods) == 0 {
		return nil
	}
	w := client.NewWatcher(ctx, r.client)
	defer w.Stop()
	pods := client.Track(w, client.Pods, observed.PodQuery(r.nodes), client.TrackOptions[corev1.Pod]{})
	return w.Until(ctx, func() (bool, error) { return r.refresh(pods)[PodGone] == len(r.pods), nil })
}

// evictOnce tries to evict each pod that is not on its way out.
func (r removal) evictOnce(ctx context.Context) error {
	var due []*AffectedPod
	for _, pod := range r.pods {
		if pod.State == PodPlanned || pod.State == PodBlocked {
			due = append(due, pod)
		}
	}
	blockers := make([]string, len(due))
	failures := client.Bulk(ctx, indexes(due), client.BulkOptions[int]{}, func(i int) (err error) {
		blockers[i], err = r.evictPod(ctx, due[i].Ref)
		return err
	})
	// Budgets are read only when a refusal is new. Without them it only says less.
	budgets := sync.OnceValue(func() []budget {
		budgets, _ := readBudgets(ctx, r.client, due)
		return budgets
	})
	for i, pod := range due {
		switch {
		case failures[i] != nil:
		case blockers[i] == "" && r.dryRun == client.DryRunNone:
			r.set(pod, PodTerminating, "")
		case !strings.HasPrefix(pod.Reason, blockers[i]):
			r.set(pod, PodBlocked, blockers[i]+unreadyBeside(pod.Ref, budgets()))
		}
	}
	return firstOf(failures)
}

// evict repeats evictions until all are accepted, and then, unless noWait, waits for the pods to go.
func (r removal) evict(ctx context.Context) error {
	if len(r.pods) == 0 {
		return nil
	}
	w := client.NewWatcher(ctx, r.client)
	defer w.Stop()
	pods := client.Track(w, client.Pods, observed.PodQuery(r.nodes), client.TrackOptions[corev1.Pod]{})
	live := liveNodes{
		nodes: client.Track(w, client.Nodes, observed.Query(r.nodes), client.TrackOptions[corev1.Node]{Optional: true}),
		leases: client.Track(w, client.Leases, observed.LeaseQuery(r.nodes),
			client.TrackOptions[coordinationv1.Lease]{Optional: true}),
	}

	var tried time.Time
	return w.Until(ctx, func() (bool, error) {
		count := r.refresh(pods)
		if count[PodPlanned]+count[PodBlocked] > 0 && time.Since(tried) >= evictionInterval {
			tried = time.Now()
			if err := r.evictOnce(ctx); err != nil {
				return false, err
			}
			count = r.refresh(pods)
		}
		switch {
		case count[PodPlanned]+count[PodBlocked] > 0:
			return false, nil
		case r.noWait || count[PodTerminating] == 0:
			return true, nil
		case live.nodes.Err() == nil && live.leases.Err() == nil && r.allStranded(pods, live):
			return false, ErrStranded
		default:
			return false, nil
		}
	})
}

// allStranded reports whether every pod that is left waits for a node whose heartbeat has stopped.
func (r removal) allStranded(pods *client.Store[corev1.Pod], nodes liveNodes) bool {
	for _, pod := range r.pods {
		live := pods.Get(pod.Ref)
		if live == nil {
			continue
		}
		// Without a grace period left to run, the API server needs no word from the node.
		if grace := live.DeletionGracePeriodSeconds; grace == nil || *grace == 0 {
			return false
		}
		n := nodes.get(client.Ref{Name: live.Spec.NodeName})
		if n.Node == nil || !n.Stale(r.client.Now()) {
			return false
		}
	}
	return true
}

// liveNodes are watches on nodes and on their leases.
type liveNodes struct {
	nodes  *client.Store[corev1.Node]
	leases *client.Store[coordinationv1.Lease]
}

// get has a nil Node if the node has gone.
func (l liveNodes) get(ref client.Ref) observed.Node {
	lease := client.Ref{Namespace: corev1.NamespaceNodeLease, Name: ref.Name}
	return observed.Node{Node: l.nodes.Get(ref), Lease: l.leases.Get(lease)}
}
