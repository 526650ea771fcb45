package jobset

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-trio/kubectl-trio/pkg/jobset"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/plan"
)

func TestPlanFoldsLongRunsOfJobs(t *testing.T) {
	plan := &plan.Plan{
		Method: model.MethodReplace, ReplicatedJob: "w",
		From: model.Size{Replicas: 12, Pods: 1}, To: model.Size{Replicas: 10, Pods: 1},
		Stay: []string{"js-driver-0"}, Stop: []string{"js-w-10", "js-w-11"},
	}
	for i := range 10 {
		plan.Stay = append(plan.Stay, fmt.Sprintf("js-w-%d", i))
	}
	var got strings.Builder
	writePlan(&got, "js", plan)
	want := `Plan for jobset/js:
  size:   w from 12 Jobs of 1 pod to 10 Jobs of 1 pod
  how:    replace the JobSet; the Jobs that stay keep running
  stay:   js-driver-0, js-w-0 to js-w-9 (10 Jobs)
  stop:   js-w-10, js-w-11
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTreeNeverFoldsAwayTheOddPod(t *testing.T) {
	job := model.JobSummary{Name: "job", State: model.StateRunning}
	for i := range 100 {
		job.Pods = append(job.Pods, model.PodSummary{Name: fmt.Sprint("pod-", i), Status: "Running", Ready: i != 41})
	}
	job.Pods[77].Status = "OOMKilled"
	d := &jobset.Description{}
	d.ReplicatedJobs = []model.ReplicatedJobSummary{{Name: "w", Size: model.Size{Replicas: 1, Pods: 100}, Jobs: []model.JobSummary{job}}}
	var got []string
	for _, row := range tree(d, false, time.Now()) {
		got = append(got, row.name)
	}
	want := []string{"w (1 Job of 100 pods)", "└─ job", "   ├─ pod-0", "   ├─ pod-1", "   ├─ pod-2", "   ├─ pod-3", "   ├─ pod-4", "   ├─ pod-41", "   ├─ pod-77", "   └─ 93 more"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if rows := tree(d, true, time.Now()); len(rows) != 102 {
		t.Errorf("-o wide shows %d rows, want 102", len(rows))
	}
}
