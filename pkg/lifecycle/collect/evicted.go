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

// readEvictions returns the evicted pods that may have succeeded. The API server reads every event from etcd,
// whatever the selector, so the same pass gets the events of the suspects if they need a pass too.
func (s *survey) readEvictions(ctx context.Context) sets.Set[types.NamespacedName] {
	suspects, evicted := sets.New[types.NamespacedName](), sets.New[types.NamespacedName]()
	for _, pod := range s.suspects {
		suspects.Insert(nameOf(pod))
	}
	selector := fields.Set{}
	onlyEvictions := len(suspects) <= separateRequests
	if onlyEvictions {
		selector["reason"] = "Evicted"
	}
	err := s.keepEvents(ctx, s.Query.Namespace, evidence.PodKind.Kind, selector, func(e *corev1.Event) bool {
		pod := subjectOf(e)
		if e.Reason == "Evicted" && !suspects.Has(pod) && s.succeeded.mayHave(pod.Name) {
			evicted.Insert(pod)
		}
		return suspects.Has(pod) || evicted.Has(pod)
	})
	s.note("events", err)
	if err == nil && !onlyEvictions {
		for _, pod := range s.suspects {
			s.askedEvents.Insert(evidence.KeyOf(pod))
		}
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
