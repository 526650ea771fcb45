package plan

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// checkPods judges a new number of pods per Job.
func checkPods(p *Plan, s *model.Snapshot, rjob *model.ReplicatedJob) {
	n, template := p.To.Pods, &rjob.Template.Spec
	if !rjob.Indexed() && p.Method == model.MethodInPlace {
		p.Forbid(rjob.Name+" is NonIndexed, and only Indexed Jobs can be resized in place", RecreateHint)
	}
	if reason := model.JobAPIObjection(rjob, n); reason != "" {
		p.Forbid("the Job API would not take that size, and the JobSet would stall: "+reason, "choose another size")
	}
	checkNameLengths(p, s.JobSet, rjob)
	if c := template.Completions; c != nil && *c != p.From.Pods && *c != n {
		p.Discourage(fmt.Sprintf("%s does %d completions, %d at a time, and scaling would overwrite that amount of work with %d", rjob.Name, *c, p.From.Pods, n),
			"pass --force to accept that")
	}
	if c := s.JobSet.Spec.Coordinator; c != nil && c.ReplicatedJob == rjob.Name && c.PodIndex >= n {
		reason := fmt.Sprintf("it would remove the coordinator, pod %d of Job %s", c.PodIndex, s.JobSet.JobName(rjob.Name, c.JobIndex))
		if p.Method == model.MethodInPlace {
			p.Discourage(reason, fmt.Sprintf("keep at least %d pods, or pass --force", c.PodIndex+1))
		} else {
			p.Forbid(reason, fmt.Sprintf("keep at least %d pods", c.PodIndex+1))
		}
	}
	if p.Method == model.MethodInPlace {
		checkRunningJobs(p, s, rjob)
	}
}

// RecreateHint is the way out where a size cannot be changed under running pods.
const RecreateHint = "pass --strategy recreate to start every Job again at the new size"

func checkRunningJobs(p *Plan, s *model.Snapshot, rjob *model.ReplicatedJob) {
	var finished, cutShort []string
	for _, job := range s.Current(rjob) {
		switch {
		case model.JobFinished(job):
			finished = append(finished, job.Name)
		case model.IndexesBelow(job.Status.CompletedIndexes, p.To.Pods)+model.IndexesBelow(ptr.Deref(job.Status.FailedIndexes, ""), p.To.Pods) >= p.To.Pods:
			cutShort = append(cutShort, job.Name)
		}
	}
	if len(cutShort) > 0 {
		p.Discourage(fmt.Sprintf("every pod that would remain in %s has finished, so it would complete at once with its other pods' work undone", text.Few(cutShort)),
			"pass --force to accept that")
	}
	if len(finished) > 0 {
		p.Warn("Jobs that have finished keep their size and do not run again: %s", text.Few(finished))
	}
}

// checkResizedByHand keeps a template that has the size from passing for Jobs that have it.
func checkResizedByHand(p *Plan, s *model.Snapshot, rjob *model.ReplicatedJob) {
	for _, job := range s.Current(rjob) {
		if model.OverridesTemplate(rjob, job) {
			p.Forbid(fmt.Sprintf("%s already asks for %s, but Job %s was itself resized to %d", rjob.Name, text.Count(rjob.PodCount(), "pod"), job.Name, model.JobPods(job)),
				"set that Job's parallelism and completions back, or start every Job again with "+quoted(s.JobSet.Command("restart")))
			return
		}
	}
}

// checkNameLengths repeats a rule that JobSet's webhook applies only at creation.
func checkNameLengths(p *Plan, js *model.JobSet, rjob *model.ReplicatedJob) {
	const randomSuffix = len("-abcde")
	if !rjob.Indexed() || p.To.Replicas == 0 {
		return
	}
	longest := func(size model.Size) string {
		return fmt.Sprintf("%s-%d", js.JobName(rjob.Name, size.Replicas-1), size.Pods-1)
	}
	hostname := longest(p.To)
	switch {
	case len(hostname) > validation.DNS1123LabelMaxLength:
		p.Forbid(fmt.Sprintf("the hostname %s would be longer than 63 characters", hostname), "choose a smaller size")
	case len(hostname)+randomSuffix > validation.DNS1123LabelMaxLength && len(hostname) > len(longest(p.From)) && !p.Replaces():
		p.Discourage(fmt.Sprintf("pod names such as %s-xxxxx would pass 63 characters and be cut short", hostname), "pass --force to accept that")
	}
}
