package wait

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/workload"
)

// replacementAllowance is how long a controller gets to replace a pod before the remaining ones
// are taken to be all of them.
const replacementAllowance = time.Second

// waitState is everything that decides a wait.
type waitState struct {
	Options
	snapshot *lifecycle.Snapshot

	judged, sawJobPod bool
	// original holds the pods that existed when the wait began.
	original map[types.UID]bool
	// ended holds each finished pod as it was before anyone deleted it.
	ended map[types.UID]*corev1.Pod
	// departed holds deleted pods whose name has not been taken again.
	departed      map[types.NamespacedName]*corev1.Pod
	lastDeparture time.Time
}

func newWaitState(opts Options) *waitState {
	opts.For = cmp.Or(opts.For, Ready)
	return &waitState{
		Options: opts, snapshot: &lifecycle.Snapshot{},
		original: map[types.UID]bool{}, ended: map[types.UID]*corev1.Pod{}, departed: map[types.NamespacedName]*corev1.Pod{},
	}
}

type judgement struct {
	Result
	progress Progress
	hopeless bool
}

// standing is where one pod is on its way to the goal.
type standing int

const (
	reached standing = iota
	underWay
	doomed
	// irrelevant pods are leftovers, whose place another pod takes.
	irrelevant
)

func (w *waitState) judge(now time.Time) judgement {
	w.judged, w.snapshot.Time = true, now
	j := judgement{Result: Result{Evidence: w.snapshot, Pods: w.candidates()}}
	if w.Workload != nil {
		if obj := w.snapshot.Object(*w.Workload); obj != nil {
			j.Workload = obj
		}
	}
	for _, name := range w.Names {
		if !slices.ContainsFunc(j.Pods, func(pod *corev1.Pod) bool { return pod.Name == name }) {
			j.Absent = append(j.Absent, name)
		}
	}
	if w.For == Deleted {
		j.Blocking, j.Met = j.Pods, len(j.Pods) == 0
		// A workload that wants pods is about to have some.
		if j.Workload != nil && w.wantsPods() {
			j.Met = false
		}
		j.Reason = text.Count(len(j.Pods), "pod") + " left"
		j.progress = Progress{State: j.Reason}
	} else {
		w.judgePods(&j, now)
	}
	return j
}

func (w *waitState) wantsPods() bool {
	r := w.rollout()
	job, isJob := w.snapshot.Object(*w.Workload).(*batchv1.Job)
	return r.Wanted > 0 && (!isJob || !r.Suspended && !workload.JobComplete(job) && workload.JobFailure(job) == nil)
}

func (w *waitState) candidates() []*corev1.Pod {
	pods := slices.AppendSeq(w.snapshot.Pods(), maps.Values(w.departed))
	for i, pod := range pods {
		if ended := w.ended[pod.UID]; ended != nil && w.For == Succeeded {
			pods[i] = ended
		}
	}
	slices.SortFunc(pods, evidence.ComparePods)
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		namesake := w.For == Deleted && len(w.Names) > 0 && !w.original[pod.UID]
		return namesake || w.Workload != nil && !slices.Contains(w.snapshot.Owners(pod), *w.Workload)
	})
}

func (w *waitState) judgePods(j *judgement, now time.Time) {
	var done, alive, lost int
	var failure, restart string
	var leftovers []*corev1.Pod
	causes := map[diagnosis.Cause]int{}
	for _, pod := range j.Pods {
		standing, finding := w.standingOf(pod, j.Pods, now)
		if n := evidence.RestartsOf(pod); w.NoRestarts && n > 0 && standing != irrelevant && pod.DeletionTimestamp == nil {
			restart = cmp.Or(restart, fmt.Sprintf("pod %s has had %s", pod.Name, text.Count(n, "restart")))
			if standing == reached {
				j.Blocking = append(j.Blocking, pod)
			}
		}
		switch standing {
		case reached:
			done++
			continue
		case irrelevant:
			leftovers = append(leftovers, pod)
			continue
		case doomed:
			lost++
			failure = cmp.Or(failure, fmt.Sprintf("pod %s will not %s: %s", pod.Name, w.verb(), finding.Cause))
		case underWay:
			alive++
		}
		causes[finding.Cause]++
		j.Blocking = append(j.Blocking, pod)
	}

	total := max(done+alive+lost+len(j.Absent), 1)
	j.Met = done == total
	switch {
	case w.Min > 0:
		total, j.Met = w.Min, done >= w.Min
		if done+alive+len(j.Absent) >= w.Min {
			failure = ""
		}
	case w.Workload == nil && len(w.Names) == 0:
		j.Met = j.Met && !w.moreToCome(j.Pods, now)
		for _, pod := range j.Pods {
			if c := workload.JobFailure(w.jobOf(pod)); c != nil && w.For == Succeeded {
				failure = cmp.Or(failure, fmt.Sprintf("job/%s has failed: %s", w.jobOf(pod).Name, c.Reason))
			}
		}
	}
	if w.Workload != nil {
		total, failure = w.judgeWorkload(j, done, total, failure)
	}
	j.progress = Progress{Done: min(done, total), Total: total, State: w.describe(j, done, total, causes)}
	j.Reason = j.progress.State
	switch {
	case restart != "" && (j.Met || !w.KeepWaiting):
		j.Met, j.hopeless, j.Reason = false, true, restart
	case !j.Met && failure != "" && !w.KeepWaiting:
		j.hopeless, j.Reason = true, failure
	}
	if j.Met {
		j.Pods = slices.DeleteFunc(j.Pods, func(pod *corev1.Pod) bool { return slices.Contains(leftovers, pod) })
	} else if len(j.Blocking) == 0 {
		j.Blocking = leftovers // all that there is to explain the wait by
	}
}

