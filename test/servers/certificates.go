package servers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// An Authority is a throwaway certificate authority.
type Authority struct {
	// CertificateFile is what a client must trust, in PEM.
	CertificateFile string

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// An Identity is a certificate and its unencrypted PKCS #8 key, as PEM files.
type Identity struct {
	CertificateFile string
	KeyFile         string
	// BundleFile holds both, as a Java key store of type PEM does.
	BundleFile string
}

// NewAuthority creates an authority that keeps its files in an existing folder.
func NewAuthority(folder string) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := certificateTemplate("Rowtide test authority")
	template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
	authority := &Authority{CertificateFile: filepath.Join(folder, "ca.crt"), certificate: template, key: key}
	certificate, err := authority.sign(template, key)
	if err != nil {
		return nil, err
	}
	return authority, os.WriteFile(authority.CertificateFile, certificate, 0o644)
}

// Issue creates an identity with a common name. It serves a client of that
// name, or a server at [Host]; it is not valid for the name localhost.
func (a *Authority) Issue(name string) (Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Identity{}, err
	}
	template := certificateTemplate(name)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	template.IPAddresses = []net.IP{net.ParseIP(Host)}
	certificate, err := a.sign(template, key)
	if err != nil {
		return Identity{}, err
	}
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Identity{}, err
	}
	keyText := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})

	stem := filepath.Join(filepath.Dir(a.CertificateFile), name)
	identity := Identity{CertificateFile: stem + ".crt", KeyFile: stem + ".key", BundleFile: stem + ".pem"}
	return identity, errors.Join(
		os.WriteFile(identity.CertificateFile, certificate, 0o644),
		os.WriteFile(identity.KeyFile, keyText, 0o600),
		os.WriteFile(identity.BundleFile, append(keyText, certificate...), 0o600),
	)
}

// newServerIdentity creates an authority in folder, and a server's identity from it.
func newServerIdentity(folder string) (*Authority, Identity, error) {
	authority, err := NewAuthority(folder)
	if err != nil {
		return nil, Identity{}, err
	}
	identity, err := authority.Issue("server")
	return authority, identity, err
}

func (a *Authority) sign(template *x509.Certificate, subject *ecdsa.PrivateKey) ([]byte, error) {
	certificate, err := x509.CreateCertificate(rand.Reader, template, a.certificate, subject.Public(), a.key)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), nil
}

func certificateTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		BasicConstraintsValid: true,
	}
}
