//go:build shared

package batch

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// example is one of Microsoft's documentation examples, which are not ours to commit.
type example struct {
	Parameters struct {
		APIVersion string `json:"api-version"`
		Job, Task  map[string]any
	}
	Responses map[string]struct {
		Body          json.RawMessage
		ContentLength string `json:"Content-Length"`
	}
}

// replay answers as the example does, and stores the request's body in sent.
func replay(t *testing.T, name string) (client *Client, e example, sent map[string]any) {
	t.Helper()
	data, err := os.ReadFile("../../../../../../shared/upstream/azure-batch/" + name + ".json")
	if err := errors.Join(err, json.Unmarshal(data, &e)); err != nil {
		t.Fatal(err)
	}
	sent = map[string]any{}
	return replying(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.URL.Query().Get("api-version"); got != e.Parameters.APIVersion {
			t.Errorf("api-version is %s", got)
		}
		_ = json.NewDecoder(r.Body).Decode(&sent)
		if length := e.Responses["200"].ContentLength; length != "" {
			w.Header().Set("Content-Length", length)
		}
		_, _ = w.Write(e.Responses["200"].Body)
	}), e, sent
}

func TestRequestsMatchTheExamples(t *testing.T) {
	client, e, sent := replay(t, "Jobs_CreateJob_Basic")
	err := client.CreateJob(t.Context(), Job{ID: "jobId", PoolInfo: PoolInfo{PoolID: "poolId"}})
	// The example spells out the default.
	delete(e.Parameters.Job, "priority")
	if diff := cmp.Diff(e.Parameters.Job, sent); diff != "" || err != nil {
		t.Errorf("job: %v\n%s", err, diff)
	}

	client, e, sent = replay(t, "Tasks_CreateTask_ContainerSettings")
	err = client.CreateTask(t.Context(), "jobId", TaskSpec{
		ID: "taskId", CommandLine: "bash -c 'echo hello'",
		ContainerSettings: &ContainerSettings{ImageName: "ubuntu", ContainerRunOptions: "--rm", Mounts: []Mount{}},
		UserIdentity:      &UserIdentity{AutoUser{Scope: "task", ElevationLevel: "nonadmin"}},
	})
	// The example leaves the list out, which mounts everything.
	e.Parameters.Task["containerSettings"].(map[string]any)["containerHostBatchBindMounts"] = []any{}
	if diff := cmp.Diff(e.Parameters.Task, sent); diff != "" || err != nil {
		t.Errorf("task: %v\n%s", err, diff)
	}
}

func TestExampleRepliesAreUnderstood(t *testing.T) {
	client, _, _ := replay(t, "Pools_GetPool_Basic")
	pool, err := client.GetPool(t.Context(), "pool")
	if config := pool.VirtualMachineConfiguration; err != nil || pool.State != "active" || pool.VMSize != "Standard_D4d_v5" ||
		pool.TaskSlotsPerNode != 1 || config.ContainerConfiguration != nil || config.NodeAgentSKUID == "" {
		t.Errorf("pool: %+v, %v", pool, err)
	}

	client, _, _ = replay(t, "Tasks_ListTasks")
	tasks, err := client.ListTasks(t.Context(), "jobId")
	if err != nil || len(tasks) != 2 || tasks[1].ID != "task2" || tasks[1].State != TaskActive || tasks[1].RequiredSlots != 2 ||
		tasks[1].StateTransitionTime.Year() != 2025 || tasks[1].ExecutionInfo.ExitCode != nil {
		t.Errorf("tasks: %+v, %v", tasks, err)
	}

	client, _, _ = replay(t, "Tasks_GetTaskFileProperties")
	if size, err := client.FileSize(t.Context(), File{"jobId", "taskId", `wd\testFile.txt`}); size != 17 || err != nil {
		t.Errorf("size: %d, %v", size, err)
	}
}
