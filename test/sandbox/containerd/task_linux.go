package containerd

import (
	"testing"

	containersapi "github.com/containerd/containerd/api/services/containers/v1"
	snapshotsapi "github.com/containerd/containerd/api/services/snapshots/v1"
	tasksapi "github.com/containerd/containerd/api/services/tasks/v1"
	"google.golang.org/grpc/metadata"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
)

// LeaveStrayTask puts a created container into the state that a start leaves if it is cut short in
// one particular millisecond: CRI reports a failed start, and a task exists that was never started.
func (r *Runtime) LeaveStrayTask(t testing.TB, id string) {
	t.Helper()
	ctx := metadata.AppendToOutgoingContext(t.Context(), "containerd-namespace", "k8s.io")
	found, err := containersapi.NewContainersClient(r.conn).Get(ctx, &containersapi.GetContainerRequest{ID: id})
	must(t, err)
	rootfs, err := snapshotsapi.NewSnapshotsClient(r.conn).Mounts(ctx, &snapshotsapi.MountsRequest{
		Snapshotter: found.GetContainer().GetSnapshotter(), Key: found.GetContainer().GetSnapshotKey(),
	})
	must(t, err)
	_, err = tasksapi.NewTasksClient(r.conn).Create(ctx, &tasksapi.CreateTaskRequest{ContainerID: id, Rootfs: rootfs.GetMounts()})
	must(t, err)
	if _, err := r.Client.StartContainer(t.Context(), &runtimeapi.StartContainerRequest{ContainerId: id}); err == nil {
		t.Fatal("the container started, although its task existed")
	}
}
