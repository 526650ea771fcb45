package kuberhealthy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// startBinary runs a real Kuberhealthy on loopback and returns its report URL once it listens.
// It serves all namespaces, whatever the options say.
func (c *cluster) startBinary(ctx context.Context, binary string) (string, error) {
	options := c.options
	port, err := process.FreePort()
	if err != nil {
		return "", err
	}
	home, err := os.MkdirTemp("", "kuberhealthy-")
	if err != nil {
		return "", err
	}
	address := process.Loopback(port)
	reportURL := "http://" + address + reportPath(options.Generation)
	kubeconfig := filepath.Join(home, ".kube", "config")

	command := exec.CommandContext(ctx, binary)
	output := &leaderLog{next: options.Log}
	output.leads.Store(options.Generation == V3)
	command.Stdout, command.Stderr, command.SysProcAttr = output, output, process.Attributes()
	// Nothing is inherited, so that it cannot find any cluster but the sandbox.
	command.Env = []string{
		"HOME=" + home, "KUBECONFIG=" + kubeconfig, "POD_NAME=" + binaryPod, "POD_NAMESPACE=" + metav1.NamespacePublic,
		"KH_EXTERNAL_REPORTING_URL=" + reportURL,
		"KH_LISTEN_ADDRESS=" + address, "KH_CHECK_REPORT_URL=http://" + address, "KH_LEADER_ELECTION_ENABLED=false",
	}
	settings := ""
	if options.Generation == V2 {
		if err := c.createBinaryPod(ctx); err != nil {
			return "", errors.Join(err, os.RemoveAll(home))
		}
		// Version 2 reads its settings file as a kubeconfig too, so one file is both.
		command.Args = append(command.Args, "--config", kubeconfig)
		settings = fmt.Sprintf("\nlistenAddress: %q\nenableForceMaster: true\nmaxKHJobAge: 15m\n"+
			"maxCheckPodAge: 72h\nmaxCompletedPodCount: 4\nmaxErrorPodCount: 4\n", address)
	}
	command.WaitDelay = 5 * time.Second
	command.Cancel = func() error {
		if errors.Is(context.Cause(ctx), errTerminated) {
			return command.Process.Signal(syscall.SIGTERM)
		}
		return command.Process.Kill()
	}

	if err = copyKubeconfig(options.Kubeconfig, kubeconfig, settings); err == nil {
		err = command.Start()
	}
	if err != nil {
		return "", errors.Join(fmt.Errorf("starting the Kuberhealthy that %s names: %w", BinaryEnv, err), os.RemoveAll(home))
	}
	exited := make(chan error, 1)
	c.workers.Go(func() {
		exited <- command.Wait()
		c.complain(os.RemoveAll(home))
	})
	return reportURL, waitUntilReady(ctx, address, output.leads.Load, exited)
}

const binaryPod = "kuberhealthy-0"

// createBinaryPod makes a pod that never runs: v2 takes the lead only once it has seen one with its label.
func (c *cluster) createBinaryPod(ctx context.Context) error {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: binaryPod, Labels: map[string]string{"app": "kuberhealthy"}},
		Spec: corev1.PodSpec{
			SchedulingGates: []corev1.PodSchedulingGate{{Name: "kubectl-trio.io/placeholder"}},
			Containers:      []corev1.Container{{Name: "placeholder", Image: "placeholder"}},
		},
	}
	// It is forbidden until the namespace has its ServiceAccount.
	err := retry.OnError(wait.Backoff{Duration: 500 * time.Millisecond, Steps: 60}, apierrors.IsForbidden, func() error {
		_, err := c.kube.CoreV1().Pods(metav1.NamespacePublic).Create(ctx, pod, metav1.CreateOptions{})
		return err
	})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func copyKubeconfig(from, to, suffix string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return fmt.Errorf("reading the sandbox's kubeconfig: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.WriteFile(to, append(content, suffix...), 0o600)
}

// waitUntilReady waits for the listener, and on v2 for leadership, which takes about 20s: a job
// that is created before then is not run.
func waitUntilReady(ctx context.Context, address string, leads func() bool, exited <-chan error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for pause(ctx, 100*time.Millisecond) {
		select {
		case err := <-exited:
			return errors.Join(fmt.Errorf("the Kuberhealthy that %s names exited at once; does %s match its version?", BinaryEnv, GenerationEnv), err)
		default:
		}
		if !leads() {
			continue
		}
		if connection, err := net.Dial("tcp", address); err == nil {
			return connection.Close()
		}
	}
	return fmt.Errorf("the Kuberhealthy that %s names did not become ready; does %s match its version? %w", BinaryEnv, GenerationEnv, ctx.Err())
}

// leaderLog passes a v2 controller's output on, and notes when it says that it leads.
type leaderLog struct {
	next  io.Writer
	leads atomic.Bool
}

func (l *leaderLog) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("Became master")) {
		l.leads.Store(true)
	}
	return l.next.Write(p)
}
