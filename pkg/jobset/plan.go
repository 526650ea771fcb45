package jobset

import (
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
)

// Size is the shape of a replicated job.
type Size struct {
	// Replicas is the number of Jobs.
	Replicas int32 `json:"replicas"`
	// Pods is the parallelism of each Job.
	Pods int32 `json:"pods"`
}

// String reads like "2 Jobs of 4 pods".
func (s Size) String() string { return plural(s.Replicas, "Job") + " of " + plural(s.Pods, "pod") }

// Method is how a change is made.
type Method string

const (
	// MethodNone means that the JobSet is already as asked.
	MethodNone Method = "None"
	// MethodInPlace edits the JobSet.
	MethodInPlace Method = "InPlace"
	// MethodReplace replaces the JobSet and hands its Jobs to the new one.
	MethodReplace Method = "Replace"
	// MethodRecreate replaces the JobSet and starts every Job again.
	MethodRecreate Method = "Recreate"
)

// Plan is what a change does. A dry run and a real run make the same one.
type Plan struct {
	Method Method `json:"method"`
	// ReplicatedJob, From and To are empty in the plan of a restart.
	ReplicatedJob string `json:"replicatedJob,omitempty"`
	From          Size   `json:"from,omitzero"`
	To            Size   `json:"to,omitzero"`
	// Start, Stay and Stop name Jobs. One that is recreated is in both Stop and Start.
	Start []string `json:"start"`
	Stay  []string `json:"stay"`
	Stop  []string `json:"stop"`
	// Resumed is set in the plan that finishes an interrupted change.
	Resumed bool `json:"resumed,omitempty"`
	// Warnings include each refusal that Force overrode.
	Warnings []string `json:"warnings"`

	objections []objection
}

// Destructive reports whether the plan replaces the JobSet or deletes Jobs.
func (p *Plan) Destructive() bool { return p.replaces() || len(p.Stop) > 0 }

func (p *Plan) replaces() bool { return p.Method == MethodReplace || p.Method == MethodRecreate }

func newPlan(method Method) *Plan {
	return &Plan{Method: method, Start: []string{}, Stay: []string{}, Stop: []string{}, Warnings: []string{}}
}

// objection is a reason not to carry out a plan.
type objection struct {
	reason, wayOut string
	forceable      bool
}

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *Plan) forbid(reason, wayOut string) {
	p.objections = append(p.objections, objection{reason: reason, wayOut: wayOut})
}

func (p *Plan) discourage(reason, wayOut string) {
	p.objections = append(p.objections, objection{reason: reason, wayOut: wayOut, forceable: true})
}

// RefusedError says why a change was not made. The cluster is as it was.
type RefusedError struct {
	JobSet string
	// Reasons each end with a way out.
	Reasons []string
	// Forceable is set when Force would override every reason.
	Forceable bool
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("refusing to change JobSet %q: %s", e.JobSet, strings.Join(e.Reasons, ". Also, "))
}

func refuse(jobSet, reason, wayOut string) error {
	return &RefusedError{JobSet: jobSet, Reasons: []string{reason + "; " + wayOut}}
}

// settle turns the objections so far into an error or, where force overrides them, into warnings.
func (p *Plan) settle(jobSet string, force bool) error {
	refusal := &RefusedError{JobSet: jobSet, Forceable: true}
	// Offering --force for one reason would mislead while another stands whatever is passed.
	absolute := slices.ContainsFunc(p.objections, func(o objection) bool { return !o.forceable })
	for _, o := range p.objections {
		switch {
		case !o.forceable, !force && !absolute:
			refusal.Reasons = append(refusal.Reasons, o.reason+"; "+o.wayOut)
			refusal.Forceable = o.forceable
		case force:
			p.warn("forced: %s", o.reason)
		}
	}
	p.objections = nil
	if len(refusal.Reasons) > 0 {
		return refusal
	}
	return nil
}

// replicasAfter is the number of Jobs that rjob has once the plan is carried out.
func (p *Plan) replicasAfter(rjob *replicatedJob) int32 {
	if rjob.Name == p.ReplicatedJob {
		return p.To.Replicas
	}
	return rjob.replicas()
}

// stops reports whether the plan deletes a Job.
func (p *Plan) stops(job *batchv1.Job) bool {
	return p.Method == MethodRecreate || job.Labels[labelReplicatedJob] == p.ReplicatedJob && jobIndex(job) >= p.To.Replicas
}

// divideJobs fills in Start, Stay and Stop.
func (p *Plan) divideJobs(s *snapshot) {
	staying := map[string]bool{}
	for _, job := range s.jobs {
		if p.stops(job) {
			p.Stop = append(p.Stop, job.Name)
		} else {
			p.Stay = append(p.Stay, job.Name)
			staying[job.Name] = true
		}
	}
	for i := range s.js.Spec.ReplicatedJobs {
		rjob := &s.js.Spec.ReplicatedJobs[i]
		first := rjob.replicas()
		if p.Method == MethodRecreate {
			first = 0
		}
		for index := first; index < p.replicasAfter(rjob); index++ {
			if name := s.js.jobName(rjob.Name, index); !staying[name] {
				p.Start = append(p.Start, name)
			}
		}
	}
}
