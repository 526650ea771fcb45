package diagnosis

import "slices"

// Verdict sums up a diagnosis.
type Verdict string

// The verdicts.
const (
	Healthy Verdict = "Healthy" // running and ready, or finished well
	Failing Verdict = "Failing" // something is wrong
	Waiting Verdict = "Waiting" // under way, with no sign of trouble
	Unknown Verdict = "Unknown" // the evidence does not settle it
)

var bestToWorst = []Verdict{Healthy, Waiting, Unknown, Failing}

// Compare is positive if v is the worse verdict, and negative if other is.
func (v Verdict) Compare(other Verdict) int {
	return slices.Index(bestToWorst, v) - slices.Index(bestToWorst, other)
}

// Worse returns the worse of two verdicts, in the order Failing, Unknown, Waiting, Healthy.
func (v Verdict) Worse(other Verdict) Verdict {
	if other.Compare(v) > 0 {
		return other
	}
	return v
}

// VerdictOf is the worst verdict of the findings, or "" if there are none.
func VerdictOf(findings []Finding) Verdict {
	var worst Verdict
	for _, f := range findings {
		verdict := f.Verdict
		if verdict == "" { // read back from JSON
			verdict = f.Cause.Verdict()
		}
		worst = worst.Worse(verdict)
	}
	return worst
}
