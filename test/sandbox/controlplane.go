package sandbox

import (
	"context"
	"net"
	"path/filepath"
	"strconv"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/test/sandbox/process"
)

// APIServiceIP is the address of the Service "kubernetes". No kube-proxy routes it.
const APIServiceIP = "10.96.0.1"

func (s *Sandbox) startEtcd(ctx context.Context) error {
	clientURL, peerURL := loopbackURL(s.ports.etcd), loopbackURL(s.ports.etcdPeer)
	args := []string{
		"--data-dir=" + filepath.Join(s.Dir, "etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=" + clientURL, "--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=default=" + peerURL,
		"--watch-progress-notify-interval=5s",
	}
	// Other users of this machine can reach loopback too.
	for _, side := range []string{"--", "--peer-"} {
		args = append(args, side+"client-cert-auth", side+"trusted-ca-file="+s.pki.cert(authority),
			side+"cert-file="+s.pki.cert(loopbackServer), side+"key-file="+s.pki.key(loopbackServer))
	}
	etcd, err := s.Run("etcd", s.binaries["etcd"], nil, args...)
	if err != nil {
		return err
	}
	return etcd.WaitReady(ctx, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", process.Loopback(s.ports.etcd))
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (s *Sandbox) startAPIServer(ctx context.Context) (err error) {
	ca := s.pki.cert(authority)
	s.apiServer, err = s.Run("kube-apiserver", s.binaries["kube-apiserver"], nil,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+strconv.Itoa(s.ports.apiServer),
		// An Endpoints object may not hold a loopback address.
		"--endpoint-reconciler-type=none",
		"--etcd-servers="+loopbackURL(s.ports.etcd), "--etcd-cafile="+ca,
		"--etcd-certfile="+s.pki.cert(administrator), "--etcd-keyfile="+s.pki.key(administrator),
		"--tls-cert-file="+s.pki.cert(loopbackServer), "--tls-private-key-file="+s.pki.key(loopbackServer),
		"--client-ca-file="+ca, "--authorization-mode=Node,RBAC", "--allow-privileged",
		// On top of the defaults. PodNodeSelector lets a namespace keep its pods on one node.
		"--enable-admission-plugins=NodeRestriction,PodNodeSelector",
		"--kubelet-client-certificate="+s.pki.cert(kubeletClient), "--kubelet-client-key="+s.pki.key(kubeletClient),
		"--kubelet-preferred-address-types=InternalIP,ExternalIP",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file="+s.pki.cert(tokenSigner), "--service-account-signing-key-file="+s.pki.key(tokenSigner),
		"--service-cluster-ip-range=10.96.0.0/16",
	)
	if err != nil {
		return err
	}
	return s.apiServer.WaitReady(ctx, func(ctx context.Context) error {
		return s.Client.Kube.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// RestartAPIServer kills the API server, calls whileDown, and returns when a successor is ready.
func (s *Sandbox) RestartAPIServer(ctx context.Context, whileDown func()) error {
	s.apiServer.Kill()
	whileDown()
	return s.startAPIServer(ctx)
}

func (s *Sandbox) allowKubeletCalls(ctx context.Context) error {
	_, err := s.Client.Kube.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: kubeletClientUser},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:kubelet-api-admin"},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: kubeletClientUser}},
	}, metav1.CreateOptions{})
	return err
}

func (s *Sandbox) startControllers(context.Context) error {
	for name, args := range map[string][]string{
		scheduler: nil,
		controllers: {
			"--use-service-account-credentials", "--root-ca-file=" + s.pki.cert(authority),
			"--service-account-private-key-file=" + s.pki.key(tokenSigner),
			// By default it creates this directory under /usr.
			"--flex-volume-plugin-dir=" + filepath.Join(s.Dir, "flex-volumes"),
		},
	} {
		kubeconfig := filepath.Join(s.Dir, name+".kubeconfig")
		if err := s.pki.writeKubeconfig(kubeconfig, loopbackURL(s.ports.apiServer), name, ""); err != nil {
			return err
		}
		args = append(args, "--kubeconfig="+kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=400")
		controller, err := s.Run(name, s.binaries[name], nil, args...)
		if err != nil {
			return err
		}
		s.controllers = append(s.controllers, controller)
	}
	return nil
}

// Freeze stops every controller for good, so that the cluster's objects stay as they are written.
func (s *Sandbox) Freeze() {
	s.StopJobSet()
	for _, controller := range s.controllers {
		controller.Kill()
	}
}

// EtcdURL is for seeding more objects than the API would take in good time.
// It accepts the certificates in Config.
func (s *Sandbox) EtcdURL() string { return loopbackURL(s.ports.etcd) }
