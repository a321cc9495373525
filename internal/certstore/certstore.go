// Package certstore reads Java's key stores and trust stores, and checks certificates against them.
package certstore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// Store is what a key store or a trust store holds. If there is a key, the certificates are its chain.
type Store struct {
	key          crypto.PrivateKey
	certificates [][]byte
}

// Authorities returns what a trust store trusts.
func (s Store) Authorities() (*x509.CertPool, error) {
	certificates, err := x509.ParseCertificates(slices.Concat(s.certificates...))
	if err != nil {
		return nil, fmt.Errorf("holds a certificate that cannot be read: %w", err)
	}
	return PoolOf(certificates), nil
}

// Identity returns a key store's key and certificate.
func (s Store) Identity() (*tls.Certificate, error) {
	if s.key == nil {
		return nil, errors.New("holds no private key")
	}
	return &tls.Certificate{PrivateKey: s.key, Certificate: s.certificates}, nil
}

// Decoder opens stores.
type Decoder struct {
	Password, KeyPassword string
	WantKey               bool
}

// Decode opens a store of JKS, PKCS #12 or PEM.
func (d Decoder) Decode(data []byte) (Store, error) {
	found, err := d.decode(data)
	if err == nil && len(found.certificates) == 0 {
		return Store{}, errors.New("it holds no certificate")
	}
	return found, err
}

// decode goes by the contents rather than the declared type: keytool has long written PKCS12 into files that are
// called, and declared as, JKS.
func (d Decoder) decode(data []byte) (Store, error) {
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

func (d Decoder) pem(data []byte) (Store, error) {
	var found Store
	for _, block := range pemBlock.FindAllStringSubmatch(string(data), -1) {
		kind := block[1]
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(block[2]), ""))
		switch {
		case err != nil:
		case kind == "CERTIFICATE":
			found.certificates = append(found.certificates, der)
		case !d.WantKey:
		case kind == "PRIVATE KEY":
			found.key, err = x509.ParsePKCS8PrivateKey(der)
		case kind == "ENCRYPTED PRIVATE KEY":
			found.key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(d.KeyPassword))
		case kind == "RSA PRIVATE KEY":
			found.key, err = x509.ParsePKCS1PrivateKey(der)
		case kind == "EC PRIVATE KEY":
			found.key, err = x509.ParseECPrivateKey(der)
		}
		if err != nil {
			return Store{}, fmt.Errorf("its %s block cannot be decoded", kind)
		}
	}
	return found, nil
}

func (d Decoder) pkcs12(data []byte) (Store, error) {
	var found Store
	certificates, err := pkcs12.DecodeTrustStore(data, d.Password)
	if err != nil {
		var leaf *x509.Certificate
		if found.key, leaf, certificates, err = pkcs12.DecodeChain(data, d.Password); err != nil {
			return Store{}, err
		}
		certificates = slices.Insert(certificates, 0, leaf)
	}
	for _, certificate := range certificates {
		found.certificates = append(found.certificates, certificate.Raw)
	}
	return found, nil
}

func (d Decoder) jks(data []byte) (Store, error) {
	entries := keystore.New(keystore.WithOrderedAliases())
	// The password only guards the file's digest, which Java does not check when it has none.
	if err := entries.Load(bytes.NewReader(data), []byte(d.Password)); err != nil && d.Password != "" {
		return Store{}, err
	}
	var found Store
	for _, alias := range entries.Aliases() {
		if d.WantKey && entries.IsPrivateKeyEntry(alias) {
			return d.jksKey(entries, alias)
		}
		if trusted, err := entries.GetTrustedCertificateEntry(alias); err == nil {
			found.certificates = append(found.certificates, trusted.Certificate.Content)
		}
	}
	return found, nil
}

func (d Decoder) jksKey(entries keystore.KeyStore, alias string) (Store, error) {
	entry, err := entries.GetPrivateKeyEntry(alias, []byte(cmp.Or(d.KeyPassword, d.Password)))
	if err != nil {
		return Store{}, err
	}
	var found Store
	for _, certificate := range entry.CertificateChain {
		found.certificates = append(found.certificates, certificate.Content)
	}
	found.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	return found, err
}
