package follow

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/internal/jobsettest"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

func TestRecorderLeavesOutTheFailuresOfANamesake(t *testing.T) {
	w, one := newRecorder(t.Context(), nil), &tracked{JobSet: jobsettest.Shape{}.Build(t)}
	next := jobsettest.Shape{Meta: `annotations: {kubectl-trio.io/replaces: js-uid},`}.Build(t)
	next.UID = "next-uid"
	one.see(next)

	jobs := jobsettest.Shape{ReplicatedJobs: jobsettest.ReplicatedJob("w", 3, 1, "")}.Running(t).Jobs
	for i, uid := range []string{"js-uid", "namesake-uid", "next-uid"} {
		jobs[i].Labels[model.LabelUID] = uid
		jobsettest.End(jobs[i], batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded, 1)
		w.seeJob(client.Change[batchv1.Job]{New: jobs[i]})
	}
	var got []string
	for _, job := range w.observed(one).FailedJobs {
		got = append(got, job.Name)
	}
	if diff := cmp.Diff([]string{"js-w-0", "js-w-2"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
