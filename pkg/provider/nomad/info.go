package nomad

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

type platform struct{ os, arch string }

// Info sums up the ready clients that could run this node's jobs.
func (b *backend) Info(ctx context.Context) (provider.Info, error) {
	all, err := b.listClients(ctx)
	if err != nil {
		return provider.Info{}, err
	}
	if _, _, err := b.client.Namespaces().Info(b.namespace, reading(ctx)); notFound(err) {
		return provider.Info{}, fmt.Errorf("the Nomad namespace %q does not exist; create it with `nomad namespace apply`",
			b.namespace)
	} else if err != nil {
		return provider.Info{}, b.explain("read the namespace "+b.namespace, err)
	}
	clients, err := b.usable(all)
	if err != nil {
		return provider.Info{}, err
	}
	platform, err := b.platformOf(ctx, clients[0])
	if err != nil {
		return provider.Info{}, err
	}
	total := b.survey(clients)
	b.fleet.Store(total)
	return provider.Info{
		Capacity: total.capacity(), OS: platform.os, Arch: platform.arch, Version: clients[0].Version,
		Details: []string{
			fmt.Sprintf("Nomad at %s, namespace %s", b.address, b.namespace),
			fmt.Sprintf("%d of %d clients can run %s tasks; one CPU is %d MHz",
				len(clients), len(all), b.driver, total.mhzPerCPU),
		},
	}, nil
}

func (b *backend) listClients(ctx context.Context) ([]*api.NodeListStub, error) {
	query := reading(ctx)
	query.Params["resources"] = "true"
	clients, _, err := b.client.Nodes().List(query)
	return clients, b.explain("list clients", err)
}

// usable keeps draining clients, which still run pods. Its error names the first test that none passed.
func (s settings) usable(all []*api.NodeListStub) ([]*api.NodeListStub, error) {
	clients := slices.DeleteFunc(slices.Clone(all), func(n *api.NodeListStub) bool {
		return n.Status != api.NodeStatusReady || n.NodeResources == nil
	})
	if len(clients) == 0 {
		return nil, fmt.Errorf("none of Nomad's %d clients is ready; see `nomad node status`", len(all))
	}
	clients = slices.DeleteFunc(clients, func(n *api.NodeListStub) bool {
		inPool := s.nodePool == api.NodePoolAll || s.nodePool == cmp.Or(n.NodePool, api.NodePoolDefault)
		return !inPool || !s.allowsDatacenter(n.Datacenter)
	})
	if len(clients) == 0 {
		return nil, fmt.Errorf("no ready Nomad client is in the node pool %q and the datacenters %s; see `nomad node status`",
			s.nodePool, strings.Join(s.datacenters, ", "))
	}
	example := clients[0]
	clients = slices.DeleteFunc(clients, func(n *api.NodeListStub) bool {
		return n.Drivers[s.driver] == nil || !n.Drivers[s.driver].Healthy
	})
	if len(clients) == 0 {
		state := "not loaded"
		if driver := example.Drivers[s.driver]; driver != nil {
			state = driver.HealthDescription
		}
		return nil, fmt.Errorf("no ready Nomad client has a healthy %s driver (%s: %s); enable it or change the setting driver",
			s.driver, example.Name, state)
	}
	return clients, nil
}

func (s settings) allowsDatacenter(name string) bool {
	return slices.ContainsFunc(s.datacenters, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func (b *backend) platformOf(ctx context.Context, client *api.NodeListStub) (*platform, error) {
	if known := b.platform.Load(); known != nil {
		return known, nil
	}
	node, _, err := b.client.Nodes().Info(client.ID, reading(ctx))
	if err != nil {
		return nil, b.explain("read the client "+client.Name, err)
	}
	found := &platform{os: node.Attributes["kernel.name"], arch: node.Attributes["cpu.arch"]}
	b.platform.Store(found)
	return found, nil
}