func (w *waitState) verb() string {
	if w.For == Succeeded {
		return "succeed"
	}
	return "become ready"
}

func (w *waitState) standingOf(pod *corev1.Pod, all []*corev1.Pod, now time.Time) (standing, diagnosis.Finding) {
	if w.For == Ready && steadilyReady(pod, now) {
		return reached, diagnosis.Finding{}
	}
	d := lifecycle.Diagnose(pod, w.snapshot, now)
	finding, permanent := d.Permanent()
	if !permanent {
		finding = d.Findings[0]
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	named, current := len(w.Names) > 0, w.snapshot.Pod(client.RefOf(pod))
	leaving := pod.DeletionTimestamp != nil || current == nil && !podfacts.Ended(pod)
	orphaned := w.jobsDecide() && evidence.Controller(pod).Kind == evidence.JobKind && w.jobOf(pod) == nil
	switch {
	case orphaned && (current == nil || current.DeletionTimestamp != nil):
		return irrelevant, finding
	case orphaned:
		return underWay, diagnosis.Finding{Cause: diagnosis.CausePodsPending} // its Job is yet to be seen, or it is about to follow it
	case finding.Cause == diagnosis.CauseSucceeded && w.For == Succeeded:
		return reached, finding
	case finding.Cause == diagnosis.CauseSucceeded && !named:
		return irrelevant, finding
	case leaving && (named || owner == nil && w.For == Succeeded):
		return underWay, finding // only a new pod of this name can mend it
	case leaving:
		return irrelevant, finding
	case !podfacts.Ended(pod) && podfacts.Holds(pod, corev1.DisruptionTarget):
		return underWay, finding // it is about to be deleted, and perhaps replaced
	case podfacts.Ended(pod) && named && evidence.Controller(pod).Kind == evidence.StatefulSetKind:
		return underWay, finding
	case podfacts.Ended(pod) && !named && w.replaced(pod, owner):
		return irrelevant, finding
	case podfacts.Ended(pod), permanent && !w.superseded(pod, all):
		return doomed, finding
	}
	return underWay, finding
}

// steadilyReady reports whether a pod is ready, and nothing in it says that this is about to end.
func steadilyReady(pod *corev1.Pod, now time.Time) bool {
	if pod.Status.Phase != corev1.PodRunning || !podfacts.Ready(pod) || pod.DeletionTimestamp != nil || podfacts.Holds(pod, corev1.DisruptionTarget) {
		return false
	}
	return !slices.ContainsFunc(evidence.ContainersOf(pod), func(c evidence.Container) bool {
		return c.Role != evidence.RoleInit && (c.State.Terminated != nil || c.State.Waiting != nil || c.OnProbation(now))
	})
}

// jobsDecide reports whether pods that have succeeded count only once their Jobs are complete.
func (w *waitState) jobsDecide() bool {
	return w.For == Succeeded && w.Workload == nil && len(w.Names) == 0 && w.Min == 0
}

// replaced reports whether a failed pod's controller makes another in its place.
func (w *waitState) replaced(pod *corev1.Pod, owner *metav1.OwnerReference) bool {
	if owner == nil {
		return false
	}
	if evidence.Controller(pod).Kind == evidence.JobKind {
		job := w.jobOf(pod)
		return job != nil && workload.JobFailure(job) == nil
	}
	// What other controllers do is not known, and a guess could turn a failure into a success.
	return slices.Contains([]schema.GroupKind{evidence.ReplicaSetKind, evidence.StatefulSetKind, evidence.DaemonSetKind, {Kind: "ReplicationController"}}, evidence.Controller(pod).Kind)
}

func (w *waitState) jobOf(pod *corev1.Pod) *batchv1.Job {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		if job := evidence.Lookup[*batchv1.Job](&w.snapshot.Store, evidence.Controller(pod).Kind, pod.Namespace, owner.Name); job != nil && job.UID == owner.UID {
			return job
		}
	}
	return nil
}

