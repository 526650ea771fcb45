package vnode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	stats "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/vnode/internal/observed"
)

// Load is how much of a node is taken.
type Load struct {
	// Source is usage if the node measured the figures, requests if they are its pods' requests, or unknown.
	Source LoadSource `json:"source"`
	// CPUMillis is in thousandths of a CPU.
	CPUMillis int64 `json:"cpuMillis"`
	// MemoryBytes is in bytes.
	MemoryBytes int64 `json:"memoryBytes"`
	// Reason says why there is no measured usage.
	Reason string `json:"reason,omitempty"`
}

// LoadSource is where the figures of a Load come from.
type LoadSource string

// The sources of a Load.
const (
	LoadUsage    LoadSource = "usage"
	LoadRequests LoadSource = "requests"
	// LoadUnknown has no figures: neither the node nor its pods could be read.
	LoadUnknown LoadSource = "unknown"
)

// Top is List with each node's Load: measured where its kubelet endpoint answers, else its pods' requests.
func Top(ctx context.Context, c *client.Client, selection Selection) ([]VirtualNode, error) {
	nodes, summaries, err := list(ctx, c, selection, func(*corev1.Pod) {})
	if err != nil {
		return nil, err
	}
	return summaries, addLoads(ctx, c, nodes, summaries)
}

func addLoads(ctx context.Context, c *client.Client, nodes []observed.Node, summaries []VirtualNode) error {
	return observed.AskEach(ctx, nodes, func(i int) { summaries[i].Load = loadOf(ctx, c, nodes[i], summaries[i]) })
}

func loadOf(ctx context.Context, c *client.Client, n observed.Node, summary VirtualNode) *Load {
	// The summary's time counts: by now, slow endpoints may have aged the heartbeat that was read.
	reason, requested := n.Unproxied(summary.AsOf), summary.Requested
	if reason == "" {
		usage, err := readUsage(ctx, c, n.Name)
		if err == nil {
			return usage
		}
		reason = err.Error()
	}
	if requested == nil {
		return &Load{Source: LoadUnknown, Reason: reason}
	}
	return &Load{Source: LoadRequests, CPUMillis: requested.CPUMillis, MemoryBytes: requested.MemoryBytes, Reason: reason}
}

func readUsage(ctx context.Context, c *client.Client, node string) (*Load, error) {
	body, err := observed.Ask(ctx, observed.Proxy(c, node, "stats/summary"))
	if observed.DeniedToUser(err) {
		return nil, errors.New("nodes/proxy: forbidden")
	}
	if err != nil {
		return nil, fmt.Errorf("the kubelet endpoint gave no statistics: %w", err)
	}
	var summary stats.Summary
	if err := json.Unmarshal(body, &summary); err != nil {
		return nil, fmt.Errorf("the kubelet endpoint's statistics cannot be read: %w", err)
	}
	return usageOf(&summary)
}

// usageOf takes the node's own figures, else adds up its pods: many providers report only those.
func usageOf(summary *stats.Summary) (*Load, error) {
	var (
		nanoCores, bytes uint64
		measured         bool
	)
	add := func(cpu *stats.CPUStats, memory *stats.MemoryStats) bool {
		if cpu == nil || cpu.UsageNanoCores == nil || memory == nil {
			return false
		}
		used := cmp.Or(memory.WorkingSetBytes, memory.UsageBytes)
		if used == nil {
			return false
		}
		nanoCores, bytes, measured = nanoCores+*cpu.UsageNanoCores, bytes+*used, true
		return true
	}
	if !add(summary.Node.CPU, summary.Node.Memory) {
		for _, pod := range summary.Pods {
			if !add(pod.CPU, pod.Memory) {
				for _, container := range pod.Containers {
					add(container.CPU, container.Memory)
				}
			}
		}
	}
	if !measured {
		return nil, errors.New("the node reports no usage")
	}
	return &Load{Source: LoadUsage, CPUMillis: int64(nanoCores / 1e6), MemoryBytes: int64(bytes)}, nil
}
