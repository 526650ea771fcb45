package nomad

import (
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// These ends cannot be provoked on one agent with raw_exec, so the allocations are made up.
func TestEndsThatNeedAFleet(t *testing.T) {
	ended := func(exit api.TaskEvent) api.AllocationListStub {
		exit.Type = api.TaskTerminated
		return api.AllocationListStub{DesiredStatus: "run", ClientStatus: "failed", TaskStates: map[string]*api.TaskState{
			taskName: {State: "dead", Failed: true, Events: []*api.TaskEvent{{Type: api.TaskStarted}, &exit}},
		}}
	}
	lost := api.AllocationListStub{DesiredStatus: "stop", ClientStatus: "lost", TaskStates: map[string]*api.TaskState{taskName: {State: "running"}}}
	for name, c := range map[string]struct {
		job    string
		alloc  api.AllocationListStub
		state  provider.State
		code   int32
		reason string
	}{
		"out of memory":        {"dead", ended(api.TaskEvent{ExitCode: 137, Details: map[string]string{"oom_killed": "true"}}), provider.Exited, 137, "OOMKilled"},
		"executor died":        {"dead", ended(api.TaskEvent{Message: "executor: error waiting on process"}), provider.Exited, 137, ""},
		"lost, to be replaced": {"pending", lost, provider.Waiting, 0, ""},
		"lost for good":        {"dead", lost, provider.Exited, 137, ""},
	} {
		a := attempt{job: &api.JobListStub{Status: c.job}, allocs: []*api.AllocationListStub{&c.alloc}}
		if s := a.status(); s.State != c.state || s.ExitCode != c.code || s.Reason != c.reason {
			t.Errorf("%s: got %+v", name, s)
		}
	}
}
