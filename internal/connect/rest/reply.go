package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/rowtide/rowtide/internal/connect"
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

// list makes an empty slice a JSON array rather than null.
func list[Item any](items []Item) []Item {
	if items == nil {
		return []Item{}
	}
	return items
}
