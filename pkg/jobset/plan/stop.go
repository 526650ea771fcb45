package plan

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// checkStoppedPods judges the pods that a resize stops while their Jobs stay: all of them if the
// JobSet leaves its queue, and otherwise those that a shrink removes.
func checkStoppedPods(p *Plan, js *model.JobSet, resized *model.ReplicatedJob) {
	switch {
	case p.Queue != nil && p.Queue.StopsPods:
		checkStopOfAll(p, js)
	case p.Method == model.MethodInPlace && p.To.Pods < p.From.Pods && !js.Spec.Suspend:
		checkStop(p, resized)
	}
}

func checkStopOfAll(p *Plan, js *model.JobSet) {
	for i := range js.Spec.ReplicatedJobs {
		if rjob := &js.Spec.ReplicatedJobs[i]; rjob.JobCount() > 0 {
			checkStop(p, rjob)
		}
	}
}

func checkStop(p *Plan, rjob *model.ReplicatedJob) {
	if code, fatal := fatalStopCode(rjob); fatal {
		const reason = "a pod that is stopped may exit with %d, on which the podFailurePolicy of %s fails the whole Job"
		p.Discourage(fmt.Sprintf(reason, code, rjob.Name),
			"pass --force if its pods exit otherwise, or submit it with an earlier rule that ignores 137 and 143")
	}
}

// fatalStopCode finds an exit code of SIGTERM or SIGKILL that fails the Job. The Job controller does
// not count a pod that it has removed as a failure, but it still holds it to a FailJob rule, also
// while the Job is suspended.
func fatalStopCode(rjob *model.ReplicatedJob) (code int32, fatal bool) {
	rules := ptr.Deref(rjob.Template.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules
	for _, code := range []int32{143, 137} {
		first := slices.IndexFunc(rules, func(rule batchv1.PodFailurePolicyRule) bool {
			on := rule.OnExitCodes
			return on != nil && slices.Contains(on.Values, code) == (on.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
		})
		if first >= 0 && rules[first].Action == batchv1.PodFailurePolicyActionFailJob {
			return code, true
		}
	}
	return 0, false
}
