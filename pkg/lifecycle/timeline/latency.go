package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"math"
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

// PodLatency holds the figures of one group of pods. Metadata.Name is the group.
type PodLatency struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        client.Ref     `json:"metadata"`
	GroupBy         GroupBy        `json:"groupBy,omitempty"`
	Pods            int            `json:"pods"`
	Stages          []StageLatency `json:"stages"`
	SLOs            []SLOResult    `json:"slos,omitempty"`
	Missing         diagnosis.Gaps `json:"missing,omitempty"`
}

// StageLatency holds the figures of one stage. A pod's pulls, like its init containers and its
// starts, are added up.
type StageLatency struct {
	Name StageName `json:"name"`
	// Count is the number of pods that finished the stage. Ongoing and Unknown count the others.
	Count   int `json:"count"`
	Ongoing int `json:"ongoing"`
	Unknown int `json:"unknown"`
	// Percentiles is nil if Count is 0.
	*Percentiles `json:",inline"`
}

// Percentiles are nearest-rank percentiles, in seconds.
type Percentiles struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
	// Precise is set if every pod's figure is good to a millisecond.
	Precise bool `json:"precise"`
}

// sample is one pod's time in one stage. The true value lies between least and most.
type sample struct {
	state       StageState
	least, most time.Duration
	precise     bool
	// exempt marks a pod that finished well without a record of its readiness, as Job pods do.
	exempt bool
}

const unbounded = time.Duration(math.MaxInt64)

// MeasureLatency gives the percentiles of each stage for pods, by group, ordered by group name.
func MeasureLatency(pods []*corev1.Pod, store *evidence.Store, now time.Time, opts LatencyOptions) []PodLatency {
	samples, sizes := map[string]map[StageName][]sample{}, map[string]int{}
	for _, pod := range pods {
		b := newTimelineBuilder(pod, store, store.EventsAbout(pod), now)
		b.build()
		for _, group := range groupsOf(pod, store, opts.GroupBy) {
			if sizes[group]++; samples[group] == nil {
				samples[group] = map[StageName][]sample{}
			}
			stages := append(slices.Clone(b.stages), b.toRunning, b.toReady)
			if opts.GroupBy == ByImage {
				stages = withImageOnly(stages, pod, group)
			}
			for name, s := range samplesOf(stages, pod) {
				samples[group][name] = append(samples[group][name], s)
			}
		}
	}
	var out []PodLatency
	for _, group := range slices.Sorted(maps.Keys(samples)) {
		result := PodLatency{TypeMeta: client.TypeMeta("PodLatency"), Metadata: client.Ref{Name: group}, GroupBy: opts.GroupBy, Pods: sizes[group], Missing: store.Missing}
		for _, name := range latencyStages {
			if of := samples[group][name]; len(of) > 0 {
				result.Stages = append(result.Stages, summarise(name, of))
			}
		}
		for _, slo := range opts.SLOs {
			result.SLOs = append(result.SLOs, slo.check(samples[group][cmp.Or(slo.Stage, StageToReady)]))
		}
		out = append(out, result)
	}
	return out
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

func samplesOf(stages []Stage, pod *corev1.Pod) map[StageName]sample {
	out := map[StageName]sample{}
	for _, stage := range stages {
		s, ok := out[stage.Name]
		if !ok {
			s = sample{state: StageDone, precise: true}
		}
		s.least += stage.Duration()
		s.precise = s.precise && stage.Precise
		if s.state != StageOngoing && stage.State != StageDone {
			s.state = stage.State
		}
		switch {
		case s.state == StageDone:
			s.most = s.least
		case !ok && stage.State == StageUnknown && !stage.Start.IsZero() && stage.End.After(stage.Start):
			s.most = stage.End.Sub(stage.Start) // it was ready by then at the latest
		default:
			s.most = unbounded
		}
		s.exempt = s.state == StageUnknown && pod.Status.Phase == corev1.PodSucceeded && (stage.Name == StageReady || stage.Name == StageToReady)
		out[stage.Name] = s
	}
	return out
}

func summarise(name StageName, samples []sample) StageLatency {
	out := StageLatency{Name: name}
	var lengths []time.Duration
	precise := true
	for _, s := range samples {
		switch s.state {
		case StageDone:
			lengths, precise = append(lengths, s.least), precise && s.precise
		case StageOngoing:
			out.Ongoing++
		case StageUnknown:
			out.Unknown++
		}
	}
	if out.Count = len(lengths); out.Count > 0 {
		at := func(p float64) float64 {
			if precise {
				return percentile(lengths, p).Seconds()
			}
			return percentile(lengths, p).Round(time.Second).Seconds()
		}
		out.Percentiles = &Percentiles{P50: at(50), P90: at(90), P99: at(99), Max: at(100), Precise: precise}
	}
	return out
}

// percentile sorts values, of which there must be some.
func percentile(values []time.Duration, p float64) time.Duration {
	slices.Sort(values)
	const slack = 1e-9 // 99.9 * 1000 / 100 is a little over 999
	rank := int(math.Ceil(p*float64(len(values))/100 - slack))
	return values[min(max(rank, 1), len(values))-1]
}
