package kubelet

import (
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/contract"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

// clientFor returns the connection for all that concerns one node: its Node, lease, pods and their inputs.
func (s *server) clientFor(node string) (*client.Client, error) {
	if !s.opts.AsNode {
		return s.client, nil
	}
	config := s.client.Config()
	config.Impersonate = rest.ImpersonationConfig{UserName: contract.NodeUser(node), Groups: []string{contract.NodesGroup}}
	return client.New(config, client.Options{})
}
