package jobset

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

func TestWitnessLeavesOutTheFailuresOfANamesake(t *testing.T) {
	w, one := newWitness(t.Context(), nil), &tracked{js: shape{}.build(t)}
	next := shape{meta: `annotations: {kubectl-trio.io/replaces: js-uid},`}.build(t)
	next.UID = "next-uid"
	one.see(next)

	jobs := shape{rjobs: rjobYAML("w", 3, 1, "")}.running(t).jobs
	for i, uid := range []string{"js-uid", "namesake-uid", "next-uid"} {
		jobs[i].Labels[labelUID] = uid
		end(jobs[i], batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded, 1)
		w.seeJob(client.Change[batchv1.Job]{New: jobs[i]})
	}
	var got []string
	for _, job := range w.testimony(one).failedJobs {
		got = append(got, job.Name)
	}
	if diff := cmp.Diff([]string{"js-w-0", "js-w-2"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
