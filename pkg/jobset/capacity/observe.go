package capacity

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/queueing"
)

// admissionLifetime is how long the dry run of a pod is believed.
const admissionLifetime = 10 * time.Minute

// Observer keeps up with a JobSet and the room for it. Call Look from a condition of Until.
type Observer struct {
	*client.Watcher
	client  *client.Client
	target  client.Ref
	jobSets *client.Store[unstructured.Unstructured]
	jobs    *client.Store[batchv1.Job]
	nodes   *client.Store[corev1.Node]
	pods    *client.Store[corev1.Pod]
	quotas  *client.Store[corev1.ResourceQuota]

	admitted map[string]*corev1.Pod
	// triedAt and triedGeneration say what admitted was made from. Kueue rewrites the templates.
	triedAt         time.Time
	triedGeneration int64
}

// Observe starts watching whichever JobSet has the name of js.
func Observe(ctx context.Context, c *client.Client, js *model.JobSet) *Observer {
	w, namespace := client.NewWatcher(ctx, c), js.Namespace
	return &Observer{
		Watcher: w, client: c, target: client.Ref{Namespace: namespace, Name: js.Name},
		jobSets: client.Track(w, model.RawJobSets, model.Named(namespace, js.Name), client.TrackOptions[unstructured.Unstructured]{}),
		jobs:    client.Track(w, client.Jobs, model.Children(namespace, js.Name), client.TrackOptions[batchv1.Job]{}),
		nodes:   client.Track(w, client.Nodes, client.Query{}, client.TrackOptions[corev1.Node]{}),
		pods:    client.Track(w, client.Pods, unendedPods, client.TrackOptions[corev1.Pod]{}),
		quotas:  client.Track(w, quotas, client.Query{Namespace: namespace}, client.TrackOptions[corev1.ResourceQuota]{Optional: true}),
	}
}

// Look returns the JobSet with its pods that have not ended, or nil while there is none.
func (o *Observer) Look(ctx context.Context) (*model.Snapshot, *Cluster, error) {
	raw := o.jobSets.Get(o.target)
	if raw == nil {
		return nil, nil, nil
	}
	js, err := model.Decode(raw)
	if err != nil {
		return nil, nil, err
	}
	if js.Generation != o.triedGeneration || time.Since(o.triedAt) > admissionLifetime {
		o.admitted, o.triedAt, o.triedGeneration = tryPods(ctx, o.client, js), time.Now(), js.Generation
	}
	cluster := &Cluster{Nodes: o.nodes.Items(), Pods: o.pods.Items(), Quotas: o.quotas.Items(), Admitted: o.admitted}
	if err := o.quotas.Err(); err != nil {
		cluster.Missing.Note(quotas.Resource.Resource, err)
	}
	if js.ManagedByKueue() {
		if cluster.Queue, err = queueing.ReadWithQuota(ctx, o.client, js); err != nil {
			return nil, nil, err
		}
	}
	s := model.NewSnapshot(js, o.jobs.Items(), cluster.podsOf(js))
	s.PodsKnown = true
	return s, cluster, nil
}
