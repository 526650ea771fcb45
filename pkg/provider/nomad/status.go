package nomad

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

func newest(allocs []*api.AllocationListStub) *api.AllocationListStub {
	if len(allocs) == 0 {
		return nil
	}
	return slices.MaxFunc(allocs, func(a, b *api.AllocationListStub) int { return cmp.Compare(a.CreateIndex, b.CreateIndex) })
}

func taskOf(alloc *api.AllocationListStub) *api.TaskState {
	return cmp.Or(alloc.TaskStates[taskName], &api.TaskState{})
}

func hasEnded(alloc *api.AllocationListStub) bool {
	return taskOf(alloc).State == "dead" || slices.Contains(
		[]string{api.AllocClientStatusComplete, api.AllocClientStatusFailed, api.AllocClientStatusLost}, alloc.ClientStatus)
}

func isRunning(alloc *api.AllocationListStub) bool {
	return alloc != nil && !hasEnded(alloc) && taskOf(alloc).State == "running"
}

// unplaced reports whether Nomad still means to run the job, at first or after taking it off a client.
func (a *attempt) unplaced() bool {
	if a.job.Stop || a.job.Status == "dead" {
		return false
	}
	alloc := newest(a.allocs)
	return alloc == nil || hasEnded(alloc) && alloc.DesiredStatus != api.AllocDesiredStatusRun
}

func (a *attempt) status() provider.Status {
	s := provider.Status{ID: a.id, BackendID: a.job.ID, State: provider.Waiting, Requeues: max(len(a.allocs)-1, 0)}
	for _, alloc := range a.allocs {
		s.Requeues += int(taskOf(alloc).Restarts)
	}
	switch alloc := newest(a.allocs); {
	case a.unplaced():
		s.Message = "waiting for Nomad to place the job"
		if a.refusal != nil && a.refusal.FailedTGAllocs[taskName] != nil {
			s.Reason = provider.ReasonBackendRefused
			s.Message = "Nomad cannot place the job: " + whyUnplaced(a.refusal.FailedTGAllocs[taskName], a.job.Datacenters)
		}
	case alloc == nil:
		s.State, s.ExitCode, s.Message = provider.Exited, provider.ExitKilled, "the Nomad job ended with no allocation"
		s.FinishedAt = time.Unix(0, a.job.SubmitTime)
	case hasEnded(alloc):
		describeEnd(&s, alloc)
		a.suspectMemory(&s, alloc)
	case isRunning(alloc):
		s.State, s.StartedAt = provider.Running, taskOf(alloc).StartedAt
	default:
		s.Message = "placed on the Nomad client " + alloc.NodeName
		if events := taskOf(alloc).Events; len(events) > 0 {
			s.Message += ": " + events[len(events)-1].DisplayMessage
		}
	}
	return s
}

// describeEnd reads the task's events, which alone tell how it ended: "complete" is also said of a killed task.
func describeEnd(s *provider.Status, alloc *api.AllocationListStub) {
	task := taskOf(alloc)
	s.State, s.StartedAt, s.FinishedAt = provider.Exited, task.StartedAt, task.FinishedAt
	if s.FinishedAt.IsZero() {
		s.FinishedAt = time.Unix(0, alloc.ModifyTime)
	}
	var exit, failure *api.TaskEvent
	stopped := false
	for _, event := range task.Events {
		switch event.Type {
		case api.TaskStarted:
			exit, failure = nil, nil
		case api.TaskKilling:
			stopped = stopped || exit == nil
		case api.TaskTerminated:
			exit = event
		case api.TaskDriverFailure, api.TaskFailedValidation, api.TaskSetupFailure:
			failure = event
		}
	}
	cause := cmp.Or(alloc.DesiredDescription, alloc.ClientDescription, alloc.ClientStatus)
	switch {
	case exit == nil && failure != nil:
		s.ExitCode, s.Reason = provider.ExitNotStarted, provider.ReasonStartError
		s.Message = "Nomad: " + failure.Type + ": " + text.Squeeze(failure.DisplayMessage)
	case exit == nil:
		s.ExitCode, s.Message = provider.ExitKilled, "Nomad ended the task without an exit code: "+cause
	case exit.Details["oom_killed"] == "true":
		s.ExitCode, s.Reason = cmp.Or(exitCode(exit), provider.ExitKilled), provider.ReasonOOMKilled
	case stopped:
		// Work that was cut short must not pass for done, however politely it left.
		s.ExitCode = cmp.Or(exitCode(exit), provider.ExitKilled)
		s.Message = fmt.Sprintf("Nomad stopped the task, which exited with %d: %s", exitCode(exit), cause)
	case exitCode(exit) == 0 && (task.Failed || exit.Message != ""):
		// The driver lost track of the process, and reports 0 for want of a code.
		s.ExitCode, s.Message = provider.ExitKilled, "Nomad: "+exit.DisplayMessage
	default:
		s.ExitCode, s.Message = exitCode(exit), exit.Message
	}
}

// suspectMemory explains a SIGKILL that nobody asked Nomad for.
// From 1.7, raw_exec kills at the memory figure and does not say so.
func (a *attempt) suspectMemory(s *provider.Status, alloc *api.AllocationListStub) {
	figure := a.job.Meta[memoryMeta]
	signalled := slices.ContainsFunc(taskOf(alloc).Events, func(e *api.TaskEvent) bool { return e.Type == api.TaskSignaling })
	if figure != "" && s.ExitCode == provider.ExitKilled && s.Reason == "" && s.Message == "" && !signalled && !a.job.Stop {
		s.Message = "killed by SIGKILL, most likely for using more than the " + figure +
			"Mi of memory that its Nomad task has; raise the container's memory limit"
	}
}

func exitCode(exit *api.TaskEvent) int32 {
	switch {
	case exit.ExitCode > 0:
		return int32(exit.ExitCode)
	case exit.Signal > 0:
		return int32(128 + exit.Signal)
	case exit.ExitCode < 0:
		return provider.ExitKilled
	}
	return 0
}

// whyUnplaced gives the scheduler's reasons, as `nomad job status` does.
func whyUnplaced(m *api.AllocationMetric, datacenters []string) string {
	var reasons []string
	if m.NodesEvaluated == 0 {
		reasons = append(reasons, "no nodes were eligible for evaluation in the datacenters "+strings.Join(datacenters, ", "))
	}
	count := func(format string, nodes map[string]int) {
		for _, name := range slices.Sorted(maps.Keys(nodes)) {
			reasons = append(reasons, fmt.Sprintf(format, name, nodes[name]))
		}
	}
	count("constraint %q excluded %d node(s)", m.ConstraintFiltered)
	count("dimension %q exhausted on %d node(s)", m.DimensionExhausted)
	for _, quota := range m.QuotaExhausted {
		reasons = append(reasons, fmt.Sprintf("quota limit hit: %s", quota))
	}
	return cmp.Or(strings.Join(reasons, "; "), "no node has room")
}
