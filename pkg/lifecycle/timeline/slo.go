package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// SLO is a limit on one percentile of one stage.
type SLO struct {
	// Stage is StageToReady if empty.
	Stage StageName
	// Percentile is above 0 and at most 100.
	Percentile float64
	Limit      time.Duration
}

// ParseSLO reads "[STAGE:]p99=5s". "max" stands for p100.
func ParseSLO(s string) (slo SLO, err error) {
	rest := s
	if stage, tail, ok := strings.Cut(s, ":"); ok {
		slo.Stage, rest = StageName(stage), tail
		if !slices.Contains(latencyStages, slo.Stage) {
			return SLO{}, fmt.Errorf("%q is not a stage: use one of %s", stage, strings.Trim(fmt.Sprint(latencyStages), "[]"))
		}
	}
	which, limit, hasLimit := strings.Cut(rest, "=")
	number, isPercentile := strings.CutPrefix(strings.Replace(strings.ToLower(which), "max", "p100", 1), "p")
	slo.Percentile, err = strconv.ParseFloat(number, 64)
	inRange := slo.Percentile > 0 && slo.Percentile <= 100
	if !hasLimit || !isPercentile || err != nil || !inRange {
		return SLO{}, fmt.Errorf("%q is not an SLO: write one like p99=5s, max=1m or pull:p90=20s", s)
	}
	slo.Limit, err = text.ParseDuration(limit)
	return slo, err
}

// String is the form that [ParseSLO] reads.
func (s SLO) String() string {
	which := "p" + strconv.FormatFloat(s.Percentile, 'f', -1, 64)
	if s.Percentile == 100 {
		which = "max"
	}
	return fmt.Sprintf("%s:%s=%s", cmp.Or(s.Stage, StageToReady), which, text.Duration(s.Limit))
}

// SLOResult says whether an SLO holds.
type SLOResult struct {
	// SLO is the limit, such as "to-ready:p99=5s".
	SLO string `json:"slo"`
	// Verdict is Healthy if it is met, Failing if it is missed, and Unknown if that depends on pods
	// that are still under way, on times that are not recorded, or on clocks that disagree.
	Verdict diagnosis.Verdict `json:"verdict"`
	// Summary gives the figure, or what is lacking.
	Summary string `json:"summary"`
}

// check judges by the best and the worst case, so that a pod that never gets ready cannot help an
// SLO by having no figure.
func (s SLO) check(samples []sample) SLOResult {
	var best, worst []time.Duration
	open := 0
	for _, sample := range samples {
		if sample.exempt {
			continue
		}
		if sample.state != StageDone {
			open++
		} else if !sample.precise && s.Limit%time.Second != 0 {
			sample.most += time.Second // whole seconds cannot vouch for a fraction of one
		}
		best = append(best, sample.least)
		worst = append(worst, sample.most)
	}
	result := func(verdict diagnosis.Verdict, format string, args ...any) SLOResult {
		return SLOResult{SLO: s.String(), Verdict: verdict, Summary: fmt.Sprintf(format, args...)}
	}
	if len(best) == 0 {
		return result(diagnosis.Unknown, "no pod has a time for this stage")
	}
	least, most, pods := percentile(best, s.Percentile), percentile(worst, s.Percentile), text.Count(len(best), "pod")
	switch {
	case least > s.Limit && most > least && open > 0:
		return result(diagnosis.Failing, "at least %s over %s, %d unfinished or unknown", text.Duration(least), pods, open)
	case least > s.Limit:
		return result(diagnosis.Failing, "%s over %s", text.Duration(least), pods)
	case most <= s.Limit:
		return result(diagnosis.Healthy, "%s over %s", text.Duration(least), pods)
	case open > 0:
		return result(diagnosis.Unknown, "%d of %s unfinished or unknown", open, pods)
	}
	return result(diagnosis.Unknown, "the stamps are whole seconds; record a trace for finer ones")
}
