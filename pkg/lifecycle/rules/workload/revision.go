package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// revision is an earlier pod template of a workload.
type revision struct {
	number   int64
	template *corev1.PodTemplateSpec
}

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
		if slices.Contains(Kinds, key.Kind) {
			p.Object(key)
		}
	}
	owner := Of(p.Store, p.Pod)
	rollout, known := RolloutOf(owner)
	replace := p.OnPod("delete", "pod", p.Name).Changing()
	switch {
	case !known || rollout.Unobserved:
		return f
	case Stranded(p.Store, owner, p.Pod):
		f = f.Adding("; ", "the pod has an old revision, and is not replaced until it is deleted")
		f = f.Without(func(c diagnosis.Command) bool { return c.Changes })
		f.Next = slices.Insert(f.Next, 0, replace)
		return f
	case !Current(p.Store, owner, p.Pod):
		// Changing the template again would not touch this pod.
		return f.Without(func(c diagnosis.Command) bool { return c.Changes }).
			Because(diagnosis.SourceSpec, "the pod has an old revision of "+evidence.KeyOf(owner).String())
	}
	f = withChanges(p.Reader, owner, f)
	if keepsBrokenPods(owner) && slices.ContainsFunc(f.Next, func(c diagnosis.Command) bool { return c.Changes }) {
		f = f.Try(replace.Noting("after that, since this pod is not replaced by itself"))
	}
	return f
}

