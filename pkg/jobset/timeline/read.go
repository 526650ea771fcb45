package timeline

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/history"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/why"
	"github.com/kubectl-trio/kubectl-trio/pkg/kueue"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect"
)

// Read builds the timeline of a JobSet in a cluster. Of earlier attempts there are only events,
// which the cluster usually keeps for an hour.
func Read(ctx context.Context, c *client.Client, target model.Target) (*Timeline, error) {
	s, missing, err := model.Inspect(ctx, c, target)
	if err != nil {
		return nil, err
	}
	js := s.JobSet
	events, err := history.ReadAllEvents(ctx, c, js)
	if err := missing.Tolerate("events", err); err != nil {
		return nil, err
	}
	e := runEvidence{
		Evidence: history.Evidence{JobSet: js, Jobs: s.Jobs, Pods: s.AllPods(), Events: events},
		Since:    js.Resizes().Since, Resizes: js.Resizes().Changes,
	}
	if js.MayHaveWorkload() || len(js.OwnerReferences) > 0 {
		e.Workloads, err = kueue.List(ctx, c, kueue.Workloads, client.Query{Namespace: js.Namespace})
		if err != nil && !client.IsNotInstalled(err) && js.ManagedByKueue() {
			missing.Note("workloads", err)
		}
	}
	failures := why.FirstFailures(s, why.Observed{Logs: why.ReadFailedPodLogs(ctx, c, s, why.Observed{})})
	var pods []*corev1.Pod
	for _, failure := range failures {
		if failure.Pod != nil {
			pods = append(pods, failure.Pod)
		}
	}
	evidence, err := collect.Pods(ctx, c, pods, collect.Options{})
	if err != nil {
		return nil, err
	}
	e.Now, e.Missing = c.Now(), missing
	e.complete(s, failures, evidence)
	return build(e), nil
}

// complete adds the state, and the cause of each failure whose pod is known.
func (e *runEvidence) complete(s *model.Snapshot, failures []why.Failure, evidence *lifecycle.Snapshot) {
	if own := e.ownWorkloads(); len(own) > 0 {
		s.Queue = &kueue.State{Object: s.JobSet, Workloads: own}
	}
	e.State, e.FailedFirst = s.Summarize().State, map[types.UID]failedPod{}
	for _, failure := range failures {
		if failure.Pod == nil {
			continue
		}
		first := failedPod{Pod: failure.Pod, Finding: lifecycle.Diagnose(failure.Pod, evidence, e.Now).Findings[0]}
		if first.Finding.Verdict == diagnosis.Failing {
			for _, job := range failure.Jobs() {
				e.FailedFirst[job.UID] = first
			}
		}
	}
}
