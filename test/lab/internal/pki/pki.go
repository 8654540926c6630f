// Package pki issues the lab's throwaway certificates and the kubeconfigs that carry them.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Pair is a certificate and its key, in PEM.
type Pair struct {
	Cert, Key []byte
}

// NewCA returns a new certificate authority.
func NewCA() (Pair, error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "drydock lab"},
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	return sign(template, nil)
}

// Issue returns a certificate, signed by p, that names a user and also serves loopback.
func (p Pair) Issue(user string, groups ...string) (Pair, error) {
	return p.issue(pkix.Name{CommonName: user, Organization: groups}, "localhost", "127.0.0.1")
}

// IssueServer returns a certificate, signed by p, that serves loopback and more names or addresses.
func (p Pair) IssueServer(hosts ...string) (Pair, error) {
	return p.issue(pkix.Name{CommonName: "localhost"}, append([]string{"localhost", "127.0.0.1"}, hosts...)...)
}

func (p Pair) issue(subject pkix.Name, hosts ...string) (Pair, error) {
	ca, err := p.TLS()
	if err != nil {
		return Pair{}, err
	}
	template := &x509.Certificate{
		Subject:     subject,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, &ca)
}

func sign(template *x509.Certificate, ca *tls.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der}), Key: keyPEM}, err
}

// TLS parses the pair.
func (p Pair) TLS() (tls.Certificate, error) {
	return tls.X509KeyPair(p.Cert, p.Key)
}

// Pool trusts p alone.
func (p Pair) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(p.Cert)
	return pool
}

// WriteServingDir writes IssueServer's certificate to dir as tls.crt and tls.key, with p's as ca.crt.
func (p Pair) WriteServingDir(dir string, hosts ...string) error {
	serving, err := p.IssueServer(hosts...)
	if err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "ca.crt"), p.Cert, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), serving.Key, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.crt"), serving.Cert, 0o600),
	)
}

// Kubeconfig returns a kubeconfig for a user of a server that p vouches for.
func (p Pair) Kubeconfig(server, namespace, user string, groups ...string) ([]byte, error) {
	client, err := p.Issue(user, groups...)
	if err != nil {
		return nil, err
	}
	const name = "lab"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: p.Cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: client.Cert, ClientKeyData: client.Key}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
}
