package broker

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/rowtide/rowtide/internal/certstore"
)

// trustStore returns nil for the system's authorities.
func (r *reader) trustStore() *x509.CertPool {
	found, property := r.store("ssl.truststore", false, "ssl.truststore.certificates")
	if property == "" {
		return nil
	}
	authorities, err := found.Authorities()
	if err != nil {
		r.reject(property, "%v", err)
	}
	return authorities
}

// keyStore returns nil if the client has no certificate.
func (r *reader) keyStore() *tls.Certificate {
	found, property := r.store("ssl.keystore", true, "ssl.keystore.key", "ssl.keystore.certificate.chain")
	if property == "" {
		return nil
	}
	identity, err := found.Identity()
	if err != nil {
		r.reject(property, "%v", err)
	}
	return identity
}

// store reads PEM from the inline properties, or else the file at PREFIX.location. It returns the property that it
// read, or "" if there is no store to use.
func (r *reader) store(prefix string, wantKey bool, inline ...string) (certstore.Store, string) {
	var data []byte
	for _, property := range inline {
		data = append(data, r.text(property, "")...)
	}
	property := inline[0]
	if len(data) == 0 {
		property = prefix + ".location"
		path := r.text(property, "")
		if path == "" {
			return certstore.Store{}, ""
		}
		r.choice(prefix+".type", "JKS", "PKCS12", "PEM")
		var err error
		if data, err = certstore.ReadFile(path); err != nil {
			r.reject(property, "%v", err)
			return certstore.Store{}, ""
		}
	}

	decoder := certstore.Decoder{
		Password:    r.text(prefix+".password", ""),
		KeyPassword: r.text("ssl.key.password", ""),
		WantKey:     wantKey,
	}
	found, err := decoder.Decode(data)
	if err != nil {
		r.reject(property, "cannot be opened (%v); check its contents, %s.password and ssl.key.password", err, prefix)
		return certstore.Store{}, ""
	}
	return found, property
}
