package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

const (
	// deepestNesting is far beyond any config or offset.
	deepestNesting = 32
	// longestOffsets has room for the structure of MySQL's tables, which travels with an offset.
	longestOffsets = 16 << 20
)

func readBody(request *http.Request) ([]byte, error) {
	if declared := request.Header.Get("Content-Type"); declared != "" {
		if mediaType, _, _ := mime.ParseMediaType(declared); mediaType != "application/json" {
			return nil, failf(http.StatusUnsupportedMediaType, "Send the body with Content-Type: application/json.")
		}
	}
	content, err := readAll(request)
	if err == nil && isTooDeep(content) {
		return nil, unusableBody(fmt.Sprintf("the JSON is nested too deeply, beyond %d levels", deepestNesting))
	}
	return content, err
}

// isTooDeep leaves any other fault to the parser that follows.
func isTooDeep(content []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	for depth := 0; depth <= deepestNesting; {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
	}
	return true
}

func readAll(request *http.Request) ([]byte, error) {
	longest := config.MaxSize
	if request.Method == http.MethodPatch && strings.HasSuffix(request.Pattern, "/offsets") {
		longest = longestOffsets
	}
	content, err := io.ReadAll(io.LimitReader(request.Body, int64(longest)+1))
	if err != nil {
		return nil, failf(http.StatusBadRequest, "Could not read the request's body: %v", err)
	}
	if len(content) > longest {
		return nil, failf(http.StatusRequestEntityTooLarge, "The request's body is over %d bytes.", longest)
	}
	return content, nil
}

func readJSON[Body any](request *http.Request) (body Body, err error) {
	content, err := readBody(request)
	if err != nil {
		return body, err
	}
	if err := json.Unmarshal(content, &body); err != nil {
		return body, unusableBody(explain(err))
	}
	return body, nil
}

// readOwnJSON reads the body of a call that Connect does not have. It may be empty, and a member that is not known is an
// error: a filter under a wrong name would otherwise copy a whole table.
func readOwnJSON[Body any](request *http.Request) (body Body, err error) {
	content, err := readBody(request)
	if err != nil || len(bytes.TrimSpace(content)) == 0 {
		return body, err
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, unusableBody(strings.TrimPrefix(explain(err), "json: "))
	}
	return body, nil
}

// readPatch reads a config in which null removes a property.
func readPatch(request *http.Request) (config.Document, error) {
	content, err := readBody(request)
	if err != nil {
		return config.Document{}, err
	}
	document, err := config.ParseJSON(content)
	if err != nil {
		return config.Document{}, unusableBody(err.Error())
	}
	return document, nil
}

func readConfig(request *http.Request) (config.Document, error) {
	document, err := readPatch(request)
	if err == nil && len(document.Nulls) > 0 {
		err = unusableBody(strings.Join(document.Nulls, ", ") + " cannot be null; give a value, or leave the property out")
	}
	return document, err
}

func unusableBody(reason string) error {
	return failf(http.StatusBadRequest, "The request's body cannot be used: %s", reason)
}

// explain describes a decoding error without the names of Go's types.
func explain(err error) string {
	if mismatch, found := errors.AsType[*json.UnmarshalTypeError](err); found {
		return fmt.Sprintf("unexpected %s before byte %d", mismatch.Value, mismatch.Offset)
	}
	if syntax, found := errors.AsType[*json.SyntaxError](err); found {
		return fmt.Sprintf("%v at byte %d", syntax, syntax.Offset)
	}
	return err.Error()
}

// flag reads a query parameter as Java's Boolean.valueOf does.
func flag(request *http.Request, name string) bool {
	return strings.EqualFold(request.URL.Query().Get(name), "true")
}
