package queueing

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

// Kueue lifts the gate of an elastic JobSet's pods only when the JobSet or its Workload changes, so
// a pod that is created a moment after the admission stays gated. A write to the JobSet reminds
// Kueue of it. Whether the pod may run is still for Kueue to say.

const (
	annotationReminded = "kubectl-trio.io/reminded-at"
	// remindFor is how long after a new pod the reminders go on, since Kueue may be slow to hear of it.
	remindFor = 3 * time.Second
)

// KeepReminding reminds Kueue of each gated pod of the JobSet, until stop is called.
func KeepReminding(ctx context.Context, c *client.Client, js *model.JobSet) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var reminder sync.WaitGroup
	reminder.Go(func() { remind(ctx, c, js, func(time.Duration) bool { return false }) })
	return func() {
		cancel()
		reminder.Wait()
	}
}

// RemindOfNewPods reminds Kueue of gated pods until no more are being created.
func RemindOfNewPods(ctx context.Context, c *client.Client, js *model.JobSet) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	remind(ctx, c, js, func(sinceNewPod time.Duration) bool { return sinceNewPod > remindFor })
}

// remind reports no failure, since the diagnosis of the JobSet names a pod that stays gated.
func remind(ctx context.Context, c *client.Client, js *model.JobSet, done func(sinceNewPod time.Duration) bool) {
	if !slices.ContainsFunc(js.ReplicatedJobs(), (*model.ReplicatedJob).HasElasticGate) {
		return
	}
	w := client.NewWatcher(ctx, c)
	defer w.Stop()
	newPodAt, remindedAt := time.Now(), time.Now()
	pods := client.Track(w, client.Pods, model.Children(js.Namespace, js.Name), client.TrackOptions[corev1.Pod]{
		OnChange: func(change client.Change[corev1.Pod]) {
			if change.Old == nil {
				newPodAt = time.Now()
			}
		},
	})
	_ = w.Until(ctx, func() (bool, error) {
		due := time.Since(remindedAt) > time.Second/2 && remindedAt.Sub(newPodAt) < remindFor
		if due && slices.ContainsFunc(pods.Items(), model.GatedByKueue) {
			remindedAt = time.Now()
			marks := map[string]any{"annotations": map[string]time.Time{annotationReminded: remindedAt.UTC()}}
			_, _ = model.Merge(ctx, c, js, map[string]any{"metadata": marks}, client.PatchOptions{})
		}
		return done(time.Since(newPodAt)), nil
	})
}
