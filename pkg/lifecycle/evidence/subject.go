package evidence

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/logtext"
	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/secrets"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/diagnosis"
)

// Subject is a pod under diagnosis, with the evidence that belongs to it.
type Subject struct {
	*corev1.Pod
	*Reader
	Events Events
	Node   *corev1.Node // nil if unscheduled or not in the store
	Gone   time.Time    // set if a trace saw the pod disappear

	containers   []Container
	containersOf *corev1.Pod
	borrowedLogs diagnosis.Gaps
	wantedLogs   [][]LogKey
	lines        map[LogKey][]string
}

// Subject asks for a pod's events and node.
func (r *Reader) Subject(pod *corev1.Pod) *Subject {
	p := &Subject{Pod: pod, Reader: r}
	if h := r.Store.History(client.RefOf(pod)); h != nil && !h.Gone.IsZero() {
		then := *r
		then.Now = FirstSet(h.Seen[DeletionRequested], h.Gone)
		p.Pod, p.Reader, p.Gone = r.Store.Explained(pod), &then, h.Gone
	}
	p.Events = r.EventsAbout(p.Pod)
	p.Node = Get[*corev1.Node](r, NodeKind, "", p.Spec.NodeName)
	if !p.Gone.IsZero() && NodeReadiness(p.Node).LastTransitionTime.After(p.Now) {
		p.Node = nil // what became of the node later says nothing about this pod
	}
	return p
}

// Containers is [ContainersOf] the pod. The slice is shared.
func (p *Subject) Containers() []Container {
	if p.containersOf != p.Pod { // Masking replaces the pod.
		p.containers, p.containersOf = ContainersOf(p.Pod), p.Pod
	}
	return p.containers
}

// AskAbout asks for what [Reader.Subject] does, without reading it.
func (r *Reader) AskAbout(pod *corev1.Pod) {
	r.askEvents(pod)
	r.Object(Key{Kind: NodeKind, Name: pod.Spec.NodeName})
}

// Run is one of the two runs of a container whose logs a node keeps.
type Run int

// The runs.
const (
	Current Run = iota
	Previous
)

// Log asks for a container's log, and returns the lines of the first of the runs that the store has.
// The slice is shared.
func (p *Subject) Log(container string, runs ...Run) []string {
	keys := make([]LogKey, 0, len(runs))
	for _, run := range runs {
		key := LogKey{client.RefOf(p.Pod), container, run == Previous}
		if lines := p.logLines(key); len(lines) > 0 {
			if lender := p.Store.logs[key].lender; lender != "" {
				p.borrowedLogs.Add(key.gap(diagnosis.Reason("not read; the one shown is from pod " + lender + ", which fails alike")))
			}
			return lines
		}
		keys = append(keys, key)
	}
	if len(keys) > 0 && !slices.ContainsFunc(p.wantedLogs, func(wanted []LogKey) bool { return slices.Equal(wanted, keys) }) {
		p.wantedLogs = append(p.wantedLogs, keys)
	}
	return nil
}

// logLines masks the whole log first, since a secret that has been cut is no longer recognised.
func (p *Subject) logLines(key LogKey) []string {
	content := p.Store.LogText(key)
	if content == "" {
		return nil
	}
	if _, known := p.lines[key]; !known {
		set(&p.lines, key, logtext.Lines(secrets.Of(&p.Spec).Mask(content)))
	}
	return p.lines[key]
}

// peersKept is one more than a finding names, to show that there are others, and one for the pod itself.
const peersKept = 5

// Peers asks for the other live pods that match, such as the holder of a host port, and returns the
// first few. The id is equal for tests that match the same pods.
func (p *Subject) Peers(id string, match func(*corev1.Pod) bool) []*corev1.Pod {
	search := Search{Kind: PodKind, ID: "peers " + id, Limit: peersKept, Near: p.Namespace}
	search.Match = func(obj Object) bool {
		other := obj.(*corev1.Pod)
		return other.Spec.NodeName != "" && !podfacts.Ended(other) && match(other)
	}
	return slices.DeleteFunc(slices.Clone(Find[*corev1.Pod](p.Reader, search)), func(other *corev1.Pod) bool {
		return client.RefOf(other) == client.RefOf(p.Pod)
	})
}
