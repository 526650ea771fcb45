// Package mock is a provider that runs nothing. Annotations on each pod, or one
// rules file, script how long containers take, what they log and use, and how
// they and their nodes fail.
package mock

import (
	"context"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/mock/internal/claims"
)

// Definition returns the mock provider. The nodes opened from one definition
// share their rules, and never give two pods the same address.
func Definition() provider.Definition {
	f := &fleet{addresses: &addressPool{taken: map[netip.Addr]bool{}}, rules: map[string]*rules{}}
	return provider.Definition{
		Name:    "mock",
		Summary: "Runs nothing; annotations or rules script each pod",
		Settings: []provider.Setting{
			{
				Name: "rules", Type: provider.Path,
				Usage: "File whose rules script pods by label, namespace or image, and make nodes fail",
			},
			{Name: "zones", Type: provider.List, Usage: "Zones that the nodes are given in turn"},
			{
				Name: "provisionClaims", Type: provider.Bool,
				Usage: "Make volumes for the claims of pods that only mock nodes can run",
			},
			{
				Name:  "stateDir",
				Usage: "Directory that keeps the containers, so that they outlive the process as in a real backend",
			},
			{
				Name: "bare", Type: provider.Bool,
				Usage: "Act as the simplest provider: no volumes, probes, exec, pod addresses or usage",
			},
		},
		Open: f.open,
	}
}

// fleet is what the nodes of one process share.
type fleet struct {
	addresses *addressPool

	mu    sync.Mutex
	rules map[string]*rules // by file
	nodes []string
}

func (f *fleet) open(_ context.Context, opts provider.Options) (provider.Provider, error) {
	zone, err := zoneOf(opts)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	file := opts.Settings.String("rules")
	if f.rules[file] == nil {
		if f.rules[file], err = readRules(file); err != nil {
			return nil, err
		}
	}
	b := &backend{
		fleet:      f,
		arch:       runtime.GOARCH,
		bare:       opts.Settings.Bool("bare"),
		provisions: opts.Settings.Bool("provisionClaims"),
		rules:      f.rules[file],
		store:      newStore(opts.Settings.String("stateDir"), opts.Owner),
		machine:    machine{zone: zone, since: time.Now(), rules: f.rules[file].forNode(opts.Node, zone)},
		attempts:   map[provider.ID]*attempt{},
		pods:       map[provider.PodRef]*sandbox{},
		faults:     map[provider.ID]int{},
	}
	if err := b.load(); err != nil {
		return nil, err
	}
	f.nodes = append(f.nodes, opts.Node)
	return b.asConfigured(), nil
}

func zoneOf(opts provider.Options) (string, error) {
	zones := opts.Settings.List("zones")
	for _, zone := range zones {
		if problems := validation.IsValidLabelValue(zone); len(problems) > 0 {
			return "", fmt.Errorf("zones: %q cannot be a label's value: %s", zone, strings.Join(problems, "; "))
		}
	}
	if len(zones) == 0 {
		return "", nil
	}
	return zones[opts.Index%len(zones)], nil
}

// Control provisions claims for the pods of all the fleet's nodes, if that was asked for.
func (b *backend) Control(ctx context.Context, cluster *rest.Config, logf func(string, ...any)) error {
	if !b.provisions {
		return nil
	}
	b.fleet.mu.Lock()
	nodes := slices.Clone(b.fleet.nodes)
	b.fleet.mu.Unlock()
	return claims.Provision(ctx, cluster, nodes, logf)
}

// asConfigured hides the optional interfaces that the settings leave out.
func (b *backend) asConfigured() provider.Provider {
	type core interface {
		provider.Provider
		provider.Notifier
		provider.PodUpdater
		provider.Machine
		provider.Controller
	}
	switch inMemory := b.store == nil; {
	case b.bare && inMemory:
		return struct {
			core
			restorer
		}{b, restorer{b}}
	case b.bare:
		return struct{ core }{b}
	case inMemory:
		return struct {
			*backend
			restorer
		}{b, restorer{b}}
	default:
		return b
	}
}
