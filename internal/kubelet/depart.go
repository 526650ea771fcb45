package kubelet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/worker"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const (
	// departureTime fits in a pod's default grace period. Each further node adds a little.
	departureTime    = 20 * time.Second
	departurePerNode = 100 * time.Millisecond
	flushTime        = time.Second

	reasonStopped = "NodeStopped"
)

// Departure says what became of the nodes when serving ended.
type Departure struct {
	Removed, Kept []string
	// Pods counts the unfinished pods on the nodes that were kept.
	Pods int
	// Err is why some node could be neither removed nor marked as stopped.
	Err error
}

// depart removes each node or marks it as stopped. After a failure, as opposed
// to an interruption, only a node that this process made and never used goes.
func (s *server) depart(ctx context.Context, interrupted bool) Departure {
	ctx, cancel := context.WithTimeout(ctx, departureTime+time.Duration(len(s.nodes))*departurePerNode)
	defer cancel()
	var (
		d    Departure
		mu   sync.Mutex
		left sync.WaitGroup
	)
	for _, n := range s.nodes {
		if !n.lease.everHeld || n.lease.lost {
			continue
		}
		left.Go(func() {
			pods := n.unfinishedPods()
			_, simulated := n.provider.(provider.Simulator)
			idle := len(pods) == 0
			remove := !s.opts.KeepNode && (interrupted && (simulated || idle) || n.registration.created && idle)
			ours, err := n.leave(ctx, remove, pods)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case !ours:
			case err != nil:
				d.Kept = append(d.Kept, n.name)
				d.Err = err
			case remove:
				d.Removed = append(d.Removed, n.name)
			default:
				d.Kept = append(d.Kept, n.name)
				d.Pods += len(pods)
			}
		})
	}
	left.Wait()
	slices.Sort(d.Removed)
	slices.Sort(d.Kept)
	if d.Err == nil {
		flushCtx, cancel := context.WithTimeout(ctx, flushTime)
		defer cancel()
		s.events.Flush(flushCtx)
	}
	return d
}

func (n *node) unfinishedPods() []*corev1.Pod {
	var pods []*corev1.Pod
	for _, w := range n.allWorkers() {
		view := w.View()
		running := slices.ContainsFunc(view.Containers, func(c worker.ContainerView) bool {
			return c.Current != nil && c.State != provider.Exited
		})
		if running || !view.Gone && !podfacts.Ended(view.Pod) {
			pods = append(pods, view.Pod)
		}
	}
	return pods
}

// leave reports whether there was a Node of this process's to leave.
func (n *node) leave(ctx context.Context, remove bool, pods []*corev1.Pod) (ours bool, err error) {
	s := n.server
	if _, simulated := n.provider.(provider.Simulator); remove && !simulated {
		n.clearBackend(ctx)
	}
	n.tidyBackend(ctx)
	ours = n.registration.currentUID() != ""
	err = s.request(ctx, func(ctx context.Context) error {
		return retry.RetryOnConflict(retry.DefaultRetry, func() error {
			node, stillOurs, err := n.readOwnership(ctx)
			if err != nil || node == nil {
				return err
			}
			ours = stillOurs
			if !ours {
				return nil
			}
			if remove {
				return n.deleteNode(ctx, node.UID)
			}
			stopped := node.DeepCopy()
			setCondition(&stopped.Status, s.client.Now(), corev1.NodeReady, corev1.ConditionFalse, reasonStopped,
				"the process that served the node was stopped")
			_, err = n.patch(ctx, node, stopped, "status")
			return err
		})
	})
	if err != nil {
		return ours, err
	}
	if ours && remove {
		n.endSimulatedPods(ctx, pods)
	}
	// A successor may need what the provider holds, such as host ports.
	n.closeProvider()
	return ours, s.request(ctx, func(ctx context.Context) error { return n.giveUpLease(ctx, remove || !ours) })
}

// readOwnership returns a nil Node if there is none.
func (n *node) readOwnership(ctx context.Context) (node *corev1.Node, ours bool, err error) {
	lease, err := n.readLease(ctx)
	if err != nil {
		return nil, false, err
	}
	node, err = n.readNode(ctx)
	if err != nil || node == nil {
		return nil, false, err
	}
	holder := holderOf(lease)
	held := holder == n.server.identity || holder == "" && n.registration.currentUID() != ""
	return node, held && n.checkOurs(node) == nil, nil
}

// deleteNode acts as whoever started the process, since a kubelet may not delete its Node.
func (n *node) deleteNode(ctx context.Context, uid types.UID) error {
	same := metav1.NewPreconditionDeleteOptions(string(uid))
	return ignoreNotFound(n.server.client.Kube.CoreV1().Nodes().Delete(ctx, n.name, *same))
}

// endSimulatedPods reports the end of the pods of a removed node, which end with the process.
func (n *node) endSimulatedPods(ctx context.Context, pods []*corev1.Pod) {
	var ended sync.WaitGroup
	for _, pod := range pods {
		ended.Go(func() {
			// The cluster collects any pod that this misses, within a minute.
			_ = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
				if pod.DeletionTimestamp != nil {
					return podAPI{n}.Delete(ctx, provider.RefOf(pod))
				}
				stored, err := podAPI{n}.UpdateStatus(ctx, worker.ShutDown(pod, time.Now()))
				if stored != nil && stored.UID == pod.UID {
					pod = stored
				}
				return err
			})
		})
	}
	ended.Wait()
}

// clearBackend removes the finished attempts of an idle node. It comes before the Node's deletion,
// which takes the lease along and so lets a successor start work at once.
func (n *node) clearBackend(ctx context.Context) {
	// The Node is still to be deleted, whether or not the backend answers.
	ctx, cancel := context.WithTimeout(ctx, departureTime/2)
	defer cancel()
	var ours bool
	err := n.server.request(ctx, func(ctx context.Context) (err error) {
		_, ours, err = n.readOwnership(ctx)
		return err
	})
	if ours {
		err = n.removeAttempts(ctx)
	}
	if err != nil {
		n.logf("finished containers may be left in the backend: %v", err)
	}
}

// tidyBackend does without the Node, which somebody may have deleted. The lease shows a successor.
func (n *node) tidyBackend(ctx context.Context) {
	tidier, ok := n.provider.(provider.Tidier)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, departureTime/4)
	defer cancel()
	var holder string
	err := n.server.request(ctx, func(ctx context.Context) error {
		lease, err := n.readLease(ctx)
		holder = holderOf(lease)
		return err
	})
	if err == nil && (holder == "" || holder == n.server.identity) {
		err = tidier.Tidy(ctx)
	}
	if err != nil {
		n.logf("something may be left in the backend: %v", err)
	}
}

func (n *node) removeAttempts(ctx context.Context) error {
	byPod, err := n.list(ctx)
	if err != nil {
		return err
	}
	leftovers := idsByPod(byPod)
	err = n.addSandboxes(ctx, leftovers)
	for pod, attempts := range leftovers {
		err = errors.Join(err, worker.Remove(ctx, n.provider, pod, attempts))
	}
	return err
}
