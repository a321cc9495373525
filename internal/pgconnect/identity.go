package pgconnect

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/rowtide/rowtide/internal/certstore"
)

// identity locates the client's certificate and key.
type identity struct{ certificateFile, keyFile, password string }

func (i identity) load() (*tls.Certificate, error) {
	if i.keyFile == "" {
		return nil, errors.New("database.sslcert needs database.sslkey, the file of its key")
	}
	data, err := certstore.ReadFile(i.keyFile)
	if err != nil {
		return nil, fmt.Errorf("database.sslkey %w", err)
	}
	key, chain := decodeKey(data, i.password)
	if key == nil {
		return nil, errors.New("database.sslkey holds no key that database.sslpassword opens; " +
			"it must be PEM, PKCS #8 in DER, or PKCS #12")
	}
	if chain == nil {
		if i.certificateFile == "" {
			return nil, errors.New("database.sslkey needs database.sslcert, the file of its certificate")
		}
		if chain, err = readCertificates("database.sslcert", i.certificateFile); err != nil {
			return nil, err
		}
	}
	if !belongs(key, chain[0]) {
		return nil, errors.New("database.sslkey is not the key of the certificate in database.sslcert")
	}
	loaded := &tls.Certificate{PrivateKey: key}
	for _, certificate := range chain {
		loaded.Certificate = append(loaded.Certificate, certificate.Raw)
	}
	return loaded, nil
}

func belongs(key crypto.PrivateKey, certificate *x509.Certificate) bool {
	signer, signs := key.(crypto.Signer)
	public, compares := certificate.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	return signs && compares && public.Equal(signer.Public())
}

// decodeKey returns nil if the data is a key in none of the forms. Only PKCS #12 holds a chain.
func decodeKey(data []byte, password string) (crypto.PrivateKey, []*x509.Certificate) {
	if key, leaf, rest, err := pkcs12.DecodeChain(data, password); err == nil {
		return key, slices.Insert(rest, 0, leaf)
	}
	der := unarmor(data, "PRIVATE KEY")
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS8PrivateKey(decryptPBES1(der, password)); err == nil {
		return key, nil
	}
	if key, err := pkcs8.ParsePKCS8PrivateKey(der, []byte(password)); err == nil {
		return key, nil
	}
	return nil, nil
}

func readCertificates(property, path string) ([]*x509.Certificate, error) {
	data, err := certstore.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s %w", property, err)
	}
	certificates, err := x509.ParseCertificates(unarmor(data, "CERTIFICATE"))
	if err != nil || len(certificates) == 0 {
		return nil, fmt.Errorf("%s must name a file of certificates, as PEM or DER", property)
	}
	return certificates, nil
}

// unarmor joins the DER of the PEM blocks of a kind. Data that is not PEM is taken to be DER already.
func unarmor(data []byte, kind string) []byte {
	if !bytes.Contains(data, []byte("-----BEGIN ")) {
		return data
	}
	var der []byte
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, kind) {
			der = append(der, block.Bytes...)
		}
	}
	return der
}
