package scheduling

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-trio/kubectl-trio/internal/errtext"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// CauseWaitingForScaleUp takes the place of the scheduler's refusal while a node is on its way.
var CauseWaitingForScaleUp = diagnosis.Declare(diagnosis.Declaration{
	ID: "waiting-for-scale-up", Area: diagnosis.Scheduling, Verdict: diagnosis.Waiting,
	Meaning: "No node has room for the pod, and Cluster Autoscaler or Karpenter is adding one",
	Fix:     "Wait; after 15 minutes the scheduler's reason is reported again",
})

// scaleUpAllowance is how long both autoscalers give a new node, by default, before they give it up.
const scaleUpAllowance = 15 * time.Minute

// fromKarpenter tells its refusals from the scheduler's, which have the same reason.
func fromKarpenter(e evidence.Event) bool {
	return e.Reason == "FailedScheduling" &&
		(strings.Contains(e.Source, "karpenter") || strings.HasPrefix(e.Message, "Failed to schedule pod, "))
}

func addsNode(e evidence.Event) bool {
	return e.Reason == "TriggeredScaleUp" || e.Reason == "Nominated"
}

func addsNoNode(e evidence.Event) bool {
	return e.Reason == "NotTriggerScaleUp" || e.Reason == "FailedScaleUp" || fromKarpenter(e)
}

// withAutoscaler adds what a node autoscaler last said to the findings for a pod that does not fit.
func withAutoscaler(p *evidence.Subject, found []diagnosis.Finding) []diagnosis.Finding {
	refusals := p.Events.Where(addsNoNode)
	scaleUps := p.Events.Where(addsNode).After(refusals.LastTime())
	if scaleUp, ok := scaleUps.Newest(); ok {
		began := scaleUps[0].First
		if began.Before(refusals.LastTime()) {
			began = scaleUps[0].Last
		}
		if p.Now.Sub(began) < scaleUpAllowance {
			return scalingUp(p, scaleUp, began, found[0]).Alone()
		}
		overdue := "a scale-up began " + evidence.Span(began, p.Now) + " ago, and has brought it no node"
		found[0] = found[0].Adding("; ", overdue).Citing(scaleUp.Evidence())
		return found
	}
	refusal, ok := refusals.Newest()
	if !ok {
		return found
	}
	why := refusalIn(refusal.Message)
	// Cluster Autoscaler goes on to say only that it backs off.
	if failure, ok := refusals.WithReason("FailedScaleUp").Newest(); ok && errtext.Mentions(why, "backoff") {
		why = failure.Message + " " + why
		found[0] = found[0].Citing(failure.Evidence())
	}
	found[0] = found[0].Adding("; the autoscaler adds no node: ", why).Citing(refusal.Evidence())
	return found
}

var groupURL = regexp.MustCompile(`https://\S*/`)

func scalingUp(p *evidence.Subject, scaleUp evidence.Event, began time.Time, refused diagnosis.Finding) diagnosis.Finding {
	nodes := groupURL.ReplaceAllString(errtext.After(scaleUp.Message, "scale-up: ", "schedule on: ", "schedule on "), "")
	return diagnosis.Found(CauseWaitingForScaleUp, "waits for a node from a scale-up that began %s ago",
		evidence.Span(began, p.Now)).
		Saying(strings.Trim(nodes, "[]{}")).Citing(scaleUp.Evidence()).
		Because(diagnosis.SourceStatus, "until then, "+refused.Summary).Try(p.WaitCommand())
}

var (
	overhead = regexp.MustCompile(`daemonset overhead=\{[^}]*\}, `)
	// requirementList is every label that a new node may have, which can run to a page.
	requirementList = regexp.MustCompile(`(?: and requirements |, requirements=)` +
		`(?:[\w./-]+ (?:In|NotIn|Exists|DoesNotExist)(?: \[[^\]]*\]| [<>]\d+)*(?:, )?)+`)
)

// refusalIn shortens an autoscaler's message. Karpenter answers for each node pool, and a pool whose
// taint the pod does not tolerate was not meant for it.
func refusalIn(message string) string {
	message = errtext.After(message, "Failed to schedule pod, ", "trigger scale-up: ", "new node is added): ")
	pools := strings.Split(overhead.ReplaceAllString(message, ""), "; ")
	meant := slices.DeleteFunc(slices.Clone(pools), func(pool string) bool {
		return strings.Contains(pool, "did not tolerate")
	})
	if len(meant) > 0 {
		pools = meant
	}
	message = strings.Join(pools, "; ")
	if len(message) > errtext.Limit {
		message = requirementList.ReplaceAllString(message, " ")
	}
	return message
}
