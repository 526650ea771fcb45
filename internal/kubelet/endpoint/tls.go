package endpoint

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-trio/kubectl-trio/internal/document"
	"github.com/kubectl-trio/kubectl-trio/pkg/client"
)

const (
	authenticationConfigMap = "extension-apiserver-authentication"
	clientCAKey             = "client-ca-file"
	// The cluster's CA is read again this often, so that a rotation needs no restart.
	clientCARefresh = time.Minute
)

// TLSOptions names files that replace the defaults.
type TLSOptions struct {
	// ClientCA replaces the cluster's client CA.
	ClientCA string
	// CertFile and KeyFile replace the self-signed serving certificate.
	CertFile, KeyFile string
}

func servingConfig(address netip.Addr, opts TLSOptions) (*tls.Config, error) {
	var certificate tls.Certificate
	var err error
	if opts.CertFile == "" {
		certificate, err = selfSigned(address)
	} else {
		certificate, err = readKeyPair(opts.CertFile, opts.KeyFile)
	}
	// A client certificate is checked with each request, since a token will do instead.
	return &tls.Config{
		Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12,
	}, err
}

func readKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, certErr := document.ReadFile(certFile)
	key, keyErr := document.ReadFile(keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return pair, fmt.Errorf("%s and %s are not a certificate and its key: %w", certFile, keyFile, err)
	}
	return pair, nil
}

func selfSigned(address netip.Addr) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kubectl-vk"}, IPAddresses: []net.IP{address.AsSlice()},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// clientCA holds the authorities whose certificates identify a caller.
type clientCA struct {
	// client is nil when the authorities come from a file.
	client *client.Client

	mu     sync.Mutex
	pool   *x509.CertPool
	readAt time.Time
}

func newClientCA(ctx context.Context, c *client.Client, file string, warn func(string)) (*clientCA, error) {
	// The pool is never nil: that would mean the system's roots.
	ca := &clientCA{pool: x509.NewCertPool()}
	if file != "" {
		data, err := document.ReadFile(file)
		if err == nil && !ca.pool.AppendCertsFromPEM(data) {
			err = fmt.Errorf("%s: holds no PEM certificate; "+
				"--client-ca takes the CA that signed the API server's kubelet client certificate", file)
		}
		return ca, err
	}
	ca.client = c
	found, err := ca.read(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster's client CA (--client-ca names a file instead): %w", err)
	}
	if !found {
		warn("the cluster publishes no client CA, so only bearer tokens are accepted; if kubectl logs is refused, pass --client-ca")
	}
	return ca, nil
}

func (ca *clientCA) read(ctx context.Context) (found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	ca.readAt = time.Now()
	configMap, err := client.Get(ctx, ca.client, client.ConfigMaps, metav1.NamespaceSystem, authenticationConfigMap)
	if apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	ca.pool = x509.NewCertPool()
	return ca.pool.AppendCertsFromPEM([]byte(configMap.Data[clientCAKey])), nil
}

func (ca *clientCA) roots(ctx context.Context) *x509.CertPool {
	ca.mu.Lock()
	defer ca.mu.Unlock()
	if ca.client != nil && time.Since(ca.readAt) > clientCARefresh {
		// On failure the last authorities stay in force.
		_, _ = ca.read(ctx)
	}
	return ca.pool
}