// superseded reports whether a broken pod is of a template that a rollout is replacing.
func (w *waitState) superseded(pod *corev1.Pod, all []*corev1.Pod) bool {
	if w.Workload != nil {
		r := w.rollout()
		return r.Unobserved || !workload.Current(&w.snapshot.Store, w.snapshot.Object(*w.Workload), pod)
	}
	revision := func(p *corev1.Pod) string {
		return p.Labels[appsv1.DefaultDeploymentUniqueLabelKey] + p.Labels[appsv1.ControllerRevisionHashLabelKey]
	}
	owner := w.snapshot.OwnerName(pod)
	return owner != "" && len(w.Names) == 0 && slices.ContainsFunc(all, func(other *corev1.Pod) bool {
		return revision(other) != revision(pod) && !other.CreationTimestamp.Before(&pod.CreationTimestamp) &&
			other.Namespace == pod.Namespace && w.snapshot.OwnerName(other) == owner
	})
}

// moreToCome reports whether the pods of a selector are not all that it should have.
func (w *waitState) moreToCome(pods []*corev1.Pod, now time.Time) bool {
	if w.For == Ready {
		return now.Sub(w.lastDeparture) < replacementAllowance
	}
	return w.incompleteJob(pods) != nil
}

func (w *waitState) incompleteJob(pods []*corev1.Pod) *batchv1.Job {
	for _, pod := range pods {
		if job := w.jobOf(pod); job != nil && !workload.JobComplete(job) {
			return job
		}
	}
	return nil
}

// judgeWorkload lets the workload's own status decide, unless a minimum was given.
func (w *waitState) judgeWorkload(j *judgement, done, total int, failure string) (int, string) {
	r := w.rollout()
	job, _ := j.Workload.(*batchv1.Job)
	if c := workload.JobFailure(job); c != nil {
		failure = fmt.Sprintf("%s has failed: %s", w.Workload, c.Reason)
	} else if workload.JobComplete(job) {
		failure = fmt.Sprintf("%s has already completed", w.Workload)
	}
	switch {
	case w.Min > 0:
	case w.For == Succeeded:
		if j.Met = workload.JobComplete(job); job != nil && job.Spec.Completions != nil {
			total = int(*job.Spec.Completions)
		}
	default:
		total, j.Met = max(int(r.Wanted), 1), (r.Complete() || job != nil && r.Wanted > 0) && done >= int(r.Wanted)
	}
	return total, failure
}

func (w *waitState) describe(j *judgement, done, total int, causes map[diagnosis.Cause]int) string {
	switch {
	case w.Workload != nil && j.Workload == nil:
		return w.Workload.String() + " does not exist"
	case len(j.Pods) == 0 && len(w.Names) == 0 && !j.Met:
		return "no pods match"
	}
	var details []string
	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		label := string(cause)
		if cause == diagnosis.CauseHealthy {
			label = "running"
		}
		details = append(details, fmt.Sprintf("%d %s", causes[cause], label))
	}
	if len(j.Absent) > 0 {
		details = append(details, "not found: "+text.Few(j.Absent))
	}
	if w.Workload != nil && !j.Met && done >= total && w.For == Ready {
		details = append(details, "rollout not finished")
	}
	if job := w.incompleteJob(j.Pods); job != nil && w.jobsDecide() && done >= total {
		details = append(details, "job/"+job.Name+" has not completed")
	}
	state := fmt.Sprintf("%d/%d pods %s", done, total, w.For)
	if details != nil {
		state += " (" + strings.Join(details, ", ") + ")"
	}
	return state
}

func (w *waitState) rollout() workload.Rollout {
	r, _ := workload.RolloutOf(w.snapshot.Object(*w.Workload))
	return r
}
