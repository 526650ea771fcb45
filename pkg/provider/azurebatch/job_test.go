package azurebatch

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
	at "github.com/kubectl-trio/kubectl-trio/pkg/provider/internal/attempttest"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/batchstandin"
)

func wantRefusal(t *testing.T, err error, parts ...string) {
	t.Helper()
	var wait *provider.WaitError
	if !errors.As(err, &wait) || wait.Reason != provider.ReasonBackendRefused {
		t.Fatalf("got %v, want a wait for the backend", err)
	}
	at.Mentions(t, err, parts...)
}

func TestJobQuotaKeepsItsWords(t *testing.T) {
	server, p := serve(t, batchstandin.DefaultPool(), nil)
	server.SetJobQuota(0)
	err := p.Start(t.Context(), at.Shell("true"))
	if wantRefusal(t, err, "ActiveJobAndScheduleQuotaReached", "quota for the account"); strings.Contains(err.Error(), "RequestId") {
		t.Errorf("%q differs with every try", err)
	}
}

func TestUnusableJobIsLeftToTheUser(t *testing.T) {
	server, p := serve(t, batchstandin.DefaultPool(), nil)
	at.Start(t, p, at.Shell(untilStopped))
	other := batchstandin.DefaultPool()
	other.ID = "other"
	server.SetPool(other)
	moved := openAs(t, server, strings.TrimPrefix(p.job, "vk-"), provider.Values{"pool": "other"})
	wantRefusal(t, moved.Start(t.Context(), at.Shell("true")), "runs on the pool pool, not other")

	server.CompleteJobs()
	wantRefusal(t, p.Start(t.Context(), at.Shell("true")), "has been stopped", "az batch job delete --job-id "+p.job)
	if err := p.client.DeleteJob(t.Context(), p.job); err != nil {
		t.Fatal(err)
	}
	at.Start(t, p, at.Shell("true"))
}

func TestTidyDeletesOnlyAnEmptyJob(t *testing.T) {
	server, p := serve(t, batchstandin.DefaultPool(), nil)
	id := at.Start(t, p, at.Shell(untilStopped))
	wantJobs := func(when string, n int, err error) {
		t.Helper()
		if jobs := server.Jobs(); len(jobs) != n || err != nil {
			t.Errorf("%s: jobs %v, error %v", when, jobs, err)
		}
	}
	wantJobs("with a task", 1, p.Tidy(t.Context()))
	wantJobs("after Remove", 1, p.Remove(t.Context(), id))
	wantJobs("when empty", 0, p.Tidy(t.Context()))
}

func TestJobThatIsBeingDeletedHoldsNothingAndIsWaitedFor(t *testing.T) {
	server, p := serve(t, batchstandin.DefaultPool(), nil)
	if err := p.Remove(t.Context(), at.Start(t, p, at.Shell("true"))); err != nil {
		t.Fatal(err)
	}
	server.BeginDeletingJobs()
	if statuses, err := p.List(t.Context()); len(statuses) > 0 || err != nil {
		t.Errorf("List gives %v, %v", statuses, err)
	}
	wantRefusal(t, p.Start(t.Context(), at.Shell("true")), "JobBeingDeleted")
	if err := p.client.DeleteJob(t.Context(), p.job); err != nil {
		t.Fatal(err)
	}
	at.Start(t, p, at.Shell("true"))
}

// beforeListing calls its function ahead of each request for a job's tasks.
type beforeListing func()

func (before beforeListing) Do(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet && strings.HasSuffix(req.URL.Path, "/tasks") {
		before()
	}
	return http.DefaultClient.Do(req)
}

func TestLogsOfATaskThatLeavesTheQueueMeanwhile(t *testing.T) {
	empty := batchstandin.DefaultPool()
	empty.Dedicated, empty.Spot = 0, 0
	server, p := serve(t, empty, nil)
	id := at.Start(t, p, at.Shell("true"))
	reader, err := tryOpen(server, strings.TrimPrefix(p.job, "vk-"), nil, beforeListing(func() {
		if err := p.Stop(t.Context(), id, 0); err != nil {
			t.Error(err)
		}
	}))
	if err != nil {
		t.Fatal(err)
	}
	err = reader.Logs(t.Context(), id, provider.LogOptions{}, io.Discard)
	at.Mentions(t, err, "the container has not started", "the pool pool has no room")
}
