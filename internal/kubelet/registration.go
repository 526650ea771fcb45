package kubelet

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/wakeup"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// statusRefresh is how often an unchanged status is written; the lease is the heartbeat.
const statusRefresh = 5 * time.Minute

// registration keeps the Node object as it should be.
type registration struct {
	changed wakeup.Signal
	// absent says that there was no Node at the start, and none has been sent since.
	absent bool

	mu sync.Mutex
	// stored is the Node as last seen. outdated says that it has to be read
	// again, and outlasts the reply to a write that was under way.
	stored   *corev1.Node
	outdated bool
	// uid is that of the Node that this process has registered, and created says that it made it.
	uid     types.UID
	created bool
}

func (r *registration) currentUID() types.UID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.uid
}

// get returns nil if the Node has to be read.
func (r *registration) get() *corev1.Node {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outdated {
		r.stored, r.outdated = nil, false
	}
	return r.stored
}

func (r *registration) latest() *corev1.Node {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stored
}

func (r *registration) markOutdated() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outdated = true
}

// see keeps the newer version, since the watch can lag behind a write.
func (r *registration) see(node *corev1.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stored != nil {
		order, err := resourceversion.CompareResourceVersion(node.ResourceVersion, r.stored.ResourceVersion)
		if err == nil && order < 0 {
			return
		}
	}
	r.stored = node
}

func (n *node) noticeNode(change client.Change[corev1.Node]) {
	if change.Deleted {
		n.registration.markOutdated()
	} else {
		n.registration.see(change.New)
	}
	n.registration.changed.Raise()
}

// readNode returns nil if there is none.
func (n *node) readNode(ctx context.Context) (*corev1.Node, error) {
	node, err := n.client.Kube.CoreV1().Nodes().Get(ctx, n.name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return node, nil
}

func (n *node) checkOurs(node *corev1.Node) error {
	if node == nil || node.UID == n.registration.currentUID() {
		return nil
	}
	switch other := node.Labels[contract.ProviderLabel]; other {
	case n.server.opts.Provider.Name:
		return nil
	case "":
		return &takenError{fmt.Sprintf("node %q exists and was not made by kubectl vk run; choose another name", n.name)}
	default:
		return &takenError{fmt.Sprintf("node %q belongs to provider %q; choose another name, "+
			"or remove it first with kubectl vk delete", n.name, other)}
	}
}

// register creates the Node, or brings it up to date. It is safe to repeat.
func (n *node) register(ctx context.Context) (err error) {
	for range 5 {
		err = n.reconcile(ctx)
		if !lostRace(err) {
			break
		}
		n.registration.markOutdated()
	}
	return err
}

func (n *node) reconcile(ctx context.Context) (err error) {
	r := &n.registration
	node, absent := r.get(), r.absent
	r.absent = false
	if node == nil && !absent {
		if node, err = n.readNode(ctx); err != nil {
			return err
		}
	}
	if err := n.checkOurs(node); err != nil {
		return err
	}
	if node == nil {
		if node, err = n.create(ctx); err != nil {
			return err
		}
	}
	// What people change while the node is served stays, except for its marks.
	isNew, state := node.UID != r.currentUID(), n.backend.get()
	wanted := n.withStatus(node, n.withMarks(node, state, isNew), state)
	n.setEffective(wanted, state.err == nil)
	n.logChanges(node, wanted)
	// The status goes first: the marks name this process, and must not vouch for an earlier one's Ready.
	wanted.ObjectMeta, wanted.Spec = node.ObjectMeta, node.Spec
	if node, err = n.patch(ctx, node, wanted, "status"); err != nil {
		return err
	}
	if node, err = n.patch(ctx, node, n.withMarks(node, state, isNew)); err != nil {
		return err
	}
	r.see(node)
	r.mu.Lock()
	r.uid = node.UID
	r.mu.Unlock()
	// The lease now gets its owner. Of many new nodes, each leaves that write to its first renewal.
	if isNew && (!absent || len(n.server.nodes) == 1) {
		return n.renewLease(ctx)
	}
	return nil
}

func (n *node) create(ctx context.Context) (*corev1.Node, error) {
	r := &n.registration
	r.mu.Lock()
	again := r.uid != ""
	r.uid = ""
	r.mu.Unlock()
	if again {
		n.logf("was deleted; registering it again")
		// Its lease went with it, and another process may have been quicker.
		if err := n.renewLease(ctx); err != nil {
			return nil, err
		}
	}
	r.created = true
	n.server.events.Yield()
	blank, state := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.name}}, n.backend.get()
	fresh := n.withStatus(blank, n.withMarks(blank, state, true), state)
	return n.client.Kube.CoreV1().Nodes().Create(ctx, fresh, metav1.CreateOptions{})
}

// patch sends what differs between two versions of the Node, if anything does.
func (n *node) patch(ctx context.Context, node, wanted *corev1.Node, subresource ...string) (*corev1.Node, error) {
	if equality.Semantic.DeepEqual(node, wanted) {
		return node, nil
	}
	// Leaving the version out of one side puts it in the patch, as a precondition.
	from := *node
	from.ResourceVersion = ""
	before, err := json.Marshal(&from)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(wanted)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateTwoWayMergePatch(before, after, corev1.Node{})
	if err != nil || string(patch) == fmt.Sprintf(`{"metadata":{"resourceVersion":%q}}`, node.ResourceVersion) {
		return node, err
	}
	return n.client.Kube.CoreV1().Nodes().Patch(ctx, n.name, types.StrategicMergePatchType, patch,
		metav1.PatchOptions{}, subresource...)
}

// setEffective tells the workers, whether or not the API server can be told.
func (n *node) setEffective(node *corev1.Node, up bool) {
	n.effective.Store(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels},
		Spec:       corev1.NodeSpec{Taints: node.Spec.Taints},
		Status:     corev1.NodeStatus{Allocatable: maps.Clone(node.Status.Allocatable)},
	})
	if n.up.Swap(up) != up {
		n.wakeWorkers()
	}
}

func (n *node) keepRegistered(ctx context.Context) {
	var err error
	for announced := false; ; {
		if !announced && err == nil && n.up.Load() {
			announced = true
			n.event(corev1.EventTypeNormal, "Starting", "Starting kubelet.")
			n.server.opts.OnReady(n.name, n.server.opts.Address)
		}
		next, wasFailing := statusRefresh, err != nil
		if wasFailing {
			next = time.Second
		}
		if !n.registration.changed.Wait(ctx, next) {
			return
		}
		err = limited(ctx, n.server.nodeWrites, n.writeBlock.guard(n.register))
		if isTaken(err) {
			n.server.fail(err)
			return
		}
		if err != nil && ctx.Err() == nil {
			n.registration.markOutdated()
			if !wasFailing {
				n.logf("cannot update the Node, and will try again: %v", err)
			}
		}
	}
}
