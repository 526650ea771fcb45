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
	n := p.To.Pods
	if !rjob.Indexed() && p.Method == model.MethodInPlace {
		p.Forbid(rjob.Name+notIndexed, RecreateHint)
	}
	if reason := model.JobAPIObjection(rjob, n); reason != "" {
		p.Forbid("the Job API would not take that size, and the JobSet would stall: "+reason, "choose another size")
	}
	checkNameLengths(p, s.JobSet, rjob)
	if work := overwrittenWork(rjob); work != "" && *rjob.Template.Spec.Completions != n {
		p.Discourage(fmt.Sprintf("%s with %d", work, n), acceptHint)
	}
	c := s.JobSet.Spec.Coordinator
	if c != nil && c.ReplicatedJob == rjob.Name && c.PodIndex >= n {
		job := s.JobSet.JobName(rjob.Name, c.JobIndex)
		reason := fmt.Sprintf("it would remove the coordinator, pod %d of Job %s", c.PodIndex, job)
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

const notIndexed = " is NonIndexed, and only Indexed Jobs can be resized in place"

// overwrittenWork describes the completions that a resize would lose. It is empty if they are just the size.
func overwrittenWork(rjob *model.ReplicatedJob) string {
	completions := ptr.Deref(rjob.Template.Spec.Completions, rjob.PodCount())
	if completions == rjob.PodCount() {
		return ""
	}
	return fmt.Sprintf("%s does %d completions, %d at a time, and scaling would overwrite that amount of work",
		rjob.Name, completions, rjob.PodCount())
}

// RecreateHint is the way out where a size cannot be changed under running pods.
const RecreateHint = "pass --strategy recreate to start every Job again at the new size"

func checkRunningJobs(p *Plan, s *model.Snapshot, rjob *model.ReplicatedJob) {
	var finished, cutShort []string
	for _, job := range s.Current(rjob) {
		ended := job.Status.CompletedIndexes + "," + ptr.Deref(job.Status.FailedIndexes, "")
		switch {
		case model.JobFinished(job):
			finished = append(finished, job.Name)
		case model.IndexesBelow(ended, p.To.Pods) >= p.To.Pods:
			cutShort = append(cutShort, job.Name)
		}
	}
	if len(cutShort) > 0 {
		const reason = "every pod that would remain in %s has finished, so it would complete at once with its other pods' work undone"
		p.Discourage(fmt.Sprintf(reason, text.Few(cutShort)), acceptHint)
	}
	if len(finished) > 0 {
		p.Warn("Jobs that have finished keep their size and do not run again: %s", text.Few(finished))
	}
}

// checkResizedByHand keeps a template that has the size from passing for Jobs that have it.
func checkResizedByHand(p *Plan, s *model.Snapshot, rjob *model.ReplicatedJob) {
	for _, job := range s.Current(rjob) {
		if model.OverridesTemplate(rjob, job) {
			reason := fmt.Sprintf("%s already asks for %s, but Job %s was itself resized to %d",
				rjob.Name, text.Count(rjob.PodCount(), "pod"), job.Name, model.JobPods(job))
			p.Forbid(reason, "set that Job's parallelism and completions back, or start every Job again with "+
				quoted(s.JobSet.Command("restart")))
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
		p.Discourage(fmt.Sprintf("pod names such as %s-xxxxx would pass 63 characters and be cut short", hostname), acceptHint)
	}
}
