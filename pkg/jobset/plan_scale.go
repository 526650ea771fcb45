package jobset

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// maxReplicas keeps a slip of the finger from flooding the cluster, and the saved record within a ConfigMap.
const maxReplicas = 10_000

// planScale decides a scale. editable is whether the server takes the new size as an edit.
func planScale(s *snapshot, opts ScaleOptions, editable bool) (*Plan, error) {
	rjob, err := chooseReplicatedJob(s.js, opts.ReplicatedJob)
	if err != nil {
		return nil, err
	}
	if err := checkPreconditions(s.js, rjob, opts); err != nil {
		return nil, err
	}
	p := newPlan(chooseMethod(s, rjob, opts, editable))
	p.ReplicatedJob, p.From, p.To = rjob.Name, rjob.size(), opts.target(rjob.size())
	if p.To.Replicas > max(maxReplicas, p.From.Replicas) || int64(p.To.Replicas)*int64(p.To.Pods) > math.MaxInt32 {
		return nil, refuse(s.js.Name, fmt.Sprintf("%s is too large", p.To),
			fmt.Sprintf("the limits are %d Jobs and %d pods", maxReplicas, math.MaxInt32))
	}
	p.divideJobs(s)
	if p.Method == MethodNone {
		if opts.Pods != nil && !s.js.finished() {
			checkResizedByHand(p, s, rjob)
		}
		return p, p.settle(s.js.Name, opts.Force)
	}

	checkAlive(p, s.js)
	checkNamesFreed(p, s)
	if opts.Pods != nil {
		checkPods(p, s, rjob)
	} else {
		checkReplicas(p, s, rjob)
	}
	if p.replaces() {
		checkReplaceable(p, s)
	} else {
		checkEditable(p, s.js)
	}
	warnOfWrittenSizes(p, s.js)
	return p, p.settle(s.js.Name, opts.Force)
}

func chooseReplicatedJob(js *object, name string) (*replicatedJob, error) {
	names := js.replicatedJobNames()
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	switch rjob, _ := js.replicatedJob(name); {
	case rjob != nil:
		return rjob, nil
	case len(names) == 0:
		return nil, fmt.Errorf("JobSet %q has no replicated jobs", js.Name)
	case name == "":
		return nil, fmt.Errorf("JobSet %q has %d replicated jobs; choose one with -r: %s", js.Name, len(names), strings.Join(names, ", "))
	default:
		return nil, fmt.Errorf("JobSet %q has no replicated job %q; it has: %s", js.Name, name, strings.Join(names, ", "))
	}
}

func checkPreconditions(js *object, rjob *replicatedJob, opts ScaleOptions) error {
	if want := opts.CurrentPods; want != nil && *want != rjob.pods() {
		return refuse(js.Name, fmt.Sprintf("%s has %s per Job, not %d", rjob.Name, plural(rjob.pods(), "pod"), *want), "correct --current-pods or leave it out")
	}
	if want := opts.CurrentReplicas; want != nil && *want != rjob.replicas() {
		return refuse(js.Name, fmt.Sprintf("%s has %s, not %d", rjob.Name, plural(rjob.replicas(), "Job"), *want), "correct --current-replicas or leave it out")
	}
	return nil
}

func (o ScaleOptions) validate() error {
	switch {
	case (o.Pods == nil) == (o.Replicas == nil):
		return errors.New("exactly one of Pods and Replicas must be set")
	case o.Pods != nil && *o.Pods < 1:
		return errors.New("a Job needs at least 1 pod; to stop every pod, suspend the JobSet")
	case o.Replicas != nil && *o.Replicas < 0:
		return errors.New("the number of Jobs cannot be negative")
	case o.Strategy != "" && o.Strategy != KeepRunning && o.Strategy != Recreate:
		return fmt.Errorf("unknown strategy %q", o.Strategy)
	}
	return nil
}

func (o ScaleOptions) target(from Size) Size {
	return Size{Replicas: ptr.Deref(o.Replicas, from.Replicas), Pods: ptr.Deref(o.Pods, from.Pods)}
}

func chooseMethod(s *snapshot, rjob *replicatedJob, opts ScaleOptions, editable bool) Method {
	to := opts.target(rjob.size())
	if to == rjob.size() {
		// An edit that was interrupted, or made by hand, leaves the surplus Jobs running.
		surplus := slices.ContainsFunc(s.jobs, func(job *batchv1.Job) bool {
			return job.Labels[labelReplicatedJob] == rjob.Name && !s.js.wants(job) && job.DeletionTimestamp == nil
		})
		if opts.Replicas != nil && surplus {
			return MethodInPlace
		}
		return MethodNone
	}
	switch {
	case opts.Strategy == Recreate:
		return MethodRecreate
	case opts.Pods != nil, editable && safeToEditReplicas(s, rjob, to):
		return MethodInPlace
	default:
		return MethodReplace
	}
}

// safeToEditReplicas rules out two edits that the controller mishandles. It counts the successes
// of surplus Jobs until they are deleted, and it never resizes its per-Job restart counters.
func safeToEditReplicas(s *snapshot, rjob *replicatedJob, to Size) bool {
	if all, _ := s.js.restarts(); all != s.js.Status.Restarts {
		return false
	}
	return !slices.ContainsFunc(s.current(rjob), func(job *batchv1.Job) bool {
		return jobIndex(job) >= to.Replicas && jobSucceeded(job)
	})
}

func checkAlive(p *Plan, js *object) {
	switch {
	case js.DeletionTimestamp != nil:
		p.forbid("it is being deleted", "submit it again at the new size once it is gone")
	case js.finished():
		p.forbid("it has already finished", "run it again with `"+js.command("restart").String()+"`, then scale it")
	}
}

// checkNamesFreed finds Jobs of an earlier shrink that still hold a name which the plan needs. The
// controller is not told when they go, and backs off for up to 17 minutes before it tries again.
func checkNamesFreed(p *Plan, s *snapshot) {
	var held []string
	for _, job := range s.strays {
		if job.DeletionTimestamp != nil && slices.Contains(p.Start, job.Name) {
			held = append(held, job.Name)
		}
	}
	if len(held) > 0 {
		p.forbid("it needs the name of a Job that is still being deleted: "+some(held), "try again once that is gone")
	}
}

// checkEditable looks at who else has a say in a JobSet that is edited in place.
func checkEditable(p *Plan, js *object) {
	if js.managedByKueue() {
		p.discourage("Kueue manages it, and would stop every pod and queue it again at the new size", "pass --force to accept that")
	}
	for _, m := range managers(js) {
		p.warn("%s manages this JobSet and may put the old size back", m.name)
	}
	if js.managedElsewhere() {
		p.warn("%s runs this JobSet, so there are no Jobs here to confirm the change", js.Spec.ManagedBy)
	}
}
