// Package client calls the REST API of a worker that is running, whether Rowtide's or Kafka Connect's.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/config"
)

// DefaultURL is where a worker listens unless its file says otherwise.
const DefaultURL = "http://127.0.0.1:8083"

const (
	// patience is longer than a worker takes to give up on any call.
	patience     = 2 * time.Minute
	longestReply = 64 << 20
)

// The reasons for which a call gets no answer. Test for them with errors.Is.
var (
	ErrUnreachable = errors.New("no worker answers")
	ErrUntrusted   = errors.New("the certificate is not trusted")
	ErrLogin       = errors.New("a login is needed")
)

// RefusalError is a worker's reply to a call that failed.
type RefusalError struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

func (r *RefusalError) Error() string { return r.Message }

// RefusedWith reports whether an error is a worker's reply with a status code.
func RefusedWith(err error, code int) bool {
	refusal, refused := errors.AsType[*RefusalError](err)
	return refused && refusal.Code == code
}

// Client calls one worker. It is safe for concurrent use.
type Client struct {
	root  string // Without the login, so that any message may quote it.
	user  *url.Userinfo
	token string
	http  http.Client
}

// New takes the root of a worker's API, which may lack its http:// and may hold user:password@. It connects to nothing.
func New(root string, access Access) (*Client, error) {
	if !strings.Contains(root, "://") {
		root = "http://" + root
	}
	parsed, err := url.Parse(root)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" ||
		strings.ContainsAny(root, "?#") || strings.Contains(parsed.Path, "@") {
		return nil, fmt.Errorf("%s is not a worker's address, such as %s; a password in it must be percent-encoded",
			config.MaskURL(root), DefaultURL)
	}
	transport, err := access.transport()
	if err != nil {
		return nil, err
	}
	// Following a redirect would turn a POST into a GET, which looks like a success.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c := &Client{
		user: parsed.User, token: strings.TrimSpace(access.Token),
		http: http.Client{Timeout: patience, CheckRedirect: stay, Transport: transport},
	}
	parsed.User = nil
	c.root = strings.TrimRight(parsed.String(), "/")
	return c, nil
}

// String returns the worker's address, without any login.
func (c *Client) String() string { return c.root }

// ConnectorPath returns the path of a connector, followed by the rest.
func ConnectorPath(name, rest string) string { return "/connectors/" + segment(name) + rest }

// segment escapes a name for a path, in which dots alone would lead to another call.
func segment(name string) string {
	if name == "." || name == ".." {
		return strings.Repeat("%2E", len(name))
	}
	return url.PathEscape(name)
}

// Call sends a JSON body unless that is nil, and decodes the reply. One that may have no body, such as a 204, gives the
// zero Reply.
func Call[Reply any](ctx context.Context, c *Client, method, path string, body []byte) (reply Reply, err error) {
	request, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return reply, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return reply, c.unanswered(ctx, err)
	}
	defer response.Body.Close()
	return replyOf[Reply](ctx, c, response, path)
}

func (c *Client) newRequest(ctx context.Context, method, path string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.root+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	c.logIn(request)
	return request, nil
}

func replyOf[Reply any](ctx context.Context, c *Client, response *http.Response, path string) (reply Reply, err error) {
	request := response.Request
	content, err := io.ReadAll(io.LimitReader(response.Body, longestReply))
	if err != nil {
		return reply, c.unanswered(ctx, err)
	}
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized:
		return reply, c.loginRefused(request)
	case len(content) == 0 && (code == http.StatusAccepted || code == http.StatusNoContent):
		return reply, nil
	case code < http.StatusMultipleChoices && json.Unmarshal(content, &reply) == nil:
		return reply, nil
	}
	// A message that only repeats the status is for a path that the server does not have.
	if refusal := new(RefusalError); json.Unmarshal(content, refusal) == nil && refusal.Message != "" && !strings.HasPrefix(refusal.Message, "HTTP ") {
		return reply, refusal
	}
	return reply, fmt.Errorf("%s answered %s %s with %s, which is not what this version of Rowtide expects",
		c, request.Method, path, response.Status)
}

func (c *Client) unanswered(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapper, found := errors.AsType[*url.Error](cause); found {
		cause = wrapper.Err
	}
	if untrusted, found := errors.AsType[*tls.CertificateVerificationError](cause); found {
		return fmt.Errorf("%w at %s (%w)", ErrUntrusted, c, untrusted.Err)
	}
	return fmt.Errorf("%w at %s (%w)", ErrUnreachable, c, cause)
}
