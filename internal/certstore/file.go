package certstore

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

// File is a store on disk, whose key has the same password. Its errors are to follow the name of a property.
type File struct{ Path, Password string }

// Authorities reads a trust store.
func (f File) Authorities() (*x509.CertPool, error) {
	found, err := f.open(false)
	if err != nil {
		return nil, err
	}
	return found.Authorities()
}

// Identity reads a key store.
func (f File) Identity() (*tls.Certificate, error) {
	found, err := f.open(true)
	if err != nil {
		return nil, err
	}
	return found.Identity()
}

func (f File) open(wantKey bool) (Store, error) {
	data, err := ReadFile(strings.TrimPrefix(f.Path, "file:"))
	if err != nil {
		return Store{}, err
	}
	found, err := Decoder{Password: f.Password, KeyPassword: f.Password, WantKey: wantKey}.Decode(data)
	if err != nil {
		return found, fmt.Errorf("cannot be opened (%w); check its contents and its password", err)
	}
	return found, nil
}

// ReadFile reads a file of keys or certificates. Its error is to follow the name of a property, and leaves the path out in
// case a key was pasted in its place.
func ReadFile(path string) ([]byte, error) {
	data, err := config.ReadRegularFile(path)
	if failure, found := errors.AsType[*fs.PathError](err); found {
		err = failure.Err
	}
	if err != nil {
		return nil, fmt.Errorf("names a file that cannot be read: %w", err)
	}
	return data, nil
}
