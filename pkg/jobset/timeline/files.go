package timeline

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/why"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// FromFiles builds the timeline of the last run of a JobSet in a trace, a dump or saved objects.
// A trace must have been loaded with its versions. An empty namespace stands for any.
func FromFiles(saved *lifecycle.Snapshot, target model.Target) (*Timeline, error) {
	states, err := statesOf(saved, target)
	if err != nil {
		return nil, err
	}
	last := states[len(states)-1]
	js := last.js
	e := runEvidence{Now: saved.Time, Gone: map[types.UID]time.Time{}, Resizes: resizesIn(states), Missing: saved.Missing}
	e.JobSet, e.Since = js, states[0].js.Resizes().Since
	cutShort := last.deleted && !js.Finished()
	if cutShort {
		e.Now = last.at
	}
	belongs := history.Belongs(js, e.Since)
	e.Events = slices.DeleteFunc(slices.Collect(saved.AllEvents()), func(event *corev1.Event) bool { return !belongs(event) })
	for _, v := range lastVersions(saved, schema.GroupKind{Group: kueue.Group, Kind: "Workload"}, js.Namespace) {
		if w, ok := evidence.Decode[kueue.Workload](v.Object); ok {
			e.Workloads = append(e.Workloads, w)
		}
	}
	present, seen := e.addChildren(saved)
	e.complete(present, why.FirstFailures(present, seen), saved)
	if cutShort {
		e.State = model.StateDeleted
	}
	return build(e), nil
}

// addChildren adds the Jobs and pods of the run, and sorts them into those that were there at the
// end and those that had failed.
func (e *runEvidence) addChildren(saved *lifecycle.Snapshot) (present *model.Snapshot, seen why.Observed) {
	js := e.JobSet
	ofRun := func(obj evidence.Object) bool {
		return obj.GetNamespace() == js.Namespace && obj.GetLabels()[model.LabelName] == js.Name &&
			!obj.GetCreationTimestamp().Time.Before(e.Since)
	}
	var (
		jobs []*batchv1.Job
		pods []*corev1.Pod
	)
	for _, v := range lastVersions(saved, evidence.JobKind, js.Namespace) {
		job, ok := v.Object.(*batchv1.Job)
		if !ok || !ofRun(job) {
			continue
		}
		e.Jobs = append(e.Jobs, job)
		if model.JobFailed(job) {
			seen.FailedJobs = append(seen.FailedJobs, job)
		}
		if v.Action != evidence.ActionDeleted {
			jobs = append(jobs, job)
		}
	}
	for _, pod := range slices.DeleteFunc(saved.Pods(), func(pod *corev1.Pod) bool { return !ofRun(pod) }) {
		ref := client.RefOf(pod)
		if h := saved.History(ref); h != nil && !h.Gone.IsZero() {
			e.Gone[pod.UID] = h.Gone
			if h.Telling != nil && hasFailed(h.Telling) {
				pod = h.Telling
			}
		} else {
			pods = append(pods, pod)
		}
		e.Pods = append(e.Pods, pod)
		if !hasFailed(pod) {
			continue
		}
		seen.Pods = append(seen.Pods, pod)
		for _, status := range podfacts.ContainerStatuses(pod) {
			key := evidence.LogKey{Pod: ref, Container: status.Name, Previous: status.State.Terminated == nil}
			if log := saved.LogText(key); log != "" {
				seen.Logs = append(seen.Logs, key.Log(log))
			}
		}
	}
	return model.NewSnapshot(js, jobs, pods), seen
}

func hasFailed(pod *corev1.Pod) bool {
	_, failed := model.FailureTime(pod)
	return failed
}

// state is a JobSet at one time.
type state struct {
	js      *model.JobSet
	at      time.Time
	deleted bool
}

// statesOf returns the states of the last run, in order. There is at least one.
func statesOf(saved *lifecycle.Snapshot, target model.Target) (states []state, err error) {
	for _, v := range versions(saved, model.Kind.GroupKind(), target.Namespace) {
		if v.Object.GetName() != target.Name {
			continue
		}
		js, ok := evidence.Decode[model.JobSet](v.Object)
		if !ok {
			return nil, fmt.Errorf("JobSet %q in the input does not have the fields of a JobSet", target.Name)
		}
		if len(states) > 0 {
			before := states[len(states)-1].js
			if before.Namespace != js.Namespace {
				return nil, fmt.Errorf("JobSet %q is in both %s and %s namespace; choose one with -n", js.Name,
					before.Namespace, js.Namespace)
			}
			// A scale goes on with the run of the JobSet that it replaces, and a restart does not.
			if before.UID != js.UID && (!js.Succeeds(before) || before.Finished()) {
				states = nil
			}
		}
		states = append(states, state{js, v.Time, v.Action == evidence.ActionDeleted})
	}
	if len(states) == 0 {
		return nil, fmt.Errorf("the input holds no JobSet %q; record one with \"kubectl vk pod trace\", "+
			"or save it with its Jobs, pods and events", target.Name)
	}
	return states, nil
}

// resizesIn takes the resizes that a trace saw, whoever made them, and those noted from before it.
func resizesIn(states []state) []model.Resize {
	resizes := states[0].js.Resizes().Changes
	for i, now := range states[1:] {
		for _, rjob := range now.js.Spec.ReplicatedJobs {
			if before := states[i].js.ReplicatedJob(rjob.Name); before != nil && before.Size() != rjob.Size() {
				resizes = append(resizes, model.Resize{Time: second(now.at), ReplicatedJob: rjob.Name, From: before.Size(),
					To: rjob.Size()})
			}
		}
	}
	return resizes
}

// lastVersions returns the last state of each object of a kind, namesakes included.
func lastVersions(saved *lifecycle.Snapshot, kind schema.GroupKind, namespace string) (last []evidence.Version) {
	position := map[types.UID]int{}
	for _, v := range versions(saved, kind, namespace) {
		if i, known := position[v.Object.GetUID()]; known {
			last[i] = v
		} else {
			position[v.Object.GetUID()] = len(last)
			last = append(last, v)
		}
	}
	return last
}

// versions returns the states that a trace recorded or, from other files, the one that was saved.
// An empty namespace stands for any.
func versions(saved *lifecycle.Snapshot, kind schema.GroupKind, namespace string) []evidence.Version {
	all := slices.Clone(saved.Origin.Versions(kind))
	if len(all) == 0 {
		for _, obj := range evidence.Select[evidence.Object](&saved.Store, evidence.Query{Kind: kind}) {
			all = append(all, evidence.Version{Time: saved.Time, Action: evidence.ActionListed, Object: obj})
		}
	}
	return slices.DeleteFunc(all, func(v evidence.Version) bool {
		return namespace != "" && v.Object.GetNamespace() != namespace
	})
}
