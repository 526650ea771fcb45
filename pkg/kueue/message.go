package kueue

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// obstacle is one reason that Kueue's scheduler gives for not using a flavor.
type obstacle struct {
	podSet string
	flavorResource
	cause diagnosis.Cause
	// missing is set for CauseQuotaInUse; the others for CauseQuotaTooSmall.
	missing, earlier, needed, most resource.Quantity
	// words is the whole reason, for CauseNoFlavor.
	words string
}

var (
	podSetStart = regexp.MustCompile(`couldn't assign flavors to pod set (\S+): `)
	quotaInUse  = regexp.MustCompile(`insufficient unused quota for (\S+) in flavor ([^\s,]+), (\S+) more needed`)
	// The second form is that of Kueue before v0.16.
	quotaTooSmall = regexp.MustCompile(`insufficient quota for (\S+) in flavor ([^\s,]+), ` +
		`(?:previously considered podsets requests \((\S+)\) \+ current podset request \((\S+)\) > maximum capacity \((\S+)\)` +
		`|request > maximum capacity \((\S+) > (\S+)\))`)
	uncovered     = regexp.MustCompile(`resource (\S+) unavailable in ClusterQueue`)
	wrongFlavor   = regexp.MustCompile(`flavor (\S+) (?:doesn't match node affinity|not found)`)
	taintedFlavor = regexp.MustCompile(`untolerated taint \S*\{(\S+)[^}]*\} in flavor ([^\s,;]*[^\s,;.])`)
	// unreadReason is what is left of a pod set's reasons when one is of no kind above.
	unreadReason = regexp.MustCompile(`[^\s,;.]`)
	preempting   = regexp.MustCompile(`(?:Pending the preemption of|Preempting) (\d+) workload.*`)
)

// podSetObstacles is why one pod set got no flavor.
type podSetObstacles struct {
	known []obstacle
	// others is set if Kueue gave more reasons, such as a topology that has no room.
	others bool
}

// readObstacles reads the message of the condition QuotaReserved.
func readObstacles(message string) (sets []podSetObstacles) {
	message = preempting.ReplaceAllString(message, "")
	names := podSetStart.FindAllStringSubmatch(message, -1)
	for i, reasons := range podSetStart.Split(message, -1)[1:] {
		var set podSetObstacles
		read := func(pattern *regexp.Regexp, convert func(match []string) obstacle) {
			for _, match := range pattern.FindAllStringSubmatch(reasons, -1) {
				o := convert(match)
				o.podSet = names[i][1]
				set.known = append(set.known, o)
			}
			reasons = pattern.ReplaceAllString(reasons, "")
		}
		read(quotaInUse, func(m []string) obstacle {
			return obstacle{cause: CauseQuotaInUse, flavorResource: keyOf(m), missing: quantity(m[3])}
		})
		read(quotaTooSmall, func(m []string) obstacle {
			return obstacle{
				cause: CauseQuotaTooSmall, flavorResource: keyOf(m),
				earlier: quantity(m[3]), needed: quantity(m[4] + m[6]), most: quantity(m[5] + m[7]),
			}
		})
		read(uncovered, func(m []string) obstacle {
			return obstacle{cause: CauseNoFlavor, words: "asks for " + m[1] + ", for which the ClusterQueue has no quota"}
		})
		read(wrongFlavor, func(m []string) obstacle {
			return obstacle{cause: CauseNoFlavor, flavorResource: flavorResource{flavor: m[1]}, words: "finds that " + m[0]}
		})
		read(taintedFlavor, func(m []string) obstacle {
			words := fmt.Sprintf("does not tolerate the taint %s of flavor %s", m[1], m[2])
			return obstacle{cause: CauseNoFlavor, flavorResource: flavorResource{flavor: m[2]}, words: words}
		})
		set.others = unreadReason.MatchString(reasons)
		sets = append(sets, set)
	}
	return sets
}

func keyOf(match []string) flavorResource {
	return flavorResource{match[2], corev1.ResourceName(match[1])}
}

// quantity is zero for what is no plain quantity. A vast exponent would take for ever to parse.
func quantity(s string) resource.Quantity {
	if len(s) > 24 || strings.ContainsAny(strings.TrimSuffix(s, "Ei"), "eE") {
		return resource.Quantity{}
	}
	q, _ := resource.ParseQuantity(s)
	return q
}

// temporary returns the obstacles of those flavors that the pod set can use once others have ended.
func (s podSetObstacles) temporary() []obstacle {
	return slices.DeleteFunc(slices.Clone(s.known), func(o obstacle) bool {
		return slices.ContainsFunc(s.known, func(other obstacle) bool { return other.flavor == o.flavor && s.permanent(other) })
	})
}

func (s podSetObstacles) permanent(o obstacle) bool {
	// Another time, the earlier pod sets may be given another flavor.
	choice := slices.ContainsFunc(s.known, func(other obstacle) bool { return other.flavor != o.flavor })
	if o.cause == CauseQuotaTooSmall && choice && o.needed.Cmp(o.most) <= 0 {
		return false
	}
	return o.cause != CauseQuotaInUse
}

func (s podSetObstacles) ruledOut() bool {
	return len(s.known) > 0 && !s.others && len(s.temporary()) == 0
}

func (o obstacle) String() string {
	switch o.cause {
	case CauseQuotaInUse:
		return fmt.Sprintf("it needs %s more %s of flavor %s than is free", &o.missing, o.resource, o.flavor)
	case CauseQuotaTooSmall:
		total := o.earlier.DeepCopy()
		total.Add(o.needed)
		return fmt.Sprintf("it needs %s %s of flavor %s, and the queue has %s at most", &total, o.resource, o.flavor, &o.most)
	}
	return o.podSet + " " + o.words
}

func describeObstacles(obstacles []obstacle) string {
	words := make([]string, len(obstacles))
	for i, o := range obstacles {
		words[i] = o.String()
	}
	return strings.Join(words, "; ")
}
