package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The key pairs of the sandbox, by the base name of their files.
const (
	authority      = "ca"
	loopbackServer = "tls"
	administrator  = "admin"
	kubeletClient  = "kubelet-client"
	controllers    = "kube-controller-manager"
	scheduler      = "kube-scheduler"
	tokenSigner    = "service-accounts"
)

const kubeletClientUser = "kube-apiserver-kubelet-client"

// pki is a directory of key pairs signed by one authority.
type pki string

func (p pki) cert(name string) string { return filepath.Join(string(p), name+".crt") }
func (p pki) key(name string) string  { return filepath.Join(string(p), name+".key") }

func (p pki) generate() error {
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	ca, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: "kubectl-trio-sandbox"}, caKey)
	if err != nil {
		return err
	}
	if err := p.write(authority, ca.Raw, caKey); err != nil {
		return err
	}
	for name, subject := range map[string]pkix.Name{
		loopbackServer: {CommonName: "localhost"},
		administrator:  {CommonName: "sandbox-admin", Organization: []string{"system:masters"}},
		kubeletClient:  {CommonName: kubeletClientUser},
		controllers:    {CommonName: "system:kube-controller-manager"},
		scheduler:      {CommonName: "system:kube-scheduler"},
		tokenSigner:    {CommonName: tokenSigner},
	} {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return err
		}
		template := &x509.Certificate{
			Subject: subject, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		}
		if name == loopbackServer {
			template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
			template.DNSNames, template.IPAddresses = []string{"localhost"}, []net.IP{net.IPv4(127, 0, 0, 1), net.ParseIP(APIServiceIP)}
		}
		der, err := x509.CreateCertificate(rand.Reader, template, ca, key.Public(), caKey)
		if err != nil {
			return err
		}
		if err := p.write(name, der, key); err != nil {
			return err
		}
	}
	return nil
}

func (p pki) write(name string, der []byte, key *ecdsa.PrivateKey) error {
	certPEM, err := certutil.EncodeCertificates(&x509.Certificate{Raw: der})
	if err != nil {
		return err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(p), 0o700); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(p.cert(name), certPEM, 0o600), os.WriteFile(p.key(name), keyPEM, 0o600))
}

// writeKubeconfig writes a self-contained kubeconfig for one of the key pairs.
func (p pki) writeKubeconfig(path, server, user, namespace string) error {
	const name = "sandbox"
	config := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthority: p.cert(authority)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {ClientCertificate: p.cert(user), ClientKey: p.key(user)}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: user, Namespace: namespace}},
		CurrentContext: name,
	}
	if err := clientcmdapi.FlattenConfig(&config); err != nil {
		return err
	}
	return clientcmd.WriteToFile(config, path)
}
