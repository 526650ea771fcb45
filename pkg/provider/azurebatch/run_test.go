package azurebatch

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider/azurebatch/internal/batch"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/batchstandin"
)

func TestAwkwardTextArrivesUnchanged(t *testing.T) {
	_, p := serve(t, batchstandin.DefaultPool(), nil)
	at.CheckAwkwardText(t, p)
}

func TestFailedPullIsAStartError(t *testing.T) {
	_, p := serve(t, batchstandin.DefaultPool(), nil)
	c := at.Shell("true")
	c.Spec.Image = batchstandin.MissingImage
	s := at.Await(t, p, at.Start(t, p, c), at.Exited)
	if s.ExitCode != 128 || s.Reason != provider.ReasonStartError || at.Log(t, p, c.ID, provider.LogOptions{}) != "" {
		t.Errorf("ended with %+v", s)
	}
	at.Mentions(t, s.Message, "ContainerInvalidImage", "manifest for no-such-image not found")
}

func TestQueuedTaskSaysWhatItWaitsFor(t *testing.T) {
	pool := batchstandin.Pool{ID: "pool", VMSize: "Standard_D2s_v5", SlotsPerNode: 1, Missing: 2}
	server, p := serve(t, pool, nil)
	first := at.Start(t, p, at.Shell(untilStopped))
	at.Mentions(t, p.Logs(t.Context(), first, provider.LogOptions{}, nil), "has not started", "it has 0 of 2")

	pool.QuotaReached = true
	server.SetPool(pool)
	at.Mentions(t, at.Await(t, p, first, at.Refused).Message, "AccountLowPriorityCoreQuotaReached", "Spot core quota")

	pool.Missing, pool.QuotaReached, pool.Stuck = 0, false, []string{"starttaskfailed", "unusable"}
	server.SetPool(pool)
	at.Mentions(t, at.Await(t, p, first, at.Refused).Message, "1 starttaskfailed, 1 unusable")

	pool.Spot, pool.Stuck = 1, nil
	server.SetPool(pool)
	at.AwaitLog(t, p, first, "up\n")
	second := at.Start(t, p, at.Shell("true"))
	at.Mentions(t, at.Await(t, p, second, at.Refused).Message, "no room", "1 of 1 are taken")
	at.Mentions(t, p.Logs(t.Context(), second, provider.LogOptions{}, nil), "no room")
}

func TestPreemptedTaskIsARequeueAndItsLogGoesOn(t *testing.T) {
	pool := batchstandin.Pool{ID: "pool", VMSize: "Standard_D2s_v5", SlotsPerNode: 2, Spot: 1}
	server, p := serve(t, pool, nil)
	finished := at.Start(t, p, at.Shell("echo done"))
	at.Await(t, p, finished, at.Exited)
	mark := filepath.Join(t.TempDir(), "ran")
	id := at.Start(t, p, at.Command("/bin/sh", "-c", `[ -e "$0" ] && echo again && exit; : >"$0"; echo first run; sleep 600`, mark))
	r, w := io.Pipe()
	go func() { w.CloseWithError(p.Logs(t.Context(), id, provider.LogOptions{Follow: true}, w)) }()
	log := bufio.NewReader(r)
	if line, err := log.ReadString('\n'); line != "first run\n" {
		t.Fatalf("read %q, %v", line, err)
	}

	server.Preempt(batchstandin.Pool{ID: "pool", VMSize: pool.VMSize, SlotsPerNode: 2, Stuck: []string{"preempted"}})
	s := at.Await(t, p, id, func(s provider.Status) bool { return s.State == provider.Waiting && s.Requeues == 1 })
	at.Mentions(t, s.Message, "lost the task's machine", "1 preempted")
	at.Mentions(t, p.Logs(t.Context(), finished, provider.LogOptions{}, io.Discard), "the log is gone")

	server.SetPool(pool)
	if rest, err := io.ReadAll(log); string(rest) != "again\n" || err != nil {
		t.Errorf("the log went on with %q, %v", rest, err)
	}
	if s := at.Await(t, p, id, at.Exited); s.ExitCode != 0 || s.Requeues != 1 {
		t.Errorf("ended with %+v", s)
	}
}

func TestThrottlingAndALostReplyRunTheTaskOnce(t *testing.T) {
	server, p := serve(t, batchstandin.DefaultPool(), nil)
	server.Throttle(http.StatusTooManyRequests, http.StatusServiceUnavailable)
	server.LoseNextReply()
	at.Start(t, p, at.Shell("true"))
	server.LoseNextReply()
	at.Start(t, p, at.Shell("true"))
	if jobs, tasks := len(server.Jobs()), len(server.Tasks()); jobs != 1 || tasks != 2 {
		t.Errorf("%d jobs and %d tasks, want 1 and 2", jobs, tasks)
	}
}

func TestListCostsOneRequestAPage(t *testing.T) {
	server, p := serve(t, batchstandin.Pool{ID: "pool", VMSize: "Standard_D2s_v5", SlotsPerNode: 1}, nil)
	for range 25 {
		at.Start(t, p, at.Shell("true"))
	}
	if err := p.client.CreateTask(t.Context(), p.job, batch.TaskSpec{ID: "someone-elses", ContainerSettings: &batch.ContainerSettings{ImageName: "x"}}); err != nil {
		t.Fatal(err)
	}
	server.SetPageSize(10)
	before := server.Requests()
	statuses, err := p.List(t.Context())
	if requests := server.Requests() - before; len(statuses) != 25 || requests != 5 || err != nil {
		t.Errorf("%d statuses in %d requests, error %v; want 25 from three pages, the pool and its machines", len(statuses), requests, err)
	}
}

func TestTaskOutlivesAnOutage(t *testing.T) {
	server, p := serve(t, batchstandin.DefaultPool(), nil)
	gate := filepath.Join(t.TempDir(), "gate")
	id := at.Start(t, p, at.Command("/bin/sh", "-c", `until [ -e "$0" ]; do sleep 0.1; done; exit 7`, gate))
	server.Stop()
	_, err := p.List(t.Context())
	at.Mentions(t, err, "cannot reach Azure Batch at")
	if err := errors.Join(os.WriteFile(gate, nil, 0o600), server.Resume()); err != nil {
		t.Fatal(err)
	}
	if s := at.Await(t, p, id, at.Exited); s.ExitCode != 7 {
		t.Errorf("ended with %+v", s)
	}
}

func TestNoFalseSuccess(t *testing.T) {
	for name, run := range map[string]batch.ExecutionInfo{
		"no code":             {Result: "success"},
		"ended by a user":     {ExitCode: new(int32(0)), FailureInfo: &batch.Failure{Code: "TaskEnded"}},
		"failure with code 0": {ExitCode: new(int32(0)), Result: "failure"},
		"negative code":       {ExitCode: new(int32(-9))},
	} {
		if s := statusOf(batch.Task{State: batch.TaskCompleted, ExecutionInfo: run}, queue{}); s.ExitCode != 137 || s.Message == "" {
			t.Errorf("%s: got %+v", name, s)
		}
	}
}
