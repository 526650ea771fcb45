package lifecycle

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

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
