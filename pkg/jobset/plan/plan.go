package plan

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Plan is what a change does. A dry run and a real run make the same one.
type Plan struct {
	Method model.Method `json:"method"`
	// ReplicatedJob, From and To are empty in the plan of a restart.
	ReplicatedJob string     `json:"replicatedJob,omitempty"`
	From          model.Size `json:"from,omitzero"`
	To            model.Size `json:"to,omitzero"`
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
func (p *Plan) Destructive() bool { return p.Replaces() || len(p.Stop) > 0 }

func (p *Plan) Replaces() bool {
	return p.Method == model.MethodReplace || p.Method == model.MethodRecreate
}

func New(method model.Method) *Plan {
	return &Plan{Method: method, Start: []string{}, Stay: []string{}, Stop: []string{}, Warnings: []string{}}
}

// objection is a reason not to carry out a plan.
type objection struct {
	reason, wayOut string
	forceable      bool
}

func (p *Plan) Warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *Plan) Forbid(reason, wayOut string) {
	p.objections = append(p.objections, objection{reason: reason, wayOut: wayOut})
}

func (p *Plan) Discourage(reason, wayOut string) {
	p.objections = append(p.objections, objection{reason: reason, wayOut: wayOut, forceable: true})
}

// Settle turns the objections so far into an error or, where force overrides them, into warnings.
func (p *Plan) Settle(jobSet string, force bool) error {
	refusal := &model.RefusedError{JobSet: jobSet, Forceable: true}
	// Offering --force for one reason would mislead while another stands whatever is passed.
	absolute := slices.ContainsFunc(p.objections, func(o objection) bool { return !o.forceable })
	for _, o := range p.objections {
		switch {
		case !o.forceable, !force && !absolute:
			refusal.Reasons = append(refusal.Reasons, o.reason+"; "+o.wayOut)
			refusal.Forceable = o.forceable
		case force:
			p.Warn("forced: %s", o.reason)
		}
	}
	p.objections = nil
	if len(refusal.Reasons) > 0 {
		return refusal
	}
	return nil
}

// replicasAfter is the number of Jobs that rjob has once the plan is carried out.
func (p *Plan) replicasAfter(rjob *model.ReplicatedJob) int32 {
	if rjob.Name == p.ReplicatedJob {
		return p.To.Replicas
	}
	return rjob.JobCount()
}

// Stops reports whether the plan deletes a Job.
func (p *Plan) Stops(job *batchv1.Job) bool {
	return p.Method == model.MethodRecreate || job.Labels[model.LabelReplicatedJob] == p.ReplicatedJob && model.JobIndex(job) >= p.To.Replicas
}

// DivideJobs fills in Start, Stay and Stop.
func (p *Plan) DivideJobs(s *model.Snapshot) {
	staying := map[string]bool{}
	for _, job := range s.Jobs {
		if p.Stops(job) {
			p.Stop = append(p.Stop, job.Name)
		} else {
			p.Stay = append(p.Stay, job.Name)
			staying[job.Name] = true
		}
	}
	for i := range s.JobSet.Spec.ReplicatedJobs {
		rjob := &s.JobSet.Spec.ReplicatedJobs[i]
		first := rjob.JobCount()
		if p.Method == model.MethodRecreate {
			first = 0
		}
		for index := first; index < p.replicasAfter(rjob); index++ {
			if name := s.JobSet.JobName(rjob.Name, index); !staying[name] {
				p.Start = append(p.Start, name)
			}
		}
	}
}
