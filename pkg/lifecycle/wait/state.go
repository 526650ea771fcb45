package wait

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// state is all that a wait has seen. Only its streams change it.
type state struct {
	Options
	snapshot *lifecycle.Snapshot
	now      time.Time
	// wants is what the rules looked for in the last judgement, where their answer decides the wait.
	wants *evidence.Wants

	// outage is set while a stream of supporting evidence is down, so that its objects may be out of date.
	outage bool
	// judged is set once the first lists are in.
	judged bool
	// original holds the objects that existed then, and seen the names of all that ever did.
	original sets.Set[types.UID]
	seen     sets.Set[evidence.Key]
	// wasReady holds the pods that were seen ready.
	wasReady sets.Set[types.UID]
	// ended holds each finished pod as it was before anyone deleted it.
	ended map[types.UID]*corev1.Pod
	// departed holds deleted pods whose name has not been taken again, in a wait for success.
	departed map[evidence.Key]*corev1.Pod
	// removed holds the Jobs that are kept in the snapshot although they were deleted.
	removed sets.Set[types.UID]
	// justDeparted is set if a pod with a controller has left since the last judgement.
	justDeparted  bool
	lastDeparture time.Time
}

func newState(opts Options) *state {
	opts.For = cmp.Or(opts.For, Ready)
	return &state{
		Options: opts, snapshot: &lifecycle.Snapshot{}, wants: &evidence.Wants{},
		original: sets.New[types.UID](), seen: sets.New[evidence.Key](), wasReady: sets.New[types.UID](),
		ended: map[types.UID]*corev1.Pod{}, departed: map[evidence.Key]*corev1.Pod{}, removed: sets.New[types.UID](),
	}
}

func (s *state) store() *evidence.Store { return &s.snapshot.Store }

// explain applies the rules of an object's kind, and has the streams follow what they look for.
func (s *state) explain(obj evidence.Object) evidence.Report {
	r := s.snapshot.Reader(s.now)
	r.Wants = s.wants
	report, _ := r.Explain(obj)
	return report
}

// whySuspended returns the cause that holds a Job, and the failure of the wait if it will do so for good.
func (s *state) whySuspended(job evidence.Object) (cause, failure string) {
	own := s.explain(job).Findings
	if f, final := diagnosis.FirstPermanent(own); final {
		return string(f.Cause), fmt.Sprintf("%s will not start: %s", evidence.KeyOf(job), f.Cause)
	}
	if len(own) == 0 || own[0].Cause == diagnosis.CauseWorkloadSuspended {
		return "suspended", ""
	}
	return string(own[0].Cause), ""
}

func isSuspendedJob(obj evidence.Object) bool {
	job, ok := obj.(*batchv1.Job)
	return ok && ptr.Deref(job.Spec.Suspend, false) && !evidence.JobComplete(job) && evidence.JobFailure(job) == nil
}

// observe takes in one change of any object.
func (s *state) observe(obj evidence.Object, deleted bool) {
	key := evidence.KeyOf(obj)
	if !s.judged {
		s.original.Insert(obj.GetUID())
	}
	s.seen.Insert(key)
	// Two streams may carry the same object, and one may lag.
	if stored := s.snapshot.Object(key); stored != nil && !deleted {
		order, err := resourceversion.CompareResourceVersion(obj.GetResourceVersion(), stored.GetResourceVersion())
		if err == nil && order < 0 {
			return
		}
	}
	if pod, ok := obj.(*corev1.Pod); ok {
		s.observePod(pod, deleted)
	}
	switch {
	case !deleted:
		s.snapshot.Put(obj)
	case s.outlivesDeletion(obj):
		s.snapshot.Put(obj)
		s.removed.Insert(obj.GetUID())
	default:
		s.snapshot.Remove(obj)
	}
}

// outlivesDeletion reports a Job whose last state is the answer: one that is cleaned up as it
// completes has completed, and one that is deleted halfway has not.
func (s *state) outlivesDeletion(obj evidence.Object) bool {
	if evidence.KindOf(obj) != evidence.JobKind || s.For == Deleted {
		return false
	}
	return evidence.JobComplete(obj) || evidence.JobFailure(obj) != nil || s.jobsDecide()
}

// jobsDecide reports whether pods that have succeeded count only once their Jobs are complete.
func (s *state) jobsDecide() bool { return s.For == Succeeded && len(s.Targets) == 0 && s.Min == 0 }

func (s *state) observePod(pod *corev1.Pod, deleted bool) {
	leaving := pod.DeletionTimestamp != nil || deleted || pod.Status.Phase == corev1.PodFailed
	if leaving && s.judged && metav1.GetControllerOfNoCopy(pod) != nil {
		s.justDeparted = true
	}
	if podfacts.Ready(pod) {
		s.wasReady.Insert(pod.UID)
	}
	// A pod that ends and is deleted in one breath has still ended. One that ends because it is
	// being deleted has not.
	if podfacts.Ended(pod) && pod.DeletionTimestamp == nil {
		s.ended[pod.UID] = pod
	}
	delete(s.departed, evidence.KeyOf(pod))
	if deleted && s.For == Succeeded {
		s.departed[evidence.KeyOf(pod)] = pod
	} else if deleted {
		delete(s.ended, pod.UID)
	}
}

// pods returns the pods that pass the test. In a wait for success they include those that are gone,
// and each is as it was when it ended.
func (s *state) pods(test func(*corev1.Pod) bool) []*corev1.Pod {
	pods := slices.AppendSeq(s.snapshot.Pods(), maps.Values(s.departed))
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !test(pod) })
	for i, pod := range pods {
		if ended := s.ended[pod.UID]; ended != nil && s.For == Succeeded {
			pods[i] = ended
		}
	}
	slices.SortFunc(pods, evidence.ComparePods)
	return pods
}
