package files

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/evidence"
)

// The limits on what one run keeps in memory. Kubernetes supports 150,000 pods in a cluster.
const (
	maxPods    = 500_000
	maxObjects = 1_000_000
	// A custom resource takes several times the memory of a typed object.
	maxCustomBytes = 256 << 20
)

// identity is equal for the saves of one object. Pods of one name are kept side by side.
type identity struct {
	evidence.Key
	uid types.UID
}

func identityOf(obj evidence.Object) identity {
	id := identity{Key: evidence.KeyOf(obj)}
	switch obj := obj.(type) {
	case *corev1.Pod:
		id.uid = obj.UID
	case *corev1.Event:
		if obj.Name == "" {
			id.Name = obj.InvolvedObject.Name + obj.Reason + obj.Message
		}
	}
	return id
}

// saves keeps the newest save of each object.
type saves struct {
	positions map[identity]int
	newest    []save
	// subjects are the objects that a dump or trace is about.
	subjects map[evidence.Key]bool

	pods, customBytes int
}

type save struct {
	evidence.Object
	// loose is set if the object was in a file of its own, and not only in a dump or trace.
	loose bool
}

func newSaves() *saves {
	return &saves{positions: map[identity]int{}, subjects: map[evidence.Key]bool{}}
}

// offer takes an object whose JSON had size bytes.
func (s *saves) offer(obj evidence.Object, size int) error { return s.put(save{Object: obj}, size) }

func (s *saves) offerLoose(obj evidence.Object, size int) error { return s.put(save{obj, true}, size) }

func (s *saves) put(next save, size int) error {
	id := identityOf(next.Object)
	if i, known := s.positions[id]; known {
		s.newest[i].loose = s.newest[i].loose || next.loose
		if compareSaves(next.Object, s.newest[i].Object) >= 0 {
			s.newest[i].Object = next.Object
		}
		return nil
	}
	s.positions[id] = len(s.newest)
	s.newest = append(s.newest, next)
	switch next.Object.(type) {
	case *corev1.Pod:
		s.pods++
	case *unstructured.Unstructured:
		s.customBytes += size
	}
	const advice = "; choose a part, such as one namespace"
	switch {
	case s.pods > maxPods:
		return fmt.Errorf("the input has more than the limit of %d pods"+advice, maxPods)
	case len(s.newest) > maxObjects:
		return fmt.Errorf("the input has more than the limit of %d objects"+advice, maxObjects)
	case s.customBytes > maxCustomBytes:
		return fmt.Errorf("the input has more than the limit of %d MiB of custom resources"+advice, maxCustomBytes>>20)
	}
	return nil
}

// compareSaves is positive if a is the later one. Where nothing tells, a pod that is not ready counts as later.
func compareSaves(a, b evidence.Object) int {
	byCreation := a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	if byCreation != 0 && a.GetUID() != b.GetUID() {
		return byCreation
	}
	versionA, errA := strconv.ParseUint(a.GetResourceVersion(), 10, 64)
	versionB, errB := strconv.ParseUint(b.GetResourceVersion(), 10, 64)
	if errA == nil && errB == nil && versionA != versionB {
		return cmp.Compare(versionA, versionB)
	}
	return cmp.Or(cmp.Compare(a.GetGeneration(), b.GetGeneration()),
		newestStamp(a).Compare(newestStamp(b)), cmp.Compare(troubleCount(a), troubleCount(b)))
}

// troubleCount grows with the repeats of an event, and with the restarts of a pod.
func troubleCount(obj evidence.Object) int64 {
	switch obj := obj.(type) {
	case *corev1.Event:
		return int64(obj.Count)
	case *corev1.Pod:
		restarts := 2 * int64(evidence.RestartsOf(obj))
		if podfacts.Ready(obj) {
			return restarts
		}
		return restarts + 1
	}
	return 0
}

// newestStamp leaves out deletionTimestamp, which is a deadline and may lie in the future.
func newestStamp(obj evidence.Object) time.Time {
	newest := obj.GetCreationTimestamp().Time
	switch obj := obj.(type) {
	case *corev1.Pod:
		newest = podfacts.Latest(newest, podfacts.DeletionRequestedAt(obj))
		for _, c := range obj.Status.Conditions {
			newest = podfacts.Latest(newest, c.LastTransitionTime.Time, c.LastProbeTime.Time)
		}
		for _, c := range evidence.ContainersOf(obj) {
			for _, run := range c.KnownRuns(nil) {
				newest = podfacts.Latest(newest, run.StartedAt.Time, run.FinishedAt.Time)
			}
		}
	case *corev1.Event:
		return podfacts.Latest(newest, evidence.NewEvent(obj).Last)
	case *corev1.Node:
		ready := evidence.NodeReadiness(obj)
		return podfacts.Latest(newest, ready.LastHeartbeatTime.Time, ready.LastTransitionTime.Time)
	case *coordinationv1.Lease:
		if obj.Spec.RenewTime != nil {
			return podfacts.Latest(newest, obj.Spec.RenewTime.Time)
		}
	}
	return newest
}

func (s *saves) newestStamp() (newest time.Time) {
	for _, obj := range s.newest {
		newest = podfacts.Latest(newest, newestStamp(obj.Object))
	}
	return newest
}

// store puts the newest pod of a name last, which makes it the one that the name finds.
func (s *saves) store(store *evidence.Store) {
	s.positions = nil
	for _, obj := range s.newest {
		pod, isPod := obj.Object.(*corev1.Pod)
		if !isPod {
			store.Put(obj.Object)
			continue
		}
		namesake := evidence.Lookup[*corev1.Pod](store, evidence.PodKind, pod.Namespace, pod.Name)
		store.Put(pod)
		if namesake == nil {
			continue
		}
		older, newer := namesake, pod
		if compareSaves(older, newer) > 0 && store.Gone(older) == store.Gone(newer) || store.Gone(newer) && !store.Gone(older) {
			older, newer = newer, older
		}
		if older.UID == "" {
			store.Remove(older) // the manifest that the pod was made from
		}
		store.Put(newer)
	}
}

// bystanders names what is in a dump or trace only to explain something else.
func (s *saves) bystanders() map[evidence.Key]bool {
	keys := map[evidence.Key]bool{}
	for _, obj := range s.newest {
		if _, isEvent := obj.Object.(*corev1.Event); obj.loose || isEvent {
			continue
		}
		if key := evidence.KeyOf(obj.Object); !s.subjects[key] {
			keys[key] = true
		}
	}
	return keys
}
