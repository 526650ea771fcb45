package lifecycle

import (
	"context"
	"errors"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

var (
	volumeAttachments = client.Kind[storagev1.VolumeAttachment]{Resource: storagev1.SchemeGroupVersion.WithResource("volumeattachments"), ClusterScoped: true}
	cronJobs          = client.Kind[batchv1.CronJob]{Resource: batchv1.SchemeGroupVersion.WithResource("cronjobs")}
	reservationKind   = client.Kind[unstructured.Unstructured]{Resource: reservationResource, ClusterScoped: true, Install: "Koordinator is not installed"}
)

// CollectOptions tune what is fetched.
type CollectOptions struct {
	// SkipLogs fetches no container logs.
	SkipLogs bool
	// EveryLog fetches a log for each pod that needs one. By default, pods with one owner and one
	// cause get one log between them.
	EveryLog bool
	// Logs are logs that the caller already has. They are not fetched again.
	Logs []Log
}

// Explain collects the evidence about pods and diagnoses them, in the order given.
// The pods need not exist any more.
func Explain(ctx context.Context, c *client.Client, pods []*corev1.Pod, opts CollectOptions) ([]PodDiagnosis, error) {
	s, err := Collect(ctx, c, pods, opts)
	if err != nil {
		return nil, err
	}
	return diagnoseAll(pods, s), nil
}

func diagnoseAll(pods []*corev1.Pod, s *Snapshot) []PodDiagnosis {
	out := make([]PodDiagnosis, len(pods))
	for i, pod := range pods {
		out[i] = Diagnose(pod, s, s.Time)
	}
	return out
}

// Collect fetches what [Diagnose] needs for pods: events, nodes, claims, the pods in their way and
// the tails of logs. Log tails aside, the number of requests does not grow with the number of pods.
// Evidence that cannot be read is listed in [Snapshot.Missing]; the only error is the end of ctx.
func Collect(ctx context.Context, c *client.Client, pods []*corev1.Pod, opts CollectOptions) (*Snapshot, error) {
	collector := newCollector(c)
	collector.collect(ctx, pods, opts)
	return collector.snapshot, ctx.Err()
}

func (c *collector) collect(ctx context.Context, pods []*corev1.Pod, opts CollectOptions) {
	podNames, claims := names{}, names{}
	for _, pod := range pods {
		c.snapshot.put(pod)
		podNames.Insert(nameOf(pod.Namespace, pod.Name))
		if pod.Status.Phase == corev1.PodPending {
			for _, claim := range claimNames(pod) {
				claims.Insert(nameOf(pod.Namespace, claim))
			}
		}
	}
	for _, log := range opts.Logs {
		c.snapshot.AddLog(log)
	}
	together(
		func() { c.fetchEvents(ctx, "Pod", podNames) },
		func() { c.fetchNodes(ctx, pods) },
		func() { c.fetchClaims(ctx, claims) },
		func() { c.fetchReservations(ctx, pods) },
	)

	// A first diagnosis shows which logs and which other pods the rules look for.
	trials := make([]trial, len(pods))
	var peers []peerQuery
	for i, pod := range pods {
		p := newSubject(pod, c.snapshot, c.snapshot.Time)
		trials[i] = trial{p, p.diagnose()}
		peers = append(peers, p.wantedPeers...)
	}
	c.fetchPeers(ctx, peers, podNames)
	if !opts.SkipLogs {
		c.fetchLogs(ctx, trials, opts.EveryLog)
	}
}

// trial is a diagnosis made before the logs were read.
type trial struct {
	*subject
	diagnosis PodDiagnosis
}

func (c *collector) listNodes(ctx context.Context) {
	if !c.nodesTried {
		c.nodesTried, c.nodesListed = true, fetchWhere(ctx, c, client.Nodes, client.Query{}, nil)
	}
}

func (c *collector) fetchNodes(ctx context.Context, pods []*corev1.Pod) {
	hosts, leases := names{}, names{}
	for _, pod := range pods {
		if pod.Spec.NodeName != "" {
			hosts.Insert(nameOf("", pod.Spec.NodeName))
		} else if len(pod.Spec.SchedulingGates) == 0 {
			c.listNodes(ctx)
		}
	}
	if !c.nodesListed {
		fetchNamed(ctx, c, client.Nodes, hosts)
	}
	c.update(func(s *Snapshot) {
		for host := range hosts {
			if node := lookup[*corev1.Node](s, "Node", "", host.Name); nodeDown(node) {
				leases.Insert(nameOf(corev1.NamespaceNodeLease, host.Name))
			} else if node == nil && c.nodesListed {
				set(&s.absent, objectKey{kind: "Node", name: host.Name}, true)
			}
		}
	})
	fetchNamed(ctx, c, client.Leases, leases)
}

func (c *collector) fetchClaims(ctx context.Context, claims names) {
	fetchNamed(ctx, c, client.Claims, claims)
	unbound, volumes := names{}, map[string]bool{}
	c.update(func(s *Snapshot) {
		for _, claim := range all[*corev1.PersistentVolumeClaim](s, "PersistentVolumeClaim") {
			if claim.Status.Phase == corev1.ClaimBound {
				volumes[claim.Spec.VolumeName] = true
			} else {
				unbound.Insert(nameOf(claim.Namespace, claim.Name))
			}
		}
	})
	c.fetchEvents(ctx, "PersistentVolumeClaim", unbound)
	if len(volumes) > 0 {
		fetchWhere(ctx, c, volumeAttachments, client.Query{}, func(a *storagev1.VolumeAttachment) bool {
			return volumes[ptr.Deref(a.Spec.Source.PersistentVolumeName, "")]
		})
	}
}

func (c *collector) fetchReservations(ctx context.Context, pods []*corev1.Pod) {
	waiting := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" || !wantsReservation(pod) })
	if len(waiting) == 0 || !fetchWhere(ctx, c, reservationKind, client.Query{}, nil) {
		return
	}
	c.update(func(s *Snapshot) {
		for _, pod := range waiting {
			affinity, _ := parseReservationAffinity(pod)
			if lookup[*unstructured.Unstructured](s, "Reservation", "", affinity.Name) == nil {
				set(&s.absent, objectKey{kind: "Reservation", name: affinity.Name}, true)
			}
		}
	})
}

// fetchPeers answers all queries in one pass over the pods, and keeps a few matches of each.
func (c *collector) fetchPeers(ctx context.Context, queries []peerQuery, near names) {
	open, matches := map[string]peerQuery{}, map[string]int{}
	for _, query := range queries {
		open[query.id] = query
	}
	if len(open) == 0 {
		return
	}
	visit := func(pod *corev1.Pod) error {
		for id, query := range open {
			if !near.Has(nameOf(pod.Namespace, pod.Name)) && query.match(pod) {
				c.keep(pod)
				if matches[id]++; matches[id] == peersKept {
					delete(open, id)
				}
			}
		}
		if len(open) == 0 {
			return errEnough
		}
		return nil
	}
	const bound = "spec.nodeName!="
	err := client.Each(ctx, c.client, client.Pods, client.Query{FieldSelector: bound}, visit)
	if apierrors.IsForbidden(err) {
		c.note("pods of other namespaces", err)
		err = eachIn(ctx, c.client, client.Pods, near, bound, visit)
	}
	if !errors.Is(err, errEnough) {
		c.note("other pods", err)
	}
}

var errEnough = errors.New("enough has been read")
