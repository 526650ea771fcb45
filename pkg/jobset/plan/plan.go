package plan

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Plan is what a change does. A dry run and a real run make the same one.
type Plan struct {
	// Method is None, InPlace, Replace, Recreate or Delete.
	Method model.Method `json:"method"`
	// ReplicatedJob is the one that a scale resizes.
	ReplicatedJob string `json:"replicatedJob,omitempty"`
	// From is its size before the change.
	From model.Size `json:"from,omitzero"`
	// To is its size after the change.
	To model.Size `json:"to,omitzero"`
	// LimitedBy says why the largest size that fits is no larger.
	LimitedBy string `json:"limitedBy,omitempty"`
	// Start names the Jobs that are created. One that is recreated is in both stop and start.
	Start []string `json:"start"`
	// Stay names the Jobs that are kept.
	Stay []string `json:"stay"`
	// Stop names the Jobs that are deleted.
	Stop []string `json:"stop"`
	// Claims names the claims that are deleted with the JobSet.
	Claims []string `json:"claims,omitempty"`
	// Queue says what the change means under Kueue.
	Queue *QueueEffect `json:"queue,omitempty"`
	// Resumed is set in the plan that finishes an interrupted change.
	Resumed bool `json:"resumed,omitempty"`
	// Warnings include each refusal that Force overrode.
	Warnings []string `json:"warnings"`

	objections []objection
}

// Destructive reports whether the plan replaces the JobSet or deletes Jobs or claims.
func (p *Plan) Destructive() bool { return p.Replaces() || len(p.Stop) > 0 || len(p.Claims) > 0 }

// NeedsConsent reports whether the plan deletes or stops something that the user did not name.
func (p *Plan) NeedsConsent() bool {
	if p.Method == model.MethodDelete {
		return len(p.Claims) > 0 || p.Resumed
	}
	dropsJobs := p.ReplicatedJob != "" && len(p.Stop) > 0
	return p.Replaces() || dropsJobs || p.StopsPods()
}

// Replaces reports whether the JobSet is deleted and created again.
func (p *Plan) Replaces() bool {
	return p.Method == model.MethodReplace || p.Method == model.MethodRecreate
}

// New returns a plan that touches no Job yet.
func New(method model.Method) *Plan {
	return &Plan{Method: method, Start: []string{}, Stay: []string{}, Stop: []string{}, Warnings: []string{}}
}

// objection is a reason not to carry out a plan.
type objection struct {
	reason, wayOut string
	forceable      bool
}

// Warn adds a warning.
func (p *Plan) Warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// Forbid adds a reason to refuse the plan, whatever is passed.
func (p *Plan) Forbid(reason, wayOut string) {
	p.objections = append(p.objections, objection{reason: reason, wayOut: wayOut})
}

// Discourage adds a reason to refuse the plan unless it is forced.
func (p *Plan) Discourage(reason, wayOut string) {
	p.objections = append(p.objections, objection{reason: reason, wayOut: wayOut, forceable: true})
}

// Enforce turns the objections so far into an error or, where force overrides them, into warnings.
func (p *Plan) Enforce(jobSet string, force bool) error {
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
	if p.Method == model.MethodRecreate || p.Method == model.MethodDelete {
		return true
	}
	return job.Labels[model.LabelReplicatedJob] == p.ReplicatedJob && model.JobIndex(job) >= p.To.Replicas
}

// divideJobs fills in Start, Stay and Stop.
func (p *Plan) divideJobs(s *model.Snapshot) {
	staying := map[string]bool{}
	for _, job := range s.Jobs {
		if p.Stops(job) {
			p.Stop = append(p.Stop, job.Name)
		} else {
			p.Stay = append(p.Stay, job.Name)
			staying[job.Name] = true
		}
	}
	for _, rjob := range s.JobSet.ReplicatedJobs() {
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

// Within reports whether the plan does no more than one that was agreed to.
func (p *Plan) Within(agreed *Plan) bool {
	return p.Method == agreed.Method && p.From == agreed.From && p.To == agreed.To && slices.Equal(p.Stop, agreed.Stop) &&
		(!p.StopsPods() || agreed.StopsPods())
}
