package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/podfit"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/jobset/model"
)

const labelJobKey = "jobset.sigs.k8s.io/job-key"

func (c *Cluster) limitByNodes(limit *Limit, s *model.Snapshot, rjob *model.ReplicatedJob) {
	js := s.JobSet
	hosted, kept := c.hostedPods(s, rjob)
	nodes := podfit.NewCluster(c.Nodes, hosted)
	for _, other := range companions(s, rjob) {
		lacking := podsNeeded(s, other, model.ConcurrentPods(&other.Template.Spec)) - int64(len(kept[other.Name]))
		nodes.Place(c.sample(js, other), int(max(lacking, 0)))
	}
	room := nodes.Room(c.sample(js, rjob))
	for _, field := range room.Unchecked {
		limit.Unchecked = append(limit.Unchecked, "the pods' "+field)
	}
	if topology := exclusiveTopology(js, rjob); topology != "" {
		d := domains{topology: topology, room: room, hosted: hosted}
		most := d.largest(s, rjob, kept[rjob.Name])
		limit.lower(most, "each Job needs a %s of its own, and one has room for %s%s",
			topology, text.Count(most, "pod"), scarcest(room))
		return
	}
	places := int64(room.Total) + int64(len(kept[rjob.Name]))
	most := largestWhere(limit.Pods, func(n int32) bool { return podsNeeded(s, rjob, n) <= places })
	limit.lower(most, "the nodes have room for %s of %s%s", text.Count(places, "pod"), rjob.Name, scarcest(room))
}

// hostedPods are the pods that take room, and kept those of them that are the JobSet's own, by
// replicated job. Its other pods are about to go, or hold nothing.
func (c *Cluster) hostedPods(s *model.Snapshot, rjob *model.ReplicatedJob) (hosted []*corev1.Pod, kept map[string][]*corev1.Pod) {
	js := s.JobSet
	up, current := sets.New[string](), sets.New[types.UID]()
	for _, node := range c.Nodes {
		if podfit.IsUp(node) {
			up.Insert(node.Name)
		}
	}
	// Under Kueue any other growth stops every pod, and they are scheduled anew.
	staysUp := !js.Spec.Suspend && (!c.Queue.Managed || c.Queue.GatesGrowth(rjob))
	for _, job := range s.Jobs {
		if s.IsCurrent(job) {
			current.Insert(job.UID)
		}
	}
	kept = map[string][]*corev1.Pod{}
	for _, pod := range c.Pods {
		runs := !podfacts.Ended(pod) && pod.DeletionTimestamp == nil && up.Has(pod.Spec.NodeName)
		name := pod.Labels[model.LabelReplicatedJob]
		switch {
		case !belongsTo(pod, js):
			hosted = append(hosted, pod)
		case staysUp && runs && current.Has(model.ControllerUID(pod)):
			hosted, kept[name] = append(hosted, pod), append(kept[name], pod)
		}
	}
	return hosted, kept
}

// scarcest names what runs out on most of the nodes that the pods may use.
func scarcest(room podfit.Room) string {
	closed := []podfit.Limit{podfit.NotSelected, podfit.Tainted, podfit.NotReady}
	counts := map[podfit.Limit]int{}
	for _, node := range room.Nodes {
		if !slices.Contains(closed, node.Limit) {
			counts[node.Limit]++
		}
	}
	if len(counts) == 0 {
		return " (no ready node matches their selector and tolerations)"
	}
	limits := slices.Sorted(maps.Keys(counts))
	return fmt.Sprintf(" (by %s)", slices.MaxFunc(limits, func(a, b podfit.Limit) int { return counts[a] - counts[b] }))
}

// exclusiveTopology is the node label of which each Job gets a value to itself, if there is one.
func exclusiveTopology(js *model.JobSet, rjob *model.ReplicatedJob) string {
	return cmp.Or(rjob.Template.Annotations[model.AnnotationExclusive], js.Annotations[model.AnnotationExclusive])
}

// domains is the room of a JobSet with exclusive placement.
type domains struct {
	topology string
	room     podfit.Room
	hosted   []*corev1.Pod
}

// largest keeps each Job in the domain that it has, and gives the others the roomiest free ones.
func (d domains) largest(s *model.Snapshot, rjob *model.ReplicatedJob, kept []*corev1.Pod) int32 {
	domainOf, places := map[string]string{}, map[string]int64{}
	for _, share := range d.room.Nodes {
		if domain, labelled := share.Node.Labels[d.topology]; labelled {
			domainOf[share.Node.Name] = domain
			places[domain] += int64(share.Times)
		}
	}
	free, domainOfJob := maps.Clone(places), map[types.UID]string{}
	for _, pod := range d.hosted {
		if pod.Labels[labelJobKey] != "" {
			delete(free, domainOf[pod.Spec.NodeName])
		}
	}
	for _, pod := range kept {
		domain := domainOf[pod.Spec.NodeName]
		domainOfJob[model.ControllerUID(pod)] = domain
		places[domain]++
		delete(free, domain)
	}

	most, unplaced := int32(model.MaxIndexedParallelism), int(rjob.JobCount())
	for _, job := range s.Current(rjob) {
		domain, placed := domainOfJob[job.UID]
		if placed {
			most = largestWhere(most, func(n int32) bool { return int64(podsOfJob(job, n)) <= places[domain] })
		}
		if placed || model.JobSucceeded(job) {
			unplaced--
		}
	}
	sizes := slices.Sorted(maps.Values(free))
	switch {
	case unplaced > len(sizes):
		return 0
	case unplaced > 0:
		return int32(min(int64(most), sizes[len(sizes)-unplaced]))
	}
	return most
}
