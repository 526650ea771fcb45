package plan

import (
	"fmt"
	"slices"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// checkReplicas judges a new number of Jobs.
func checkReplicas(p *Plan, s *model.Snapshot, rjob *model.ReplicatedJob) {
	js := s.JobSet
	c := js.Spec.Coordinator
	if c != nil && c.ReplicatedJob == rjob.Name && c.JobIndex >= p.To.Replicas {
		p.Forbid(fmt.Sprintf("it would remove the coordinator, which runs in Job %s", js.JobName(rjob.Name, c.JobIndex)),
			"keep at least "+text.Count(c.JobIndex+1, "Job"))
	}
	checkNameLengths(p, js, rjob)
	if p.To.Replicas < p.From.Replicas && js.Spec.SuccessPolicy.Counts(rjob.Name) {
		checkSuccessPolicy(p, s)
	}
	if p.Method == model.MethodRecreate {
		return
	}
	if s.Restarting() {
		p.Forbid("a failed Job or a restart is being handled", "try again after "+quoted(js.ReadyCommand()))
	}
	if len(p.Stay) > 0 && p.From != p.To {
		p.Warn("the Jobs that stay and their pods keep their old " +
			"replicatedjob-replicas, global-replicas and group-replicas labels until they restart")
	}
	if len(p.Start) > 0 {
		warnOfLaterJobs(p, s, rjob)
	}
}

// checkSuccessPolicy catches a shrink that ends the JobSet on the spot, or leaves it no way to end.
func checkSuccessPolicy(p *Plan, s *model.Snapshot) {
	policy := s.JobSet.Spec.SuccessPolicy
	var needed, succeeded int32
	for _, rjob := range s.JobSet.ReplicatedJobs() {
		if !policy.Counts(rjob.Name) {
			continue
		}
		needed += p.replicasAfter(rjob)
		for _, job := range s.Current(rjob) {
			if model.JobSucceeded(job) && !p.Stops(job) {
				succeeded++
			}
		}
	}
	switch {
	case needed == 0:
		p.Discourage("no Job would be left whose success completes the JobSet",
			"pause it with "+quoted(s.JobSet.Command("suspend"))+", or pass --force")
	case succeeded >= needed:
		p.Discourage("every Job that its success policy would still wait for has succeeded, so it would complete at once", acceptHint)
	}
}

func warnOfLaterJobs(p *Plan, s *model.Snapshot, rjob *model.ReplicatedJob) {
	for _, later := range s.JobSet.ReplicatedJobs()[s.JobSet.Position(rjob.Name)+1:] {
		depends := slices.ContainsFunc(s.JobSet.Dependencies(later), func(d model.Dependency) bool { return d.Name == rjob.Name })
		if depends && len(s.Current(later)) > 0 {
			p.Warn("%s depends on %s but has started, so it does not wait for the new Jobs", later.Name, rjob.Name)
		}
	}
}

// checkIndexes finds a Job that stays with a number which the controller would now give to another.
// It numbers Jobs across replicated jobs, and the number in a Job's pod template cannot be changed.
func checkIndexes(p *Plan, s *model.Snapshot) {
	type number struct {
		label, group string
		index        int32
	}
	staying, holders := map[string]bool{}, map[number]string{}
	for _, job := range s.Jobs {
		if !p.Stops(job) {
			staying[job.Name] = true
			holders[number{labelGlobalIndex, "", model.LabelNumber(job.Labels, labelGlobalIndex)}] = job.Name
			holders[number{labelGroupIndex, job.Labels[labelGroup], model.LabelNumber(job.Labels, labelGroupIndex)}] = job.Name
		}
	}
	var global int32
	inGroup := map[string]int32{}
	for _, rjob := range s.JobSet.ReplicatedJobs() {
		for index := range p.replicasAfter(rjob) {
			name := s.JobSet.JobName(rjob.Name, index)
			for _, n := range []number{{labelGlobalIndex, "", global}, {labelGroupIndex, rjob.GroupName, inGroup[rjob.GroupName]}} {
				if holder := holders[n]; holder != "" && !staying[name] {
					const reason = "Job %s would get %s %d, which Job %s keeps until it restarts"
					p.Discourage(fmt.Sprintf(reason, name, n.label, n.index, holder),
						RecreateHint+", or --force if nothing reads that label")
					return
				}
			}
			global++
			inGroup[rjob.GroupName]++
		}
	}
}

const (
	labelGlobalIndex = "jobset.sigs.k8s.io/job-global-index"
	labelGroupIndex  = "jobset.sigs.k8s.io/job-group-index"
	labelGroup       = "jobset.sigs.k8s.io/group-name"
)
