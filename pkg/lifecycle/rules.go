package lifecycle

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/containers"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/described"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/ending"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/network"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/objects"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/queue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/scheduling"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/setup"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/storage"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// podRules each return the root causes that they recognise, or nothing to let the next one try.
// The order matters: an earlier rule's cause produces the symptoms that later rules look for.
// An evicted pod's container, for one, has exit code 137.
var podRules = []func(*evidence.Subject) []diagnosis.Finding{
	ending.Deletion,
	ending.Disruption,
	setup.ProviderFailure,
	ending.Rejection,
	ending.StoppedByNode,
	described.Stopped,
	ending.StoppedServer,
	ending.Succeeded,
	ending.NodeHealth,
	described.Unsettled,
	queue.HeldPod,
	scheduling.Explain,
	setup.StaticPredecessor,
	storage.Health,
	setup.Explain,
	containers.FailedUnderTrace,
	containers.Explain,
	ending.PartlyCompleted,
	ending.ReadinessGates,
	containers.Resize,
	ending.Healthy,
	ending.NotStarted,
}

// podRefinements each add to a finding of a pod that is not well, in this order.
var podRefinements = []func(*evidence.Subject, diagnosis.Finding) diagnosis.Finding{
	network.FollowLog,
	queue.StoppedPod,
	workload.WithRevision,
}

// refusalRefinements each add to the finding for pods that the API server refused with the message.
var refusalRefinements = []func(r *evidence.Reader, message string, f diagnosis.Finding) diagnosis.Finding{
	network.FollowWebhook,
}

// objectRules holds the kinds that have rules of their own. The others get [workload.ExplainAny].
var objectRules = map[schema.GroupKind]evidence.ObjectRule{
	evidence.DeploymentKind:  workload.Explain,
	evidence.ReplicaSetKind:  workload.Explain,
	evidence.StatefulSetKind: workload.Explain,
	evidence.DaemonSetKind:   workload.Explain,
	evidence.JobKind:         workload.Explain,
	evidence.ReservationKind: scheduling.ExplainReservation,
	evidence.ServiceKind:     network.ExplainService,
	network.IngressKind:      network.ExplainIngress,
	evidence.ClaimKind:       objects.ExplainClaim,
	evidence.CronJobKind:     objects.ExplainCronJob,
	objects.AutoscalerKind:   objects.ExplainAutoscaler,
	objects.BudgetKind:       objects.ExplainBudget,
	evidence.NodeKind:        objects.ExplainNode,
	evidence.NamespaceKind:   objects.ExplainNamespace,
}

// allRules applies the tables above.
type allRules struct{}

func (allRules) Pod(p *evidence.Subject) []diagnosis.Finding {
	known := sync.OnceValue(func() secrets.Masker { return secrets.Of(&p.Spec) })
	maskLongMessages(p, known)
	findings := rootCauses(p)
	for i, f := range findings {
		if p.Status.Phase == corev1.PodFailed && p.DeletionTimestamp == nil {
			// Whatever the cause, and even if it is unknown, the pod has failed and stays so.
			f = f.As(diagnosis.Failing).Final()
		}
		if f.Verdict != diagnosis.Healthy {
			for _, refine := range podRefinements {
				f = refine(p, f)
			}
		}
		if !p.Gone.IsZero() {
			f = f.Becausef(diagnosis.SourceStatus, "this is its last state: the pod was gone at %s", text.Stamp(p.Gone))
			f.Next = nil
		}
		if f.Verdict != diagnosis.Healthy {
			f = masked(f, known())
		}
		findings[i] = f
	}
	return findings
}

func rootCauses(p *evidence.Subject) []diagnosis.Finding {
	if p.Status.Phase == "" && p.UID == "" {
		const summary = "the pod has no status: this is a manifest, not a pod read from a cluster"
		return diagnosis.Found(diagnosis.CauseUnknown, summary).Try(p.ShowYAML()).Alone()
	}
	for _, rule := range podRules {
		if found := rule(p); len(found) > 0 {
			return found
		}
	}
	return ending.Unexplained(p).Alone()
}

func (allRules) Object(r *evidence.Reader, obj evidence.Object) evidence.Report {
	rule, ok := objectRules[evidence.KindOf(obj)]
	if !ok {
		rule = workload.ExplainAny
	}
	return maskedReport(queue.HeldObject(r, obj, rule(r, obj)), obj)
}

func (allRules) Refusal(r *evidence.Reader, message string, f diagnosis.Finding) diagnosis.Finding {
	for _, refine := range refusalRefinements {
		f = refine(r, message, f)
	}
	return f
}
