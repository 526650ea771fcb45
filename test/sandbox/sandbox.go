// Package sandbox runs a real control plane on loopback for tests and the
// demo: etcd, the API server, the controller manager, the scheduler and the
// JobSet controller. It needs no root, and never touches the user's kubeconfig.
package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-trio/kubectl-trio/pkg/client"
	"github.com/kubectl-trio/kubectl-trio/test/programs"
	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// Options choose what the sandbox runs.
type Options struct {
	// ElasticJobSet turns on the JobSet controller's gate of that name.
	ElasticJobSet bool
	// InstallCRDs runs before the controllers start. The garbage collector
	// takes up to 30 s to notice a CRD that is installed later.
	InstallCRDs func(context.Context, *rest.Config) error
}

// Sandbox is a running control plane. Its methods that start and stop
// components must not be called concurrently.
type Sandbox struct {
	// Dir holds its state and logs, and is removed by Stop.
	Dir string
	// Kubeconfig, Config and Client have an administrator's rights.
	Kubeconfig string
	Config     *rest.Config
	Client     *client.Client
	// Kubectl is the kubectl that matches the control plane.
	Kubectl string

	pki      pki
	binaries programs.Paths
	ports    struct{ etcd, etcdPeer, apiServer, webhook, jobSetHealth int }

	apiServer, jobSet *process.Process
	controllers       []*process.Process
	kueue             kueue

	// mu guards started, since parallel tests start programs of their own.
	mu      sync.Mutex
	started []*process.Process
}

// Start returns once the sandbox is ready for use. On failure nothing is left running.
func Start(ctx context.Context, opts Options) (_ *Sandbox, err error) {
	s := &Sandbox{}
	if err := s.findPrograms(ctx); err != nil {
		return nil, err
	}
	if s.Dir, err = os.MkdirTemp("", "kubectl-trio-sandbox-"); err != nil {
		return nil, err
	}
	steps := []func(context.Context) error{s.configure, s.startEtcd, s.startAPIServer, s.allowKubeletCalls, s.installJobSet}
	if opts.InstallCRDs != nil {
		steps = append(steps, func(ctx context.Context) error { return opts.InstallCRDs(ctx, s.Config) })
	}
	steps = append(steps, s.startControllers,
		func(ctx context.Context) error { return s.RestartJobSet(ctx, opts.ElasticJobSet) },
		func(ctx context.Context) error { return s.awaitServiceAccount(ctx, metav1.NamespaceDefault) })
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.Stop())
		}
	}
	return s, nil
}

func (s *Sandbox) findPrograms(ctx context.Context) (err error) {
	if s.binaries, err = programs.Kubernetes().Find(ctx); err != nil {
		return err
	}
	s.Kubectl = s.binaries["kubectl"]
	for _, tool := range []programs.GoTool{programs.Etcd, programs.JobSet} {
		if s.binaries[tool.Name], err = tool.Path(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) configure(context.Context) (err error) {
	for _, port := range []*int{&s.ports.etcd, &s.ports.etcdPeer, &s.ports.apiServer, &s.ports.webhook, &s.ports.jobSetHealth} {
		if *port, err = process.FreePort(); err != nil {
			return err
		}
	}
	s.pki = pki(filepath.Join(s.Dir, "pki"))
	if err := s.pki.generate(); err != nil {
		return err
	}
	s.Kubeconfig = filepath.Join(s.Dir, "kubeconfig")
	if err := s.WriteKubeconfig(s.Kubeconfig, metav1.NamespaceDefault); err != nil {
		return err
	}
	kubeconfig, err := os.ReadFile(s.Kubeconfig)
	if err != nil {
		return err
	}
	if s.Config, err = clientcmd.RESTConfigFromKubeConfig(kubeconfig); err != nil {
		return err
	}
	s.Config.QPS, s.Config.WarningHandler = -1, rest.NoWarnings{}
	s.Client, err = client.New(s.Config, client.Options{})
	return err
}

// WriteKubeconfig writes an administrator's kubeconfig with a default namespace.
func (s *Sandbox) WriteKubeconfig(path, namespace string) error {
	return s.pki.writeKubeconfig(path, loopbackURL(s.ports.apiServer), administrator, namespace)
}

// Run starts a program that Stop will end, with the administrator's KUBECONFIG
// and env as its whole environment. Its log is NAME.log in Dir.
func (s *Sandbox) Run(name, path string, env []string, args ...string) (*process.Process, error) {
	p, err := process.Start(process.Spec{
		Path: path, Args: args, Log: filepath.Join(s.Dir, name+".log"),
		Env: append([]string{"KUBECONFIG=" + s.Kubeconfig, "HOME=" + s.Dir}, env...),
	})
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.started = append(s.started, p)
	}
	return p, err
}

// Stop ends every process and removes the sandbox's files.
func (s *Sandbox) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range slices.Backward(s.started) {
		p.Kill()
	}
	return os.RemoveAll(s.Dir)
}

// CreateNamespace returns once the namespace can take pods.
func (s *Sandbox) CreateNamespace(ctx context.Context, meta metav1.ObjectMeta) (string, error) {
	namespace, err := s.Client.Kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: meta}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return namespace.Name, s.awaitServiceAccount(ctx, namespace.Name)
}

func (s *Sandbox) awaitServiceAccount(ctx context.Context, namespace string) error {
	return s.apiServer.WaitReady(ctx, func(ctx context.Context) error {
		_, err := s.Client.Kube.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func loopbackURL(port int) string { return "https://" + process.Loopback(port) }
