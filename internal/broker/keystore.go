package broker

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// store is what a key store or a trust store holds. If there is a key, the certificates are its chain.
type store struct {
	key          crypto.PrivateKey
	certificates [][]byte
}

// trustStore returns nil for the system's authorities.
func (r *reader) trustStore() *x509.CertPool {
	found, property := r.store("ssl.truststore", false, "ssl.truststore.certificates")
	if property == "" {
		return nil
	}
	certificates, err := x509.ParseCertificates(slices.Concat(found.certificates...))
	if err != nil {
		r.reject(property, "holds a certificate that cannot be read: %v", err)
	}
	return poolOf(certificates)
}

// keyStore returns nil if the client has no certificate.
func (r *reader) keyStore() *tls.Certificate {
	found, property := r.store("ssl.keystore", true, "ssl.keystore.key", "ssl.keystore.certificate.chain")
	if property == "" {
		return nil
	}
	if found.key == nil {
		r.reject(property, "holds no private key")
	}
	return &tls.Certificate{PrivateKey: found.key, Certificate: found.certificates}
}

// store reads PEM from the inline properties, or else the file at PREFIX.location. It returns the property that it
// read, or "" if there is no store to use.
func (r *reader) store(prefix string, wantKey bool, inline ...string) (store, string) {
	var data []byte
	for _, property := range inline {
		data = append(data, r.text(property, "")...)
	}
	property := inline[0]
	if len(data) == 0 {
		property = prefix + ".location"
		path := r.text(property, "")
		if path == "" {
			return store{}, ""
		}
		r.choice(prefix+".type", "JKS", "PKCS12", "PEM")
		var err error
		if data, err = os.ReadFile(path); err != nil {
			// The path is left out, in case a key was pasted in its place.
			if pathErr, found := errors.AsType[*fs.PathError](err); found {
				err = pathErr.Err
			}
			r.reject(property, "names a file that cannot be read: %v", err)
			return store{}, ""
		}
	}

	decoder := storeDecoder{
		password:    r.text(prefix+".password", ""),
		keyPassword: r.text("ssl.key.password", ""),
		wantKey:     wantKey,
	}
	found, err := decoder.decode(data)
	if err == nil && len(found.certificates) == 0 {
		err = errors.New("it holds no certificate")
	}
	if err != nil {
		r.reject(property, "cannot be opened (%v); check its contents, %s.password and ssl.key.password", err, prefix)
		return store{}, ""
	}
	return found, property
}

type storeDecoder struct {
	password, keyPassword string
	wantKey               bool
}

// decode goes by the contents rather than the declared type: keytool has long written PKCS12 into files that are
// called, and declared as, JKS.
func (d storeDecoder) decode(data []byte) (store, error) {
	switch {
	case bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}):
		return d.jks(data)
	case pemBlock.Match(data):
		return d.pem(data)
	default:
		return d.pkcs12(data)
	}
}

// pemBlock is looser than encoding/pem, since a .properties file joins continued lines into one.
var pemBlock = regexp.MustCompile(`-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END`)

func (d storeDecoder) pem(data []byte) (store, error) {
	var found store
	for _, block := range pemBlock.FindAllStringSubmatch(string(data), -1) {
		kind := block[1]
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(block[2]), ""))
		switch {
		case err != nil:
		case kind == "CERTIFICATE":
			found.certificates = append(found.certificates, der)
		case !d.wantKey:
		case kind == "PRIVATE KEY":
			found.key, err = x509.ParsePKCS8PrivateKey(der)
		case kind == "ENCRYPTED PRIVATE KEY":
			found.key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(d.keyPassword))
		case kind == "RSA PRIVATE KEY":
			found.key, err = x509.ParsePKCS1PrivateKey(der)
		case kind == "EC PRIVATE KEY":
			found.key, err = x509.ParseECPrivateKey(der)
		}
		if err != nil {
			return store{}, fmt.Errorf("its %s block cannot be decoded", kind)
		}
	}
	return found, nil
}

func (d storeDecoder) pkcs12(data []byte) (store, error) {
	var found store
	certificates, err := pkcs12.DecodeTrustStore(data, d.password)
	if err != nil {
		var leaf *x509.Certificate
		if found.key, leaf, certificates, err = pkcs12.DecodeChain(data, d.password); err != nil {
			return store{}, err
		}
		certificates = slices.Insert(certificates, 0, leaf)
	}
	for _, certificate := range certificates {
		found.certificates = append(found.certificates, certificate.Raw)
	}
	return found, nil
}

func (d storeDecoder) jks(data []byte) (store, error) {
	entries := keystore.New(keystore.WithOrderedAliases())
	// The password only guards the file's digest, which Java does not check when it has none.
	if err := entries.Load(bytes.NewReader(data), []byte(d.password)); err != nil && d.password != "" {
		return store{}, err
	}
	var found store
	for _, alias := range entries.Aliases() {
		if d.wantKey && entries.IsPrivateKeyEntry(alias) {
			return d.jksKey(entries, alias)
		}
		if trusted, err := entries.GetTrustedCertificateEntry(alias); err == nil {
			found.certificates = append(found.certificates, trusted.Certificate.Content)
		}
	}
	return found, nil
}

func (d storeDecoder) jksKey(entries keystore.KeyStore, alias string) (store, error) {
	entry, err := entries.GetPrivateKeyEntry(alias, []byte(cmp.Or(d.keyPassword, d.password)))
	if err != nil {
		return store{}, err
	}
	var found store
	for _, certificate := range entry.CertificateChain {
		found.certificates = append(found.certificates, certificate.Content)
	}
	found.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	return found, err
}
