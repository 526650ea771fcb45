package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// GroupBy says how [MeasureLatency] splits pods.
type GroupBy string

// The ways to group pods. The empty one makes a single group, "all".
const (
	ByNode     GroupBy = "node"
	ByOwner    GroupBy = "owner"
	ByImage    GroupBy = "image" // a pod counts once under each of its images
	ByProvider GroupBy = "provider"
)

// latencyStages are those that are measured, in the order shown.
var latencyStages = []StageName{
	StageGated, StageScheduling, StageSandbox, StagePull, StageInit, StageStart, StageReady,
	StageToRunning, StageToReady, StageResize, StageTermination,
}

// LatencyOptions say how pods are measured.
type LatencyOptions struct {
	GroupBy GroupBy
	// SLOs must hold in every group.
	SLOs []SLO
}

// Validate reports an unknown grouping.
func (o LatencyOptions) Validate() error {
	if !slices.Contains([]GroupBy{"", ByNode, ByOwner, ByImage, ByProvider}, o.GroupBy) {
		return fmt.Errorf("cannot group by %q: use node, owner, image or provider", o.GroupBy)
	}
	return nil
}

// PodLatency holds the figures of one group of pods.
type PodLatency struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata has the group as its name, or "all".
	Metadata client.Ref `json:"metadata"`
	// GroupBy is node, owner, image or provider.
	GroupBy GroupBy `json:"groupBy,omitempty"`
	// Pods counts the pods that were measured.
	Pods int `json:"pods"`
	// Earlier counts the pods whose start is left out, because it came before the trace began.
	Earlier int `json:"earlier,omitempty"`
	// Stages holds the stages that any of the pods has been in.
	Stages []StageLatency `json:"stages"`
	// SLOs holds the outcome of each --slo.
	SLOs []SLOResult `json:"slos,omitempty"`
	// Missing lists evidence that could not be read, and clocks that cannot be trusted.
	Missing diagnosis.Gaps `json:"missing,omitempty"`
}

// StageLatency holds the figures of one stage. A pod's pulls, like its init containers and its
// starts, are added up.
type StageLatency struct {
	// Name is the stage.
	Name StageName `json:"name"`
	// Count is the number of pods that finished the stage. If it is 0, there are no percentiles.
	Count int `json:"count"`
	// Ongoing counts the pods that are still in the stage.
	Ongoing int `json:"ongoing"`
	// Unknown counts the pods whose time in it is not recorded.
	Unknown      int `json:"unknown"`
	*Percentiles `json:",inline"`
}

// Percentiles are nearest-rank percentiles.
type Percentiles struct {
	// P50 is the median, in seconds.
	P50 float64 `json:"p50"`
	// P90 is the 90th percentile, in seconds.
	P90 float64 `json:"p90"`
	// P99 is the 99th percentile, in seconds.
	P99 float64 `json:"p99"`
	// Max is the longest time, in seconds.
	Max float64 `json:"max"`
	// Precise is set if every pod's figure is good to a millisecond.
	Precise bool `json:"precise"`
}

// group collects the samples of some pods.
type group struct {
	samples       map[StageName][]sample
	pods, earlier int
	// skews holds the largest error that shows in the clock of each node.
	skews map[string]time.Duration
}

// MeasureLatency gives the percentiles of each stage for pods, by group, ordered by group name.
func MeasureLatency(pods []*corev1.Pod, store *evidence.Store, now time.Time, opts LatencyOptions) []PodLatency {
	predates := func(pod *corev1.Pod) bool {
		h := store.History(client.RefOf(pod))
		return h != nil && h.Predates
	}
	// A trace in which nothing started can still show how its pods once did, but can meet no SLO.
	onlyNew := len(opts.SLOs) > 0 || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !predates(pod) })
	groups := map[string]*group{}
	for _, pod := range pods {
		b := buildStages(pod, store, store.EventsAbout(pod), now)
		for _, name := range groupsOf(pod, store, opts.GroupBy) {
			if groups[name] == nil {
				groups[name] = &group{samples: map[StageName][]sample{}, skews: map[string]time.Duration{}}
			}
			stages := append(slices.Clone(b.stages), b.toRunning, b.toReady)
			if opts.GroupBy == ByImage {
				stages = withImageOnly(stages, pod, name)
			}
			if onlyNew && predates(pod) {
				groups[name].addEarlier(b, stages)
			} else {
				groups[name].add(b, stages)
			}
		}
	}
	var out []PodLatency
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		out = append(out, groups[name].result(name, store, opts))
	}
	return out
}

