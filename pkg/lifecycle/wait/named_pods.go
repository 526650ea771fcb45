package wait

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/internal/text"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// namedPods waits for pods by name. A later pod of the same name will do.
type namedPods struct {
	*state
	keys []evidence.Key
}

func (p namedPods) needs() (needs []need) {
	for _, key := range p.keys {
		query := client.Query{Namespace: key.Namespace}
		if len(p.Targets) == 1 {
			query.Name = key.Name
		}
		needs = append(needs, need{kind: evidence.PodKind, query: query})
		if p.For != Deleted {
			needs = append(needs, eventsOf(evidence.PodKind, query.Namespace, query.Name))
		}
	}
	return needs
}

func (p namedPods) judge() outcome {
	unseen := sets.New(p.keys...)
	pods := p.pods(func(pod *corev1.Pod) bool {
		namesake := p.For == Deleted && !p.original.Has(pod.UID)
		return !namesake && unseen.Has(evidence.KeyOf(pod))
	})
	for _, pod := range pods {
		unseen.Delete(evidence.KeyOf(pod))
	}
	var absent []evidence.Key
	var names, notes []string
	for _, key := range p.keys {
		if unseen.Has(key) {
			absent = append(absent, key)
			names = append(names, key.Name)
		}
	}
	if len(names) > 0 {
		notes = append(notes, "not found: "+text.Few(names))
	}
	var o outcome
	switch {
	case p.For == Deleted:
		o = untilGone(pods)
	case p.Min > 0:
		o = p.count(pods, p.For, namedPosition).atLeast(p.Min, len(absent), notes...)
	default:
		t := p.count(pods, p.For, namedPosition)
		o = t.outcome(t.done == len(p.keys), len(p.keys), notes...)
	}
	o.absent = absent
	return o
}

func namedPosition(v podView) position {
	recreated := podfacts.Ended(v.Pod) && evidence.Controller(v.Pod).Kind == evidence.StatefulSetKind
	if !v.atGoal && (v.leaving || recreated) {
		return v.is(underWay) // only a new pod of this name can mend it
	}
	return v.ownStanding()
}
