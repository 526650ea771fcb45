package endpoint

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	stats "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// usageMeter turns a provider's samples into a kubelet's summary.
type usageMeter struct {
	node  Node
	since time.Time

	mu   sync.Mutex
	last map[provider.ID]provider.Usage
	// retired is the CPU time of attempts that have ended, so that the node's total never falls.
	retired time.Duration
}

// complete derives whichever of the two CPU figures a sample lacks.
func complete(u, last provider.Usage, started time.Time) provider.Usage {
	elapsed := u.Time.Sub(cmp.Or(last.Time, started, u.Time)).Seconds()
	switch {
	case elapsed <= 0:
		u.CPUTime, u.NanoCores = max(u.CPUTime, last.CPUTime), cmp.Or(u.NanoCores, last.NanoCores)
	case u.CPUTime == 0:
		u.CPUTime = last.CPUTime + time.Duration(float64(u.NanoCores)*elapsed)
	case u.NanoCores == 0 && u.CPUTime > last.CPUTime:
		u.NanoCores = uint64(float64(u.CPUTime-last.CPUTime) / elapsed)
	}
	return u
}

func add(total *provider.Usage, u provider.Usage) {
	total.NanoCores += u.NanoCores
	total.CPUTime += u.CPUTime
	total.MemoryBytes += u.MemoryBytes
}

func statsOf(u provider.Usage) (*stats.CPUStats, *stats.MemoryStats) {
	at := metav1.NewTime(u.Time)
	return &stats.CPUStats{Time: at, UsageNanoCores: &u.NanoCores, UsageCoreNanoSeconds: new(uint64(max(u.CPUTime, 0)))},
		&stats.MemoryStats{Time: at, WorkingSetBytes: &u.MemoryBytes, UsageBytes: &u.MemoryBytes}
}

// summary has no figures, rather than zeros, if the provider measures nothing.
func (m *usageMeter) summary(ctx context.Context) (*stats.Summary, error) {
	summary := &stats.Summary{
		Node: stats.NodeStats{NodeName: m.node.Name, StartTime: metav1.NewTime(m.since)}, Pods: []stats.PodStats{},
	}
	reporter, ok := m.node.Provider.(provider.UsageReporter)
	if !ok {
		return summary, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	samples, err := reporter.Usage(ctx)
	if err != nil {
		return nil, err
	}
	byID, kept := map[provider.ID]provider.Usage{}, map[provider.ID]provider.Usage{}
	node := provider.Usage{Time: time.Now()}
	for _, u := range samples {
		u.Time = cmp.Or(u.Time, node.Time)
		byID[u.ID] = u
	}
	for _, view := range m.node.Pods() {
		pod := stats.PodStats{
			PodRef: stats.PodReference{Name: view.Pod.Name, Namespace: view.Pod.Namespace, UID: string(view.Pod.UID)},
		}
		pod.StartTime = *cmp.Or(view.Pod.Status.StartTime, &view.Pod.CreationTimestamp)
		total := provider.Usage{Time: node.Time}
		for _, c := range view.Containers {
			u, sampled := byID[*cmp.Or(c.Current, &provider.ID{})]
			if !sampled {
				continue
			}
			u = complete(u, m.last[u.ID], c.StartedAt)
			kept[u.ID] = u
			add(&total, u)
			container := stats.ContainerStats{Name: c.Name, StartTime: metav1.NewTime(c.StartedAt)}
			container.CPU, container.Memory = statsOf(u)
			pod.Containers = append(pod.Containers, container)
		}
		if len(pod.Containers) > 0 {
			add(&node, total)
			pod.CPU, pod.Memory = statsOf(total)
			summary.Pods = append(summary.Pods, pod)
		}
	}
	for id, u := range m.last {
		if _, running := kept[id]; !running {
			m.retired += u.CPUTime
		}
	}
	m.last, node.CPUTime = kept, node.CPUTime+m.retired
	summary.Node.CPU, summary.Node.Memory = statsOf(node)
	slices.SortFunc(summary.Pods, func(a, b stats.PodStats) int {
		return cmp.Or(cmp.Compare(a.PodRef.Namespace, b.PodRef.Namespace), cmp.Compare(a.PodRef.Name, b.PodRef.Name))
	})
	return summary, nil
}

// serve answers with the summary in the form that write gives it.
func (m *usageMeter) serve(write func(http.ResponseWriter, *stats.Summary)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		summary, err := m.summary(r.Context())
		if err != nil {
			http.Error(w, "the backend gave no usage: "+err.Error(), http.StatusBadGateway)
			return
		}
		write(w, summary)
	}
}

// writeMetrics writes what metrics-server reads. Object names need no escaping beyond %q.
func writeMetrics(w http.ResponseWriter, summary *stats.Summary) {
	type series struct {
		labels  string
		cpu     *stats.CPUStats
		memory  *stats.MemoryStats
		started time.Time
	}
	var node, pods, containers []series
	if summary.Node.CPU != nil {
		node = []series{{cpu: summary.Node.CPU, memory: summary.Node.Memory}}
	}
	for _, p := range summary.Pods {
		where := fmt.Sprintf("namespace=%q,pod=%q", p.PodRef.Namespace, p.PodRef.Name)
		pods = append(pods, series{labels: "{" + where + "}", cpu: p.CPU, memory: p.Memory})
		for _, c := range p.Containers {
			containers = append(containers, series{
				fmt.Sprintf("{container=%q,%s}", c.Name, where), c.CPU, c.Memory, c.StartTime.Time,
			})
		}
	}

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	out := bufio.NewWriter(w)
	family := func(name, kind string, all []series, value func(series) float64) {
		_, _ = fmt.Fprintf(out, "# TYPE %s %s\n", name, kind)
		for _, s := range all {
			_, _ = fmt.Fprintf(out, "%s%s %g %d\n", name, s.labels, value(s), s.cpu.Time.UnixMilli())
		}
	}
	level := func(name string, all []series) {
		family(name+"_cpu_usage_seconds_total", "counter", all, func(s series) float64 {
			return float64(*s.cpu.UsageCoreNanoSeconds) / 1e9
		})
		family(name+"_memory_working_set_bytes", "gauge", all,
			func(s series) float64 { return float64(*s.memory.WorkingSetBytes) })
	}
	level("node", node)
	level("pod", pods)
	level("container", containers)
	family("container_start_time_seconds", "gauge", containers, func(s series) float64 {
		return float64(s.started.UnixMilli()) / 1e3
	})
	_ = out.Flush()
}
