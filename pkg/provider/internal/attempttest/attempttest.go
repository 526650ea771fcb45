// Package attempttest helps a provider's own tests start attempts and wait for them.
package attempttest

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-trio/kubectl-trio/pkg/provider"
)

// NewOwner returns a value for Options.Owner that no other test has.
func NewOwner() string {
	var id [8]byte
	_, _ = rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// Command is the first attempt of a new pod's one container.
func Command(words ...string) provider.Container {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "trainer", UID: types.UID(NewOwner())},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "busybox", Command: words}}},
	}
	return provider.Container{
		ID: provider.ID{Pod: provider.RefOf(pod), Container: "main"}, Pod: pod, Spec: pod.Spec.Containers[0],
	}
}

// Shell is Command for a script.
func Shell(script string) provider.Container { return Command("/bin/sh", "-c", script) }

// Resources reads pairs such as "cpu", "2".
func Resources(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		list[corev1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return list
}

// Start fails the test if the provider does not take c.
func Start(t *testing.T, p provider.Provider, c provider.Container) provider.ID {
	t.Helper()
	if err := p.Start(t.Context(), c); err != nil {
		t.Fatalf("Start: %v", err)
	}
	return c.ID
}

// Eventually waits until check returns nil.
func Eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatalf("gave up waiting: %v", last)
	}
}

// Await returns the attempt's first status that is as wanted.
func Await(t *testing.T, p provider.Provider, id provider.ID, wanted func(provider.Status) bool) (found provider.Status) {
	t.Helper()
	Eventually(t, func() error {
		statuses, err := p.List(t.Context())
		for _, found = range statuses {
			if found.ID == id && wanted(found) {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("statuses are %+v", statuses))
	})
	return found
}

// Running is a condition for Await.
func Running(s provider.Status) bool { return s.State == provider.Running }

// Exited is a condition for Await.
func Exited(s provider.Status) bool { return s.State == provider.Exited }

// Refused is a condition for Await.
func Refused(s provider.Status) bool {
	return s.State == provider.Waiting && s.Reason == provider.ReasonBackendRefused
}

// Log returns the attempt's log.
func Log(t *testing.T, p provider.Provider, id provider.ID, opts provider.LogOptions) string {
	t.Helper()
	var log strings.Builder
	if err := p.Logs(t.Context(), id, opts, &log); err != nil {
		t.Fatalf("Logs: %v", err)
	}
	return log.String()
}

// AwaitLog waits until the attempt's log is exactly want.
func AwaitLog(t *testing.T, p provider.Provider, id provider.ID, want string) {
	t.Helper()
	Eventually(t, func() error {
		var log strings.Builder
		if err := p.Logs(t.Context(), id, provider.LogOptions{}, &log); err != nil || log.String() == want {
			return err
		}
		return fmt.Errorf("the log is %q, want %q", log.String(), want)
	})
}

// Mentions fails the test unless the text of got holds every part.
func Mentions(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q does not mention %q", fmt.Sprint(got), part)
		}
	}
}

// RefusedField gives the field that err refuses, if it is a refusal.
func RefusedField(err error) string {
	if refusal, ok := errors.AsType[*provider.RefusedError](err); ok {
		return refusal.Field
	}
	return ""
}

// CheckAwkwardText sends several hundred seeded mixtures of the characters that shells, HCL and
// Nomad's interpolation act on, as arguments and as environment values, and compares what arrives.
func CheckAwkwardText(t *testing.T, p provider.Provider) {
	t.Helper()
	pieces := []string{
		"$", "$", "%", "{", "}", "${", "%{", "${V0}", "${NOMAD_TASK_NAME}", "${node.datacenter}", "~", `"`, "'", `\`,
		" ", "\n", "\r", "\t", "`", "#", "*", ";", "x", "é", "😀", "--rm", "{{", "\x1b",
	}
	random := mathrand.New(mathrand.NewPCG(1, 2))
	words := []string{""}
	for range 400 {
		var word strings.Builder
		for range 1 + random.IntN(5) {
			word.WriteString(pieces[random.IntN(len(pieces))])
		}
		words = append(words, word.String())
	}
	script := `printf '%s\0' "$@"`
	var env []provider.EnvVar
	for i, word := range words {
		script += fmt.Sprintf(` "$V%d"`, i)
		env = append(env, provider.EnvVar{Name: fmt.Sprint("V", i), Value: word})
	}
	c := Command("/bin/sh", "-c", script, "sh")
	c.Spec.Args, c.Env = words, env
	if s := Await(t, p, Start(t, p, c), Exited); s.ExitCode != 0 {
		t.Fatalf("ended with %+v", s)
	}
	got := strings.Split(Log(t, p, c.ID, provider.LogOptions{}), "\x00")
	if len(got) != 2*len(words)+1 {
		t.Fatalf("%d words arrived, want %d", len(got)-1, 2*len(words))
	}
	for i, word := range words {
		if arg, value := got[i], got[len(words)+i]; arg != word || value != word {
			t.Errorf("%q arrived as the argument %q and the environment value %q", word, arg, value)
		}
	}
}
