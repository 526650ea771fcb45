package workload

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// notTheTemplate holds the areas whose causes strike a pod whatever its template says.
var notTheTemplate = []diagnosis.Area{diagnosis.Stopping, diagnosis.Deletion, diagnosis.Resizing}

// WithRevision adds to the finding of a failing pod what its workload's revisions say: what changed
// since the last good one, or that the template has been mended and the pod has not followed.
func WithRevision(p *evidence.Subject, f diagnosis.Finding) diagnosis.Finding {
	declared, _ := f.Cause.Declaration()
	revised := []schema.GroupKind{evidence.ReplicaSetKind, evidence.StatefulSetKind, evidence.DaemonSetKind}
	if f.Verdict != diagnosis.Failing || slices.Contains(notTheTemplate, declared.Area) ||
		!slices.Contains(revised, evidence.Controller(p.Pod).Kind) {
		return f
	}
	for _, key := range p.Store.Owners(p.Pod) {
		if slices.Contains(evidence.WorkloadKinds, key.Kind) {
			p.Object(key)
		}
	}
	owner := evidence.WorkloadOf(p.Store, p.Pod)
	rollout, known := evidence.RolloutOf(owner)
	replace := p.OnPod("delete", "pod", p.Name).Changing()
	switch {
	case !known || rollout.Unobserved:
		return f
	case Stranded(p.Store, owner, p.Pod):
		f = f.Adding("; ", "the pod has an old revision, and is not replaced until it is deleted")
		f = f.Without(changesCluster)
		f.Next = slices.Insert(f.Next, 0, replace)
		return f
	case !evidence.UpToDate(p.Store, owner, p.Pod):
		// Changing the template again would not touch this pod.
		return f.Without(changesCluster).
			Because(diagnosis.SourceSpec, "the pod has an old revision of "+evidence.KeyOf(owner).String())
	}
	f = withChanges(p.Reader, owner, f)
	if keepsBrokenPods(owner) && slices.ContainsFunc(f.Next, changesCluster) {
		f = f.Try(replace.Noting("after that, since this pod is not replaced by itself"))
	}
	return f
}

func changesCluster(c diagnosis.Command) bool { return c.Changes }

// keepsBrokenPods reports a workload whose controller does not give a new template to a pod that is not ready.
func keepsBrokenPods(owner evidence.Object) bool {
	rollout, _ := evidence.RolloutOf(owner)
	set, isSet := owner.(*appsv1.StatefulSet)
	return rollout.HeldBy == evidence.HeldByOnDelete || isSet && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

// Stranded reports a pod of an old revision that is not ready, that its controller will not replace,
// and whose replacement would get the current revision.
func Stranded(s *evidence.Store, owner evidence.Object, pod *corev1.Pod) bool {
	if !keepsBrokenPods(owner) || evidence.UpToDate(s, owner, pod) || podfacts.Ended(pod) || pod.DeletionTimestamp != nil {
		return false
	}
	set, isSet := owner.(*appsv1.StatefulSet)
	if !isSet {
		return true
	}
	ordinal, _ := strconv.Atoi(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:])
	belowPartition := ordinal < int(evidence.PartitionOf(set)) &&
		pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.CurrentRevision
	return set.Status.UpdateRevision != "" && !podfacts.Ready(pod) && !belowPartition
}

// withChanges says how the current template differs from the last good one, and how to go back.
func withChanges(r *evidence.Reader, owner evidence.Object, f diagnosis.Finding) diagnosis.Finding {
	rollout, _ := evidence.RolloutOf(owner)
	good, ok := lastGood(r, owner, rollout)
	if !ok {
		return f
	}
	key := evidence.KeyOf(owner)
	changes := evidence.Remember(r.Store, fmt.Sprint("changes of ", key, " in ", key.Namespace), func() []diagnosis.Change {
		return compareTemplates(good.template, rollout.Template)
	})
	f.Changes = slices.Clone(changes[:min(len(changes), maxChanges)])
	if more := len(changes) - maxChanges; more > 0 {
		f = f.Becausef(diagnosis.SourceSpec, "%s since revision %d not shown", text.Count(more, "more change"), good.number)
	}
	if good.unproven {
		f = f.Becausef(diagnosis.SourceSpec, "compared with revision %d, of which no pod is left to show that it was well",
			good.number)
	}
	if rollout.Suspended {
		return f // a paused Deployment cannot be rolled back
	}
	to := fmt.Sprintf("--to-revision=%d", good.number)
	return f.Try(diagnosis.Kubectl(key.Namespace, "rollout", "undo", key.String(), to).Changing())
}
