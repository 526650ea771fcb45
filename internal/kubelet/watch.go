package kubelet

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// watch returns once the watches are current. Nodes share them, unless each has an identity that may see only its own.
func (s *server) watch(ctx context.Context) error {
	shared := client.NewWatcher(ctx, s.client)
	client.Track(shared, client.Services, client.Query{},
		client.TrackOptions[corev1.Service]{OnChange: s.inputs.Services.Apply})
	if len(s.nodes) > 1 && !s.opts.AsNode {
		// A field selector cannot name several nodes.
		nodes := client.Query{LabelSelector: contract.ProviderLabel + "=" + s.opts.Provider.Name}
		s.track(ctx, shared, nodes, client.Query{FieldSelector: "spec.nodeName!="})
		return s.keepWatching(ctx, shared)
	}
	if err := s.keepWatching(ctx, shared); err != nil {
		return err
	}
	return s.eachNode(ctx, func(n *node, starting context.Context) error {
		return limited(starting, s.nodeWrites, func(context.Context) error {
			own := client.NewWatcher(ctx, n.client)
			s.track(ctx, own, client.Query{Name: n.name}, n.podQuery())
			return s.keepWatching(ctx, own)
		})
	})
}

func (n *node) podQuery() client.Query { return client.Query{FieldSelector: "spec.nodeName=" + n.name} }

func (s *server) track(ctx context.Context, watcher *client.Watcher, nodes, pods client.Query) {
	onNode := func(change client.Change[corev1.Node]) {
		if n := s.byName[change.New.Name]; n != nil {
			n.noticeNode(change)
		}
	}
	onPod := func(change client.Change[corev1.Pod]) {
		// An update without them keeps those that the server has. A deleted
		// pod may be one that a worker already reads.
		if !change.Deleted {
			change.New.ManagedFields = nil
		}
		if n := s.byName[change.New.Spec.NodeName]; n != nil {
			n.noticePod(ctx, change)
		} else {
			// Other nodes' pods need not fill the memory.
			change.New.Spec, change.New.Status, change.New.Annotations = corev1.PodSpec{}, corev1.PodStatus{}, nil
		}
	}
	client.Track(watcher, client.Nodes, nodes, client.TrackOptions[corev1.Node]{OnChange: onNode})
	client.Track(watcher, client.Pods, pods, client.TrackOptions[corev1.Pod]{OnChange: onPod})
}

// keepWatching returns once the watcher is current, and leaves it running until ctx ends.
func (s *server) keepWatching(ctx context.Context, watcher *client.Watcher) error {
	if err := watcher.Until(ctx, func() (bool, error) { return true, nil }); err != nil {
		watcher.Stop()
		return err
	}
	s.running.Go(func() {
		defer watcher.Stop()
		s.fail(watcher.Until(ctx, func() (bool, error) { return false, nil }))
	})
	return nil
}
