package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/admission"
	"github.com/kubectl-trio/kubectl-trio/internal/kubelet/inputs"
	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// harness stands in for both the cluster and the backend, on a simulated clock.
// It is for the long waits and the backend faults that a sandbox cannot give.
type harness struct {
	provider.Provider
	t     *testing.T
	began time.Time
	// stopNode ends the Worker as a crash of the process would.
	stopNode func()
	worker   *Worker

	mu       sync.Mutex
	pod      *corev1.Pod
	attempts map[provider.ID]provider.Status
	// calls are the Starts and Stops, as "start main#0 at 10s".
	calls   []string
	writes  int
	deleted bool
	// execCode is what probes and hooks exit with, and outage what they and Info meet first.
	execCode int
	outage   func(context.Context) error
	// startTakes is how long Start takes, as when an image is pulled.
	startTakes time.Duration
	// onStart may alter an attempt as it starts, and gives Start's answer.
	onStart func(*provider.Status) error
}

func simulate(t *testing.T, spec string, onStart func(*provider.Status) error, test func(*harness)) {
	synctest.Test(t, func(t *testing.T) {
		h := &harness{t: t, began: time.Now(), pod: &corev1.Pod{}, attempts: map[provider.ID]provider.Status{}, onStart: onStart}
		if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &h.pod.Spec); err != nil {
			t.Fatal(err)
		}
		h.pod.UID, h.pod.ResourceVersion, h.pod.Status.Phase = "uid", "1", corev1.PodPending
		h.startNode()
		defer func() { h.stopNode() }()
		test(h)
	})
}

func (h *harness) startNode() {
	node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}}}
	relist := make(chan struct{}, 1)
	w := New(&Host{
		Cluster: h, Provider: h, ProviderName: "test", Inputs: inputs.NewSource(nil), Ledger: &admission.Ledger{}, MaxBackoff: 5 * time.Minute,
		Node: func() *corev1.Node { return node }, BackendUp: func() bool { return true }, Logf: h.t.Logf,
		Relist: func() {
			select {
			case relist <- struct{}{}:
			default:
			}
		},
	}, h.pod)
	w.Observe(h.listing())
	ctx, cancel := context.WithCancel(h.t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	running.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-relist:
				// The simulated clock has to move for a listing to count as later.
				time.Sleep(time.Microsecond)
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
			w.Observe(h.listing())
		}
	})
	h.worker, h.stopNode = w, func() { cancel(); running.Wait() }
}

func (h *harness) listing() Listing {
	h.mu.Lock()
	defer h.mu.Unlock()
	byAttempt := func(a, b provider.Status) int {
		return cmp.Or(cmp.Compare(a.ID.Container, b.ID.Container), cmp.Compare(a.ID.Attempt, b.ID.Attempt))
	}
	return Listing{Began: time.Now(), Attempts: slices.SortedFunc(maps.Values(h.attempts), byAttempt)}
}

// after lets simulated time pass and returns the pod's status then.
func (h *harness) after(d time.Duration) corev1.PodStatus {
	time.Sleep(d)
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pod.Status
}

func (h *harness) id(container string, attempt int) provider.ID {
	return provider.ID{Pod: provider.PodRef{UID: "uid"}, Container: container, Attempt: attempt}
}

// locked changes the backend or the pod.
func (h *harness) locked(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *harness) wantCalls(want ...string) {
	h.t.Helper()
	h.locked(func() {
		if !slices.Equal(h.calls, want) {
			h.t.Errorf("calls:\n%q\nwant:\n%q", h.calls, want)
		}
	})
}

func (h *harness) record(verb string, id provider.ID) {
	h.calls = append(h.calls, verb+" "+id.Container+"#"+strconv.Itoa(id.Attempt)+" at "+time.Since(h.began).Round(time.Second).String())
}

func (h *harness) Features() []provider.Feature { return provider.AllFeatures() }
func (h *harness) Admit(*corev1.Pod) error      { return nil }

func (h *harness) Start(_ context.Context, c provider.Container) (err error) {
	var takes time.Duration
	h.locked(func() { takes = h.startTakes })
	time.Sleep(takes)
	h.locked(func() {
		h.record("start", c.ID)
		s := provider.Status{ID: c.ID, State: provider.Running, StartedAt: time.Now()}
		if h.onStart != nil {
			err = h.onStart(&s)
		}
		if s.State != "" {
			h.attempts[c.ID] = s
		}
	})
	return err
}

func (h *harness) Info(ctx context.Context) (provider.Info, error) {
	var outage func(context.Context) error
	if h.locked(func() { outage = h.outage }); outage != nil {
		return provider.Info{}, outage(ctx)
	}
	return provider.Info{}, nil
}

func (h *harness) Exec(ctx context.Context, _ provider.ID, _ provider.ExecOptions) (code int, err error) {
	_, err = h.Info(ctx)
	h.locked(func() { code = h.execCode })
	return code, err
}

func (h *harness) Stop(_ context.Context, id provider.ID, _ time.Duration) error {
	h.locked(func() {
		h.record("stop", id)
		h.attempts[id] = provider.Status{ID: id, State: provider.Exited, ExitCode: 143}
	})
	return nil
}

func (h *harness) Remove(_ context.Context, id provider.ID) error {
	h.locked(func() { delete(h.attempts, id) })
	return nil
}

func (h *harness) store(pod *corev1.Pod) *corev1.Pod {
	version, _ := strconv.Atoi(h.pod.ResourceVersion)
	h.pod = pod.DeepCopy()
	h.pod.ResourceVersion = strconv.Itoa(version + 1)
	return h.pod
}

func (h *harness) UpdateStatus(_ context.Context, pod *corev1.Pod) (stored *corev1.Pod, _ error) {
	h.locked(func() { h.writes++; stored = h.store(pod) })
	return stored, nil
}

func (h *harness) Delete(context.Context, provider.PodRef) error {
	h.locked(func() { h.deleted = true })
	return nil
}

func (h *harness) Event(corev1.ObjectReference, string, string, string) {}
