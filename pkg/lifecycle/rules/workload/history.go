package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// revision is an earlier pod template of a workload.
type revision struct {
	number   int64
	template *corev1.PodTemplateSpec
	// unproven is set if nothing shows any more whether it was well.
	unproven bool
}

// lastGood returns the newest earlier revision that was well, or else the one that has just been replaced.
func lastGood(r *evidence.Reader, owner evidence.Object, rollout evidence.Rollout) (revision, bool) {
	switch owner := owner.(type) {
	case *appsv1.Deployment:
		return lastGoodReplicaSet(r, owner, rollout)
	case *appsv1.StatefulSet:
		// The current revision stays what it was until every pod has the next one and is ready.
		old := owner.Status.CurrentRevision
		if slices.Contains(readyRevisions(r, owner, rollout), old) {
			return controllerRevision(r, owner, old)
		}
	case *appsv1.DaemonSet:
		var newest revision
		for _, hash := range readyRevisions(r, owner, rollout) {
			if found, ok := controllerRevision(r, owner, owner.Name+"-"+hash); ok && found.number > newest.number {
				newest = found
			}
		}
		if newest.template != nil {
			return newest, true
		}
	default:
		return revision{}, false
	}
	return justReplaced(r, owner, rollout)
}

// justReplaced returns the revision before a fresh one that has replaced all its pods.
func justReplaced(r *evidence.Reader, owner evidence.Object, rollout evidence.Rollout) (revision, bool) {
	if rollout.Outdated+rollout.Kept > 0 || owner.GetGeneration() < 2 {
		return revision{}, false
	}
	history := evidence.List[*appsv1.ControllerRevision](r, revisionsOf(rollout, evidence.ControllerRevisionKind))
	history = slices.DeleteFunc(history, func(c *appsv1.ControllerRevision) bool { return !metav1.IsControlledBy(c, owner) })
	slices.SortFunc(history, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(b.Revision, a.Revision) })
	if len(history) < 2 || r.Now.Sub(history[0].CreationTimestamp.Time) >= freshRevision {
		return revision{}, false
	}
	previous, ok := controllerRevision(r, owner, history[1].Name)
	previous.unproven = true
	return previous, ok
}

// readyRevisions returns the revision labels of the pods that are ready and not current.
func readyRevisions(r *evidence.Reader, owner evidence.Object, rollout evidence.Rollout) []string {
	if rollout.Outdated+rollout.Kept <= 0 {
		return nil
	}
	r.Ask(rollout.Pods)
	key := evidence.KeyOf(owner)
	return evidence.Remember(r.Store, fmt.Sprint("ready revisions of ", key, " in ", key.Namespace), func() []string {
		revisions := sets.New[string]()
		for _, pod := range r.Store.PodsOf(key) {
			if podfacts.Ready(pod) && !evidence.UpToDate(r.Store, owner, pod) {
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
	return revision{number: stored.Revision, template: patch.Spec.Template}, true
}

func revisionNumber(obj evidence.Object) int64 {
	number, _ := strconv.ParseInt(obj.GetAnnotations()[evidence.RevisionAnnotation], 10, 64)
	return number
}

// freshRevision is for how long after its rollout a failure is still put down to a revision, once
// no pod of an earlier one is left to compare with.
const freshRevision = time.Hour

func lastGoodReplicaSet(r *evidence.Reader, d *appsv1.Deployment, rollout evidence.Rollout) (revision, bool) {
	var current *appsv1.ReplicaSet
	var earlier []*appsv1.ReplicaSet
	for _, set := range evidence.List[*appsv1.ReplicaSet](r, revisionsOf(rollout, evidence.ReplicaSetKind)) {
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
	return revision{number: revisionNumber(earlier[i]), template: &earlier[i].Spec.Template}, true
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
