package rest

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	// A worker logs in to another with the cluster's secret, and names the role of the caller that it has let in.
	peerScheme = "Rowtide-Worker"
	roleHeader = "Rowtide-Role"

	greetingPatience = 2 * time.Second
	relayPatience    = 55 * time.Second
	peerIdleTimeout  = 30 * time.Second
	longestPeerReply = 64 << 20
)

var errStranger = errors.New("it is not a worker of this cluster")

// newPeerTransport uses no proxy and follows no redirect, either of which would be shown the cluster's secret.
func newPeerTransport(secure *tls.Config) *http.Transport {
	return &http.Transport{TLSClientConfig: secure, TLSHandshakeTimeout: greetingPatience, IdleConnTimeout: peerIdleTimeout}
}

// peer is another worker of the cluster.
type peer struct {
	root, secret string
	transport    http.RoundTripper
}

// untakenError is the failure of a request that has had no effect, and so may be sent again.
type untakenError struct {
	root  string
	cause error
}

func (e untakenError) Error() string { return e.failure().Error() }

func (e untakenError) failure() error {
	return failf(http.StatusServiceUnavailable, "This call belongs to the worker at %s, which cannot be asked: %v. Nothing was changed. "+
		"Check that worker's listeners and rest.advertised.host.name, and that the workers trust each other's certificates.", e.root, e.cause)
}

// relay passes a request on. It greets the peer first: the port of a frozen worker still takes requests, and a change that
// was sent there could neither be waited for nor sent to its successor.
func (p peer) relay(request *http.Request, body []byte) (reply, error) {
	header := p.login(callerOf(request).role)
	header["Content-Type"] = request.Header["Content-Type"]

	greeting, cancel := context.WithTimeout(request.Context(), greetingPatience)
	defer cancel()
	if _, err := p.exchange(greeting, http.MethodHead, "/health", header, nil); err != nil {
		return reply{}, untakenError{p.root, err}
	}
	ctx, cancel := context.WithTimeout(request.Context(), relayPatience)
	defer cancel()
	answer, err := p.exchange(ctx, request.Method, request.URL.RequestURI(), header, body)
	switch {
	case err == nil:
		return answer, nil
	case isRead(request) || wasNotTaken(err):
		return reply{}, untakenError{p.root, err}
	default:
		return reply{}, failf(http.StatusServiceUnavailable, "The worker at %s was given this call and has not answered: %v. "+
			"The change may have been made, so look before you repeat it.", p.root, err)
	}
}

func (p peer) login(role Role) http.Header {
	return http.Header{"Authorization": {peerScheme + " " + p.secret}, roleHeader: {string(role)}}
}

func wasNotTaken(err error) bool {
	network, found := errors.AsType[*net.OpError](err)
	return found && network.Op == "dial" || errors.Is(err, errMisdirected) || errors.Is(err, errStranger)
}

func (p peer) exchange(ctx context.Context, method, path string, header http.Header, body []byte) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, p.root+path, bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header = header
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, longestPeerReply))
	switch {
	case err != nil:
		return reply{}, err
	case response.StatusCode == http.StatusMisdirectedRequest:
		return reply{}, errMisdirected
	case response.StatusCode == http.StatusUnauthorized || len(content) > 0 && !json.Valid(content):
		return reply{}, errStranger
	}
	answer := reply{code: response.StatusCode}
	if len(content) > 0 {
		answer.body = json.RawMessage(content)
	}
	if location, err := response.Location(); err == nil {
		answer.location = location.EscapedPath()
	}
	return answer, nil
}
