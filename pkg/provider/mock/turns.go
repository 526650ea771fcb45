package mock

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-trio/kubectl-trio/internal/podfacts"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// turns names pods the same in every run. A pod's UID and the suffix of its
// name are random, so it is known as the nth pod with its stem.
type turns struct {
	mu     sync.Mutex
	latest map[types.NamespacedName]int
	byPod  map[types.UID]int
}

// subjectOf gives the pod its turn, if it has none yet.
func (t *turns) subjectOf(pod *corev1.Pod) string {
	stem := types.NamespacedName{Namespace: pod.Namespace, Name: cmp.Or(pod.GenerateName, pod.Name)}
	if _, ordered := pod.Labels[appsv1.StatefulSetPodNameLabel]; ordered {
		stem.Name = pod.Name
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byPod == nil {
		t.latest, t.byPod = map[types.NamespacedName]int{}, map[types.UID]int{}
	}
	if t.byPod[pod.UID] == 0 {
		t.byPod[pod.UID] = cmp.Or(recordedTurn(pod), t.latest[stem]+1)
		t.latest[stem] = max(t.latest[stem], t.byPod[pod.UID])
	}
	return fmt.Sprintf("pod/%s/%d", stem.Name, t.byPod[pod.UID])
}

// of returns 0 for a pod that nothing was drawn for.
func (t *turns) of(pod types.UID) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byPod[pod]
}

func (t *turns) forget(pod types.UID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byPod, pod)
}

// containerID ends in the pod's turn. The status thus keeps it, and a restart does not change what was drawn for it.
func containerID(id provider.ID, turn int) string {
	if turn == 0 {
		return id.Hash()
	}
	return id.Hash() + "-" + strconv.Itoa(turn)
}

func recordedTurn(pod *corev1.Pod) int {
	for _, s := range podfacts.ContainerStatuses(pod) {
		_, suffix, _ := strings.Cut(s.ContainerID, "-")
		if turn, err := strconv.Atoi(suffix); err == nil {
			return turn
		}
	}
	return 0
}
