package kubelet

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// watch opens the three watches that all nodes share, and returns once they are current.
func (s *server) watch(ctx context.Context) error {
	// A field selector cannot name several nodes.
	pods := client.Query{FieldSelector: "spec.nodeName!="}
	nodes := client.Query{LabelSelector: contract.ProviderLabel + "=" + s.opts.Provider.Name}
	if len(s.nodes) == 1 {
		pods.FieldSelector = "spec.nodeName=" + s.nodes[0].name
		nodes = client.Query{Name: s.nodes[0].name}
	}

	watcher := client.NewWatcher(ctx, s.client)
	client.Track(watcher, client.Services, client.Query{}, client.TrackOptions[corev1.Service]{OnChange: s.inputs.Services.Apply})
	client.Track(watcher, client.Nodes, nodes, client.TrackOptions[corev1.Node]{OnChange: func(change client.Change[corev1.Node]) {
		if n := s.byName[change.New.Name]; n != nil {
			n.noticeNode(change)
		}
	}})
	client.Track(watcher, client.Pods, pods, client.TrackOptions[corev1.Pod]{OnChange: func(change client.Change[corev1.Pod]) {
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
	}})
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
