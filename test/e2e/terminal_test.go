package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/proxy"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 3 * time.Minute

// terminal is one user's shell: a namespace, a directory and a kubeconfig.
type terminal struct {
	t                          *testing.T
	Namespace, Dir, Kubeconfig string
	// Env is added to the environment of every command.
	Env []string
}

// newTerminal gives a test a fresh namespace, which its kubeconfig selects.
func newTerminal(t *testing.T) *terminal {
	t.Helper()
	term := &terminal{t: t, Dir: t.TempDir()}
	var err error
	term.Namespace, term.Kubeconfig, err = newNamespace(term.Dir)
	must(t, err)
	t.Cleanup(func() { removeNamespace(term.Namespace) })
	return term
}

func newNamespace(dir string) (namespace, kubeconfig string, err error) {
	if namespace, err = cluster.CreateNamespace(context.Background(), metav1.ObjectMeta{GenerateName: "t-"}); err != nil {
		return "", "", err
	}
	kubeconfig = filepath.Join(dir, ".kubeconfig")
	return namespace, kubeconfig, cluster.WriteKubeconfig(kubeconfig, namespace)
}

// removeNamespace stops a finished test's workloads from loading the cluster.
func removeNamespace(namespace string) {
	_ = cluster.Client.Kube.CoreV1().Namespaces().Delete(context.Background(), namespace, metav1.DeleteOptions{})
}

// useSharedNode sends every pod of the namespace to the shared mock node, and
// so keeps them off the nodes that other tests start and stop.
func useSharedNode(namespace string) error {
	if err := startSharedNode(); err != nil {
		return err
	}
	patch := `{"metadata":{"annotations":{"scheduler.alpha.kubernetes.io/node-selector":"kubernetes.io/hostname=` + sharedNode + `"}}}`
	_, err := cluster.Client.Kube.CoreV1().Namespaces().Patch(context.Background(), namespace, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

// OnSharedNode makes the test's pods run on the shared mock node.
func (term *terminal) OnSharedNode() *terminal {
	term.t.Helper()
	must(term.t, useSharedNode(term.Namespace))
	return term
}

// Proxied is the same terminal with its requests going through a fault proxy.
func (term *terminal) Proxied() (*terminal, *proxy.Proxy) {
	term.t.Helper()
	p, err := proxy.Start(cluster.Config)
	must(term.t, err)
	term.t.Cleanup(p.Close)
	proxied := *term
	proxied.Kubeconfig = filepath.Join(term.t.TempDir(), "kubeconfig")
	must(term.t, clientcmd.WriteToFile(p.Kubeconfig(term.Namespace), proxied.Kubeconfig))
	return &proxied, p
}

// Write puts a file in the terminal's directory and returns its name.
func (term *terminal) Write(name, content string) string {
	term.t.Helper()
	must(term.t, os.WriteFile(filepath.Join(term.Dir, name), []byte(content), 0o600))
	return name
}

// Apply creates or updates the objects of a manifest.
func (term *terminal) Apply(manifest string) {
	term.t.Helper()
	// Older kubectls take a leading brace for JSON.
	term.Kubectl("apply", "--validate=false", "-f", term.Write(".applied.yaml", "---\n"+manifest)).Exits(0)
}

// Kubectl runs a command to its end.
func (term *terminal) Kubectl(args ...string) result {
	term.t.Helper()
	return term.Start(args...).Wait()
}

// Eventually repeats a command until its stdout matches pattern.
func (term *terminal) Eventually(pattern string, args ...string) result {
	term.t.Helper()
	var last result
	if poll(func() bool { last = term.Kubectl(args...); return matches(pattern, last.Stdout) }) != nil {
		term.t.Fatalf("stdout never matched %q:\n%s", pattern, last)
	}
	return last
}

// Start runs kubectl in the background. It is killed when the test ends.
func (term *terminal) Start(args ...string) *running {
	term.t.Helper()
	r := &running{t: term.t, cmd: exec.Command("kubectl", args...), exited: make(chan struct{})}
	r.cmd.Dir, r.cmd.Stdout, r.cmd.Stderr = term.Dir, &r.stdout, &r.stderr
	r.cmd.Env = append(environment(term.Kubeconfig), term.Env...)
	r.cmd.SysProcAttr, r.cmd.WaitDelay = process.Attributes(), time.Second
	must(term.t, r.cmd.Start())
	go func() {
		_ = r.cmd.Wait()
		close(r.exited)
	}()
	term.t.Cleanup(func() {
		r.Signal(os.Kill)
		<-r.exited
	})
	return r
}

// environment leaves out the user's own, so that no test can find their cluster or credentials.
func environment(kubeconfig string) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cluster.Dir, "KUBECONFIG=" + kubeconfig, raceOptions}
}

// running is a command in the background.
type running struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr outputBuffer
	exited         chan struct{}
}

// Signal reaches the plugin itself, since kubectl replaces itself with it.
func (r *running) Signal(signal os.Signal) { _ = r.cmd.Process.Signal(signal) }

// Exited reports whether the command has ended.
func (r *running) Exited() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

// Await returns when the command has written something that matches pattern, on either stream.
func (r *running) Await(pattern string) {
	r.t.Helper()
	found := func() bool { return matches(pattern, r.stdout.String()) || matches(pattern, r.stderr.String()) }
	if _ = poll(func() bool { return r.Exited() || found() }); !found() {
		r.t.Fatalf("the output never matched %q:\n%s", pattern, r.soFar())
	}
}

// Wait returns when the command has ended.
func (r *running) Wait() result {
	r.t.Helper()
	select {
	case <-r.exited:
	case <-time.After(patience):
		r.t.Fatalf("the command hangs:\n%s", r.soFar())
	}
	return r.soFar()
}

func (r *running) soFar() result {
	res := result{t: r.t, Args: r.cmd.Args, Code: -1}
	if r.Exited() {
		res.Code = r.cmd.ProcessState.ExitCode()
	}
	res.Stdout, res.Stderr = r.stdout.String(), r.stderr.String()
	return res
}

// result is what a command did. Its checks end the test and can be chained.
type result struct {
	t              *testing.T
	Args           []string
	Code           int
	Stdout, Stderr string
}

func (r result) String() string {
	return fmt.Sprintf("$ %s\n[exit %d]\n[stdout]\n%s[stderr]\n%s", strings.Join(r.Args, " "), r.Code, r.Stdout, r.Stderr)
}

func (r result) Exits(code int) result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit %d:\n%s", code, r)
	}
	return r
}

// Prints checks stdout against a multi-line regular expression.
func (r result) Prints(pattern string) result {
	r.t.Helper()
	if !matches(pattern, r.Stdout) {
		r.t.Fatalf("want stdout to match %q:\n%s", pattern, r)
	}
	return r
}

// Says checks stderr against a multi-line regular expression.
func (r result) Says(pattern string) result {
	r.t.Helper()
	if !matches(pattern, r.Stderr) {
		r.t.Fatalf("want stderr to match %q:\n%s", pattern, r)
	}
	return r
}

type outputBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *outputBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *outputBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func matches(pattern, s string) bool { return regexp.MustCompile("(?m)" + pattern).MatchString(s) }

func poll(done func() bool) error {
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.5, Steps: 10, Cap: time.Second}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return backoff.DelayFunc().Until(ctx, true, false, func(context.Context) (bool, error) { return done(), nil })
}

// eventually waits for a condition; what completes "timed out waiting until".
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	if poll(done) != nil {
		t.Fatalf("timed out waiting until %s", what)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
