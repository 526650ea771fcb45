package collect

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// suspectEvicted takes back the pods that passed as succeeded, but were evicted and exited 0. Only an event tells.
func (s *survey) suspectEvicted(ctx context.Context) error {
	if len(s.succeeded.hashes) == 0 {
		return nil
	}
	evicted := s.readEvictions(ctx)
	if len(evicted) == 0 {
		return nil
	}
	query := s.Query
	query.FieldSelector = strings.TrimPrefix(query.FieldSelector+",status.phase=Succeeded", ",")
	takenBack := sets.New[client.Ref]()
	err := client.Each(ctx, s.client, client.Pods, query, func(pod *corev1.Pod) error {
		if evicted.Has(nameOf(pod)) {
			pod.ManagedFields = nil
			s.suspects = append(s.suspects, pod)
			takenBack.Insert(client.RefOf(pod))
		}
		return nil
	})
	s.result.Well = slices.DeleteFunc(s.result.Well, func(d lifecycle.PodDiagnosis) bool { return takenBack.Has(d.Metadata) })
	return err
}

// eventsAhead bounds the events that are held until it is known which pods they matter for: about 25 MB.
const eventsAhead = 20_000

// eventPass reads the events of pods in the background. The API server reads every event from etcd, whatever
// the selector, so the pass that looks for evictions also gets the events of the suspects if they are many.
type eventPass struct {
	onlyEvictions bool
	events        chan *corev1.Event
	// err is set when events is closed.
	err error
}

func (s *survey) startEventPass(ctx context.Context) {
	pass := &eventPass{onlyEvictions: len(s.suspects) <= separateRequests, events: make(chan *corev1.Event, eventsAhead)}
	selector := fields.Set{}
	if pass.onlyEvictions {
		selector["reason"] = "Evicted"
	}
	s.pass = pass
	s.background.Go(func() {
		defer close(pass.events)
		pass.err = s.eachEvent(ctx, s.Query.Namespace, evidence.PodKind.Kind, selector, func(e *corev1.Event) error {
			select {
			case pass.events <- e:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
}

// anticipateEvents starts the pass once no further pod can change what it asks for. It misses nothing by
// that, since all pages of pods are as of the first.
func (s *survey) anticipateEvents(ctx context.Context) {
	if s.pass == nil && len(s.suspects) > separateRequests && len(s.succeeded.hashes) > 0 {
		s.startEventPass(ctx)
	}
}

// readEvictions returns the evicted pods that may have succeeded.
func (s *survey) readEvictions(ctx context.Context) sets.Set[types.NamespacedName] {
	if s.pass == nil {
		s.startEventPass(ctx)
	}
	suspects, evicted := make(sets.Set[types.NamespacedName], len(s.suspects)), sets.New[types.NamespacedName]()
	for _, pod := range s.suspects {
		suspects.Insert(nameOf(pod))
	}
	for e := range s.pass.events {
		pod := subjectOf(e)
		if e.Reason == "Evicted" && !suspects.Has(pod) && s.succeeded.mayHave(pod.Name) {
			evicted.Insert(pod)
		}
		if suspects.Has(pod) || evicted.Has(pod) {
			s.Snapshot.Put(e)
		}
	}
	s.note("events", s.pass.err)
	if s.pass.err == nil && !s.pass.onlyEvictions {
		keys := make([]evidence.Key, len(s.suspects))
		for i, pod := range s.suspects {
			keys[i] = evidence.KeyOf(pod)
		}
		s.Snapshot.SetEventsListed(keys...)
	}
	return evicted
}

func nameOf(pod *corev1.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

// nameSet holds names in eight bytes each, since a cluster may keep many pods that have succeeded.
type nameSet struct {
	seed   maphash.Seed
	hashes sets.Set[uint64]
}

func newNameSet() nameSet { return nameSet{maphash.MakeSeed(), sets.New[uint64]()} }

func (n nameSet) add(name string) { n.hashes.Insert(maphash.String(n.seed, name)) }

func (n nameSet) mayHave(name string) bool { return n.hashes.Has(maphash.String(n.seed, name)) }