// keepsBrokenPods reports a workload whose controller does not give a new template to a pod that is not ready.
func keepsBrokenPods(owner evidence.Object) bool {
	rollout, _ := RolloutOf(owner)
	set, isSet := owner.(*appsv1.StatefulSet)
	return rollout.HeldBy == heldByOnDelete || isSet && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

// Stranded reports a pod of an old revision that is not ready, that its controller will not replace,
// and whose replacement would get the current revision.
func Stranded(s *evidence.Store, owner evidence.Object, pod *corev1.Pod) bool {
	if !keepsBrokenPods(owner) || Current(s, owner, pod) || podfacts.Ended(pod) || pod.DeletionTimestamp != nil {
		return false
	}
	set, isSet := owner.(*appsv1.StatefulSet)
	if !isSet {
		return true
	}
	ordinal, _ := strconv.Atoi(pod.Name[strings.LastIndexByte(pod.Name, '-')+1:])
	belowPartition := ordinal < int(partitionOf(set)) && pod.Labels[appsv1.StatefulSetRevisionLabel] == set.Status.CurrentRevision
	return set.Status.UpdateRevision != "" && !podfacts.Ready(pod) && !belowPartition
}

// withChanges says how the current template differs from the last good one, and how to go back.
func withChanges(r *evidence.Reader, owner evidence.Object, f diagnosis.Finding) diagnosis.Finding {
	rollout, _ := RolloutOf(owner)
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
	if rollout.Suspended {
		return f // a paused Deployment cannot be rolled back
	}
	to := fmt.Sprintf("--to-revision=%d", good.number)
	return f.Try(diagnosis.Kubectl(key.Namespace, "rollout", "undo", key.String(), to).Changing())
}

// lastGood returns the newest earlier revision that there is evidence of having been well.
func lastGood(r *evidence.Reader, owner evidence.Object, rollout Rollout) (revision, bool) {
	switch owner := owner.(type) {
	case *appsv1.Deployment:
		return lastGoodReplicaSet(r, owner, rollout)
	case *appsv1.StatefulSet:
		// The current revision stays what it was until every pod has the next one and is ready.
		old := owner.Status.CurrentRevision
		wasWell := owner.Status.CurrentReplicas == 0 && rollout.HeldBy == "" && keepsBrokenPods(owner) ||
			slices.Contains(readyRevisions(r, owner, rollout), old)
		if old != owner.Status.UpdateRevision && wasWell {
			return controllerRevision(r, owner, old)
		}
	case *appsv1.DaemonSet:
		var newest revision
		for _, hash := range readyRevisions(r, owner, rollout) {
			if found, ok := controllerRevision(r, owner, owner.Name+"-"+hash); ok && found.number > newest.number {
				newest = found
			}
		}
		return newest, newest.template != nil
	}
	return revision{}, false
}

// readyRevisions returns the revision labels of the pods that are ready and not current.
func readyRevisions(r *evidence.Reader, owner evidence.Object, rollout Rollout) []string {
	if rollout.Outdated+rollout.Kept <= 0 {
		return nil
	}
	r.Ask(rollout.Pods)
	key := evidence.KeyOf(owner)
	return evidence.Remember(r.Store, fmt.Sprint("ready revisions of ", key, " in ", key.Namespace), func() []string {
		revisions := sets.New[string]()
		for _, pod := range r.Store.PodsOf(key) {
			if podfacts.Ready(pod) && !Current(r.Store, owner, pod) {
				revisions.Insert(pod.Labels[appsv1.ControllerRevisionHashLabelKey])
			}
		}
		return sets.List(revisions)
	})
}

func controllerRevision(r *evidence.Reader, owner evidence.Object, name string) (revision, bool) {
	stored := evidence.Get[*appsv1.ControllerRevision](r, evidence.ControllerRevisionKind, owner.GetNamespace(), name)
	var patch struct {
		Spec struct{ Template *corev1.PodTemplateSpec }
	}
	if stored == nil || json.Unmarshal(stored.Data.Raw, &patch) != nil || patch.Spec.Template == nil {
		return revision{}, false
	}
	return revision{stored.Revision, patch.Spec.Template}, true
}

func revisionNumber(obj evidence.Object) int64 {
	number, _ := strconv.ParseInt(obj.GetAnnotations()[revisionAnnotation], 10, 64)
	return number
}

// freshRevision is for how long after its rollout a failure is still put down to a revision, once
// no pod of an earlier one is left to compare with.
const freshRevision = time.Hour

func lastGoodReplicaSet(r *evidence.Reader, d *appsv1.Deployment, rollout Rollout) (revision, bool) {
	var current *appsv1.ReplicaSet
	var earlier []*appsv1.ReplicaSet
	for _, set := range evidence.List[*appsv1.ReplicaSet](r, replicaSetsOf(rollout)) {
		switch number := revisionNumber(set); {
		case !metav1.IsControlledBy(set, d):
		case number == revisionNumber(d):
			current = set
		case number < revisionNumber(d):
			earlier = append(earlier, set)
		}
	}
	slices.SortFunc(earlier, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(revisionNumber(b), revisionNumber(a)) })
	i := slices.IndexFunc(earlier, func(set *appsv1.ReplicaSet) bool { return set.Status.AvailableReplicas > 0 })
	if i < 0 {
		hasPods := slices.ContainsFunc(earlier, func(set *appsv1.ReplicaSet) bool { return ptr.Deref(set.Spec.Replicas, 1) > 0 })
		if current == nil || len(earlier) == 0 || hasPods || !availableUnder(d, earlier[0], current, r.Now) {
			return revision{}, false
		}
		i = 0
	}
	return revision{revisionNumber(earlier[i]), &earlier[i].Spec.Template}, true
}

// availableUnder reports whether the Deployment was available until the current revision came.
func availableUnder(d *appsv1.Deployment, previous, current *appsv1.ReplicaSet, now time.Time) bool {
	available := deploymentCondition(d, appsv1.DeploymentAvailable)
	changed, rolledOut := available.LastTransitionTime.Time, current.CreationTimestamp.Time
	if available.Status == corev1.ConditionTrue {
		return now.Sub(rolledOut) < freshRevision
	}
	return changed.After(previous.CreationTimestamp.Time) && changed.Sub(rolledOut).Abs() < freshRevision
}
