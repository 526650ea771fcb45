package jobset

import (
	"fmt"
	"slices"
)

// checkReplicas judges a new number of Jobs.
func checkReplicas(p *Plan, s *snapshot, rjob *replicatedJob) {
	js := s.js
	if c := js.Spec.Coordinator; c != nil && c.ReplicatedJob == rjob.Name && c.JobIndex >= p.To.Replicas {
		p.forbid(fmt.Sprintf("it would remove the coordinator, which runs in Job %s", js.jobName(rjob.Name, c.JobIndex)),
			"keep at least "+plural(c.JobIndex+1, "Job"))
	}
	checkNameLengths(p, js, rjob)
	if p.To.Replicas < p.From.Replicas && js.Spec.SuccessPolicy.counts(rjob.Name) {
		checkSuccessPolicy(p, s)
	}
	if p.Method == MethodRecreate {
		return
	}
	if s.restarting() {
		p.forbid("a failed Job or a restart is being handled", "try again after `"+js.command("wait", "--for", "ready").String()+"`")
	}
	if len(p.Stay) > 0 && p.From != p.To {
		p.warn("the Jobs that stay and their pods keep their old replicatedjob-replicas, global-replicas and group-replicas labels until they restart")
	}
	if len(p.Start) > 0 {
		warnOfLaterJobs(p, s, rjob)
	}
}

// checkSuccessPolicy catches a shrink that ends the JobSet on the spot, or leaves it no way to end.
func checkSuccessPolicy(p *Plan, s *snapshot) {
	policy := s.js.Spec.SuccessPolicy
	var needed, succeeded int32
	for i := range s.js.Spec.ReplicatedJobs {
		rjob := &s.js.Spec.ReplicatedJobs[i]
		if !policy.counts(rjob.Name) {
			continue
		}
		needed += p.replicasAfter(rjob)
		for _, job := range s.current(rjob) {
			if jobSucceeded(job) && !p.stops(job) {
				succeeded++
			}
		}
	}
	switch {
	case needed == 0:
		p.discourage("no Job would be left whose success completes the JobSet",
			"pause it with `"+s.js.command("suspend").String()+"`, or pass --force")
	case succeeded >= needed:
		p.discourage("every Job that its success policy would still wait for has succeeded, so it would complete at once",
			"pass --force to accept that")
	}
}

func warnOfLaterJobs(p *Plan, s *snapshot, rjob *replicatedJob) {
	_, position := s.js.replicatedJob(rjob.Name)
	for i := position + 1; i < len(s.js.Spec.ReplicatedJobs); i++ {
		later := &s.js.Spec.ReplicatedJobs[i]
		if len(s.current(later)) == 0 {
			continue
		}
		p.warn("the Jobs of %s keep their job-global-index and job-group-index until they restart, so new Jobs may share one with them", later.Name)
		if slices.ContainsFunc(s.js.dependencies(later), func(d dependency) bool { return d.Name == rjob.Name }) {
			p.warn("%s depends on %s but has started, so it does not wait for the new Jobs", later.Name, rjob.Name)
		}
	}
}
