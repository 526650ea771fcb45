package evidence

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

func TestTheTimerOfACheckRunIsInNoScope(t *testing.T) {
	job, inScope := &batchv1.Job{Spec: batchv1.JobSpec{Parallelism: new(int32(0))}}, InScope(client.Query{})
	if !inScope(job) {
		t.Error("a Job that someone has paused is left out")
	}
	job.Labels = map[string]string{"kubectl-trio.io/expires": "dns-x7k2p"}
	if inScope(job) {
		t.Error("the timer is in scope")
	}
}
