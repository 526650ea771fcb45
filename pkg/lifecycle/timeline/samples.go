package timeline

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// sample is one pod's time in one stage. The true value lies between least and most.
type sample struct {
	state       StageState
	least, most time.Duration
	precise     bool
	// exempt marks a pod that finished well without a record of its readiness, as Job pods do.
	exempt bool
}

const unbounded = time.Duration(math.MaxInt64)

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
		ofReadiness := stage.Name == StageReady || stage.Name == StageToReady
		s.exempt = ofReadiness && s.state == StageUnknown && pod.Status.Phase == corev1.PodSucceeded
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
			lengths = append(lengths, s.least)
			precise = precise && s.precise
		case StageOngoing:
			out.Ongoing++
		case StageUnknown:
			out.Unknown++
		}
	}
	out.Count = len(lengths)
	if out.Count > 0 {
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