func (g *group) add(b *builder, stages []Stage) {
	g.pods++
	for name, s := range samplesOf(stages, b.pod) {
		g.samples[name] = append(g.samples[name], s)
	}
	if node, skew := b.pod.Spec.NodeName, b.nodeSkew(); skew.Abs() > g.skews[node].Abs() {
		g.skews[node] = skew
	}
}

// addEarlier takes only what happened to a pod while the trace ran.
func (g *group) addEarlier(b *builder, stages []Stage) {
	g.earlier++
	samples := samplesOf(stages, b.pod)
	for name, began := range map[StageName]evidence.Milestone{
		StageResize: evidence.ResizeRequested, StageTermination: evidence.DeletionRequested,
	} {
		if s, ok := samples[name]; ok && !b.seen(began).IsZero() {
			g.samples[name] = append(g.samples[name], s)
		}
	}
}

func (g *group) result(name string, store *evidence.Store, opts LatencyOptions) PodLatency {
	result := PodLatency{
		TypeMeta: client.TypeMeta("PodLatency"), Metadata: client.Ref{Name: name}, GroupBy: opts.GroupBy,
		Pods: g.pods, Earlier: g.earlier, Stages: []StageLatency{}, Missing: store.Missing,
	}
	for _, stage := range latencyStages {
		if of := g.samples[stage]; len(of) > 0 {
			result.Stages = append(result.Stages, summarise(stage, of))
		}
	}
	skewed := slices.Sorted(maps.Keys(g.skews))
	for _, node := range skewed {
		result.Missing.Add(skewGap(node, g.skews[node]))
	}
	for _, slo := range opts.SLOs {
		stage := cmp.Or(slo.Stage, StageToReady)
		outcome := slo.check(g.samples[stage])
		switch {
		case outcome.Verdict == diagnosis.Failing:
		case len(skewed) > 0 && slices.Contains(acrossClocks, stage):
			outcome.Verdict = diagnosis.Unknown
			outcome.Summary = fmt.Sprintf("the clock of node %s is %s", skewed[0], describeSkew(g.skews[skewed[0]]))
		case g.pods == 0 && len(g.samples[stage]) == 0:
			outcome.Summary = "no pod started in the trace; start the trace first"
		case store.Origin.Partial != "" && outcome.Verdict == diagnosis.Healthy:
			outcome.Verdict = diagnosis.Unknown
			outcome.Summary += ", but the input is incomplete"
		}
		result.SLOs = append(result.SLOs, outcome)
	}
	return result
}

func groupsOf(pod *corev1.Pod, s *evidence.Store, by GroupBy) []string {
	const none = "<none>"
	switch by {
	case ByNode:
		return []string{cmp.Or(pod.Spec.NodeName, none)}
	case ByOwner:
		return []string{pod.Namespace + "/" + cmp.Or(s.OwnerName(pod), none)}
	case ByImage:
		var images []string
		for _, c := range evidence.ContainersOf(pod) {
			images = append(images, c.Spec.Image)
		}
		slices.Sort(images)
		return slices.Compact(images)
	case ByProvider:
		if node := evidence.Lookup[*corev1.Node](s, evidence.NodeKind, "", pod.Spec.NodeName); node != nil {
			return []string{cmp.Or(evidence.ProviderOf(node), "kubelet")}
		} else if pod.Spec.NodeName != "" {
			return []string{"<unknown>"}
		}
		return []string{none}
	}
	return []string{"all"}
}

// withImageOnly drops the stages of containers that run another image.
func withImageOnly(stages []Stage, pod *corev1.Pod, image string) []Stage {
	all := evidence.ContainersOf(pod)
	return slices.DeleteFunc(stages, func(s Stage) bool {
		return slices.ContainsFunc(all, func(c evidence.Container) bool { return c.Name == s.Container && c.Spec.Image != image })
	})
}
