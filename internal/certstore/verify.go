package certstore

import (
	"crypto/tls"
	"crypto/x509"
)

// VerifyChain checks all that TLS would, except the host name.
func VerifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		chain := state.PeerCertificates
		if _, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: PoolOf(chain[1:])}); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
		}
		return nil
	}
}

// PoolOf returns a pool of some certificates.
func PoolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}
