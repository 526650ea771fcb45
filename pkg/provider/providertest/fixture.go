package providertest

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

const pollInterval = 100 * time.Millisecond

// fixture is one case's provider, driven as a node would drive it.
type fixture struct {
	*testing.T
	config   Config
	owner    string
	provider provider.Provider
	ctx      context.Context
}

func newFixture(t *testing.T, config Config) *fixture {
	var owner [8]byte
	_, _ = rand.Read(owner[:])
	f := &fixture{T: t, config: config, owner: hex.EncodeToString(owner[:]), ctx: t.Context()}
	f.provider = config.Open(t, f.owner)
	t.Cleanup(f.cleanUp)
	return f
}

// reopen replaces the provider, as a restart of the node does.
func (f *fixture) reopen() {
	f.close()
	f.provider = f.config.Open(f.T, f.owner)
	// Cleanups run last to first, so this one precedes any that Open has added.
	f.Cleanup(f.cleanUp)
}

func (f *fixture) close() {
	if closer, ok := f.provider.(io.Closer); ok {
		f.must("Close", closer.Close())
	}
	f.provider = nil
}

func (f *fixture) cleanUp() {
	if f.provider == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), f.config.Patience)
	defer cancel()
	f.ctx = ctx
	for _, s := range f.list() {
		f.must("Remove", f.provider.Remove(ctx, s.ID))
	}
	if sandboxer, ok := f.provider.(provider.Sandboxer); ok {
		sandboxes, err := sandboxer.ListPods(ctx)
		f.must("ListPods", err)
		for _, sandbox := range sandboxes {
			f.must("RemovePod", sandboxer.RemovePod(ctx, sandbox.Pod))
		}
	}
	if tidier, ok := f.provider.(provider.Tidier); ok {
		f.must("Tidy", tidier.Tidy(ctx))
	}
	f.close()
}

func (f *fixture) must(call string, err error) {
	f.Helper()
	if err != nil {
		f.Fatalf("%s: %v", call, err)
	}
}

// command returns a container that runs the given words.
func (f *fixture) command(command []string, args ...string) provider.Container {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "conformance", Name: "pod", UID: uuid.NewUUID()},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, DNSPolicy: corev1.DNSDefault,
			TerminationGracePeriodSeconds: new(int64(corev1.DefaultTerminationGracePeriodSeconds)),
			Containers: []corev1.Container{{
				Name: "main", Image: f.config.Image, ImagePullPolicy: corev1.PullIfNotPresent, Command: command, Args: args,
			}},
		},
	}
	if f.config.Customize != nil {
		f.config.Customize(pod)
	}
	return provider.Container{
		ID: provider.ID{Pod: provider.RefOf(pod), Container: "main"}, Pod: pod, Spec: pod.Spec.Containers[0],
	}
}

// shell returns a container that runs script with args as $1 and so on.
func (f *fixture) shell(script string, args ...string) provider.Container {
	return f.command([]string{"/bin/sh", "-c", script, "sh"}, args...)
}

// idle waits in short sleeps, since a shell runs its traps only between commands.
const idle = `while :; do sleep 1; done`

func (f *fixture) behaving(b Behavior) provider.Container {
	script := `printf %s "$1"; exit "$2"`
	if b.Lingers {
		script = `trap 'exit 143' TERM; printf %s "$1"; ` + idle
	}
	c := f.shell(script, b.Output, strconv.Itoa(b.ExitCode))
	if f.config.Simulate != nil {
		f.config.Simulate(c.Pod, b)
	}
	return c
}

func (f *fixture) prepare(c provider.Container) {
	f.Helper()
	if admitter, ok := f.provider.(provider.Admitter); ok {
		f.must("Admit", admitter.Admit(c.Pod))
	}
	if sandboxer, ok := f.provider.(provider.Sandboxer); ok {
		_, err := sandboxer.StartPod(f.ctx, c.Pod)
		f.must("StartPod", err)
	}
	if puller, ok := f.provider.(provider.ImagePuller); ok {
		present, err := puller.HasImage(f.ctx, c)
		f.must("HasImage", err)
		if !present {
			f.must("PullImage", puller.PullImage(f.ctx, c))
		}
	}
}

func (f *fixture) start(c provider.Container) provider.ID {
	f.Helper()
	f.prepare(c)
	f.must("Start", f.provider.Start(f.ctx, c))
	if _, listed := f.find(c.ID); !listed {
		f.Fatalf("List leaves out %s after Start has returned; the node would take it for lost", c.ID)
	}
	return c.ID
}

// linger starts a container and returns once it runs and has logged "up".
func (f *fixture) linger(c provider.Container) provider.ID {
	f.Helper()
	id := f.start(c)
	f.await(id, provider.Running)
	f.awaitLog(id, "up\n")
	return id
}

func (f *fixture) lingering() provider.Container {
	return f.behaving(Behavior{Output: "up\n", Lingers: true})
}

func (f *fixture) list() []provider.Status {
	f.Helper()
	statuses, err := f.provider.List(f.ctx)
	f.must("List", err)
	return statuses
}

func (f *fixture) find(id provider.ID) (provider.Status, bool) {
	f.Helper()
	statuses := f.list()
	if i := slices.IndexFunc(statuses, func(s provider.Status) bool { return s.ID == id }); i >= 0 {
		return statuses[i], true
	}
	return provider.Status{}, false
}

func (f *fixture) eventually(done func() bool) bool {
	for deadline := time.Now().Add(f.config.Patience); !done(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (f *fixture) await(id provider.ID, state provider.State) (s provider.Status) {
	f.Helper()
	f.eventually(func() (over bool) {
		var listed bool
		s, listed = f.find(id)
		return !listed || s.State == state || s.State == provider.Exited
	})
	if s.State != state {
		f.Fatalf("%s should become %s, but List gives %+v", id, state, s)
	}
	return s
}

func (f *fixture) log(id provider.ID, opts provider.LogOptions) string {
	f.Helper()
	var out buffer
	f.must("Logs", f.provider.Logs(f.ctx, id, opts, &out))
	return out.String()
}

// awaitLog allows for a backend that collects output a little after the fact.
func (f *fixture) awaitLog(id provider.ID, want string) {
	f.Helper()
	var got string
	f.eventually(func() bool {
		got = f.log(id, provider.LogOptions{})
		return got == want || !strings.HasPrefix(want, got)
	})
	if got != want {
		f.Fatalf("the log of %s is\n%q, want\n%q", id, got, want)
	}
}

// buffer may be read while a provider writes to it.
type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
