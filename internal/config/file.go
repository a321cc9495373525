package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size in bytes of the largest config, in a file or a request.
const MaxSize = 1 << 20

var errTooLarge = fmt.Errorf("it is larger than the limit of %d bytes for a config", MaxSize)

// Document is a config as a file or a request gives it.
type Document struct {
	// Values holds the connector's name too, wherever the document gave it.
	Values Values
	// Nulls names the properties that were null in JSON, which are not among the values.
	Nulls []string
	// Wrapped says that the values were under "config".
	Wrapped bool
	// InitialState is the "initial_state" beside "config", or "".
	InitialState string
	// Warnings are about lines of a worker file that later lines override.
	Warnings []string
}

// ReadFile reads a connector's or a worker's config, as JSON if it starts like JSON and otherwise as Java properties.
func ReadFile(path string) (Document, error) {
	file, err := os.Open(path)
	if err != nil {
		return Document{}, err
	}
	defer file.Close()
	return Read(file, path)
}

// Read is ReadFile for what is open already. Messages call it by its name.
func Read(input io.Reader, name string) (Document, error) {
	data, err := readLimited(input, name)
	if err != nil {
		return Document{}, err
	}
	document, err := parse(data)
	if err != nil {
		return Document{}, fmt.Errorf("%s: %w", name, err)
	}
	return document, nil
}

func parse(data []byte) (Document, error) {
	text, err := decode(data)
	if err != nil {
		return Document{}, err
	}
	if bytes.IndexAny(bytes.TrimSpace(text), "{[") == 0 {
		return ParseJSON(text)
	}
	values, conflicts, err := parseProperties(text)
	switch {
	case err != nil:
		return Document{}, err
	case holdsJSON(values):
		return Document{}, errors.New("it holds JSON after other text, such as a comment or a code fence; remove that text")
	case len(values) == 0:
		return Document{}, errors.New("it sets no property")
	case len(conflicts) > 0 && values["connector.class"] != "":
		// Appending to a worker file is how start scripts override it. In a connector it is a slip, such as a
		// second exclude list that undoes the first.
		return Document{}, errors.New(strings.Join(conflicts, "; "))
	}
	for i := range conflicts {
		conflicts[i] += "; the later one counts"
	}
	return Document{Values: values, Warnings: conflicts}, nil
}

func holdsJSON(values Values) bool {
	for name := range values {
		if strings.HasPrefix(name, "{") {
			return true
		}
	}
	return false
}

// ReadRegularFile reads a small file that a config names. It refuses a pipe or a device, which could block for ever.
func ReadRegularFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readLimited(file, path)
}

func readLimited(input io.Reader, name string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(input, MaxSize+1))
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	return data, err
}

// decode returns a document's text as UTF-8, without its byte-order mark.
func decode(data []byte) ([]byte, error) {
	if len(data) > MaxSize {
		return nil, errTooLarge
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	return text, nil
}
