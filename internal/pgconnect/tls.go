package pgconnect

import (
	"crypto/tls"
	"strings"

	"github.com/rowtide/rowtide/internal/certstore"
	"github.com/rowtide/rowtide/internal/config"
)

// The JDBC driver's own socket factories.
const (
	filesFactory      = "org.postgresql.ssl.LibPQFactory"
	systemFactory     = "org.postgresql.ssl.DefaultJavaSSLFactory"
	unverifiedFactory = "org.postgresql.ssl.NonValidatingFactory"
)

// security holds the TLS properties.
type security struct {
	mode, factory, negotiation string
	demanded                   bool // ssl=true
	authorities                string
	client                     identity
}

func (s *security) options() []config.Property {
	return []config.Property{{
		Name: "sslmode", Importance: config.Medium,
		Value: config.OneOf("disable", "allow", "prefer", "require", "verify-ca", "verify-full").Into(&s.mode),
		Help: "Without it, `prefer`: TLS if the server offers it. `require` insists on TLS, `verify-ca` also checks who " +
			"signed the server's certificate, and `verify-full` also checks that it names the host.",
	}, {
		Name: "ssl", Value: config.Bool.Into(&s.demanded),
		Help: "`true` means `verify-full` where `database.sslmode` is not set.",
	}, {
		Name: "sslrootcert", Value: config.Text.Into(&s.authorities),
		Help: "The file of the authorities to trust, as PEM or DER, or `system` for the machine's. " +
			"`verify-full` trusts the machine's by default.",
	}, {
		Name: "sslcert", Value: config.Text.Into(&s.client.certificateFile),
		Help: "The file of the client's certificate, as PEM or DER. It is read again for each connection.",
	}, {
		Name: "sslkey", Value: config.Text.Into(&s.client.keyFile),
		Help: "The file of the client's key: PEM, PKCS #8 in DER, or PKCS #12 with the certificate inside.",
	}, {
		Name: "sslpassword", Value: config.Password.Into(&s.client.password),
		Help: "The password of that key.",
	}, {
		Name: "sslfactory", Value: config.OneOf(filesFactory, systemFactory, unverifiedFactory).Into(&s.factory),
		Help: "Whom to trust: `database.sslrootcert`, the machine's authorities, or anyone.",
	}, {
		Name: "sslNegotiation", Default: "postgres", Value: config.OneOf("postgres", "direct").Into(&s.negotiation),
		Help: "`direct` starts TLS without asking first, on PostgreSQL 17 and later.",
	}}
}

// transports lists the TLS settings to try on each server, in order. Nil stands for no TLS.
func (s *security) transports(report *config.Report) []*tls.Config {
	if s.mode == "" && s.demanded {
		s.mode = "verify-full"
	}
	if s.mode == "disable" {
		return []*tls.Config{nil}
	}
	// The modes that do not verify ask for just that. The others turn verification on below.
	secure := &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"postgresql"}} //nolint:gosec // See above.
	if s.client.certificateFile != "" || s.client.keyFile != "" {
		if _, err := s.client.load(); err != nil {
			report.Reject("database.sslkey", "%v", err)
		}
		secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return s.client.load() }
	}
	if strings.HasPrefix(s.mode, "verify") {
		s.verify(secure, report)
	}
	switch s.mode {
	case "allow":
		return []*tls.Config{nil, secure}
	case "prefer", "":
		return []*tls.Config{secure, nil}
	}
	return []*tls.Config{secure}
}

func (s *security) verify(secure *tls.Config, report *config.Report) {
	switch {
	case s.factory == unverifiedFactory:
		report.Warn("the server's certificate is not verified, because database.sslfactory is %s", unverifiedFactory)
		return
	case s.factory == systemFactory || s.authorities == "system":
	case s.authorities != "":
		certificates, err := readCertificates("database.sslrootcert", s.authorities)
		if err != nil {
			report.Reject("database.sslrootcert", "%v", err)
		}
		secure.RootCAs = certstore.PoolOf(certificates)
	case s.mode == "verify-ca":
		// Anyone can get a certificate for some host from one of the machine's authorities.
		report.Reject("database.sslrootcert", "database.sslmode=verify-ca needs database.sslrootcert, "+
			"the file of the authority that signed the server's certificate")
	}
	if s.mode == "verify-full" {
		secure.InsecureSkipVerify = false
		return
	}
	secure.VerifyConnection = certstore.VerifyChain(secure.RootCAs)
}
