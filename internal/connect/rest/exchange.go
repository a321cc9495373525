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
	"github.com/rowtide/rowtide/internal/connect"
)

const (
	// deepestNesting is far beyond any config or offset.
	deepestNesting = 32
	// longestOffsets has room for the structure of MySQL's tables, which travels with an offset.
	longestOffsets = 16 << 20
)

// reply is a status code, and a body to send as JSON unless it is nil.
type reply struct {
	code int
	body any
	// location is a path.
	location string
	// stream, if set, writes the reply instead.
	stream func(http.ResponseWriter)
}

func ok(body any) reply { return reply{code: http.StatusOK, body: body} }

var (
	accepted  = reply{code: http.StatusAccepted}
	noContent = reply{code: http.StatusNoContent}
)

func (r reply) send(writer http.ResponseWriter, request *http.Request) {
	if r.location != "" {
		writer.Header().Set("Location", rootOf(request)+r.location)
	}
	if r.code == http.StatusUnauthorized {
		writer.Header().Add("WWW-Authenticate", `Basic realm="Rowtide", charset="UTF-8"`)
		writer.Header().Add("WWW-Authenticate", `Bearer realm="Rowtide"`)
	}
	writer.Header().Set("Cache-Control", "no-store")
	if r.stream != nil {
		r.stream(writer)
		return
	}
	if r.body == nil {
		writer.WriteHeader(r.code)
		return
	}
	writer.Header().Set("Content-Type", "application/json")
	writer.Header().Set("X-Content-Type-Options", "nosniff")
	writer.WriteHeader(r.code)
	encoder := json.NewEncoder(writer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r.body) // Fails only once the client has gone.
}

func rootOf(request *http.Request) string {
	if request.TLS != nil {
		return "https://" + request.Host
	}
	return "http://" + request.Host
}

// failure is an error in the form that Connect sends.
type failure struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

func (f failure) Error() string { return f.Message }

func failf(code int, format string, arguments ...any) error {
	return failure{code, fmt.Sprintf(format, arguments...)}
}

func plainFailure(code int) error { return failf(code, "HTTP %d %s", code, http.StatusText(code)) }

func errorReply(err error) reply {
	body, found := errors.AsType[failure](err)
	if !found {
		body = failure{codeOf(err), err.Error()}
	}
	return reply{code: body.Code, body: body}
}

func codeOf(err error) int {
	switch {
	case errors.Is(err, connect.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, connect.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, connect.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, connect.ErrUnavailable):
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}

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

// list makes an empty slice a JSON array rather than null.
func list[Item any](items []Item) []Item {
	if items == nil {
		return []Item{}
	}
	return items
}
