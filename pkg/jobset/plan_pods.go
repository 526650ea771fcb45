package jobset

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

// maxIndexedParallelism is the Job API's limit, which JobSet's webhook does not check.
const maxIndexedParallelism = 100_000

// checkPods judges a new number of pods per Job.
func checkPods(p *Plan, s *snapshot, rjob *replicatedJob) {
	n, template := p.To.Pods, &rjob.Template.Spec
	if !rjob.indexed() && p.Method == MethodInPlace {
		p.forbid(rjob.Name+" is NonIndexed, and only Indexed Jobs can be resized in place", recreateHint)
	}
	if reason := jobAPIObjection(rjob, n); reason != "" {
		p.forbid("the Job API would not take that size, and the JobSet would stall: "+reason, "choose another size")
	}
	checkNameLengths(p, s.js, rjob)
	if c := template.Completions; c != nil && *c != p.From.Pods && *c != n {
		p.discourage(fmt.Sprintf("%s does %d completions, %d at a time, and scaling would overwrite that amount of work with %d", rjob.Name, *c, p.From.Pods, n),
			"pass --force to accept that")
	}
	if c := s.js.Spec.Coordinator; c != nil && c.ReplicatedJob == rjob.Name && c.PodIndex >= n {
		reason := fmt.Sprintf("it would remove the coordinator, pod %d of Job %s", c.PodIndex, s.js.jobName(rjob.Name, c.JobIndex))
		if p.Method == MethodInPlace {
			p.discourage(reason, fmt.Sprintf("keep at least %d pods, or pass --force", c.PodIndex+1))
		} else {
			p.forbid(reason, fmt.Sprintf("keep at least %d pods", c.PodIndex+1))
		}
	}
	if p.Method == MethodInPlace {
		checkRunningJobs(p, s, rjob)
	}
}

const recreateHint = "pass --strategy recreate to start every Job again at the new size"

func checkRunningJobs(p *Plan, s *snapshot, rjob *replicatedJob) {
	var finished, cutShort []string
	for _, job := range s.current(rjob) {
		switch {
		case jobFinished(job):
			finished = append(finished, job.Name)
		case indexesBelow(job.Status.CompletedIndexes, p.To.Pods)+indexesBelow(ptr.Deref(job.Status.FailedIndexes, ""), p.To.Pods) >= p.To.Pods:
			cutShort = append(cutShort, job.Name)
		}
	}
	if len(cutShort) > 0 {
		p.discourage(fmt.Sprintf("every pod that would remain in %s has finished, so it would complete at once with its other pods' work undone", some(cutShort)),
			"pass --force to accept that")
	}
	if len(finished) > 0 {
		p.warn("Jobs that have finished keep their size and do not run again: %s", some(finished))
	}
}

// checkResizedByHand keeps a template that has the size from passing for Jobs that have it.
func checkResizedByHand(p *Plan, s *snapshot, rjob *replicatedJob) {
	for _, job := range s.current(rjob) {
		if overridesTemplate(rjob, job) {
			p.forbid(fmt.Sprintf("%s already asks for %s, but Job %s was itself resized to %d", rjob.Name, plural(rjob.pods(), "pod"), job.Name, jobPods(job)),
				"set that Job's parallelism and completions back, or start every Job again with `"+s.js.command("restart").String()+"`")
			return
		}
	}
}

// jobAPIObjection repeats the Job API's rules that depend on the size, for callers who may not
// ask the server.
func jobAPIObjection(rjob *replicatedJob, n int32) string {
	template := &rjob.Template.Spec
	if !rjob.indexed() {
		return ""
	}
	if n > maxIndexedParallelism {
		return fmt.Sprintf("an Indexed Job has at most %d pods", maxIndexedParallelism)
	}
	if limit := template.MaxFailedIndexes; limit != nil && *limit > n {
		return fmt.Sprintf("maxFailedIndexes is %d, which is more than %s", *limit, plural(n, "pod"))
	}
	for _, rule := range ptr.Deref(template.SuccessPolicy, batchv1.SuccessPolicy{}).Rules {
		if count := rule.SucceededCount; count != nil && *count > n {
			return fmt.Sprintf("its success policy needs %d pods to succeed", *count)
		}
		for _, r := range indexRanges(ptr.Deref(rule.SucceededIndexes, "")) {
			if r[1] >= n {
				return fmt.Sprintf("its success policy names pod %d", r[1])
			}
		}
	}
	return ""
}

// checkNameLengths repeats a rule that JobSet's webhook applies only at creation.
func checkNameLengths(p *Plan, js *object, rjob *replicatedJob) {
	const randomSuffix = len("-abcde")
	if !rjob.indexed() || p.To.Replicas == 0 {
		return
	}
	longest := func(size Size) string {
		return fmt.Sprintf("%s-%d", js.jobName(rjob.Name, size.Replicas-1), size.Pods-1)
	}
	hostname := longest(p.To)
	switch {
	case len(hostname) > validation.DNS1123LabelMaxLength:
		p.forbid(fmt.Sprintf("the hostname %s would be longer than 63 characters", hostname), "choose a smaller size")
	case len(hostname)+randomSuffix > validation.DNS1123LabelMaxLength && len(hostname) > len(longest(p.From)) && !p.replaces():
		p.discourage(fmt.Sprintf("pod names such as %s-xxxxx would pass 63 characters and be cut short", hostname), "pass --force to accept that")
	}
}
