package rest

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// RefuseWebPages keeps a page in the operator's browser from using a handler that has no login. Such a page shows
// either in its Origin or, once it has pointed its own name at this machine, in the Host. An exposed handler has to
// answer to any host.
func RefuseWebPages(next http.Handler, exposed bool) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if err := checkSender(request, exposed); err != nil {
			errorReply(err).send(writer)
			return
		}
		next.ServeHTTP(writer, request)
	})
}

func checkSender(request *http.Request, exposed bool) error {
	host, _, err := net.SplitHostPort(request.Host)
	if err != nil {
		host = strings.Trim(request.Host, "[]")
	}
	if !exposed && !IsLoopback(host) {
		return failf(http.StatusForbidden, "This worker listens on loopback, and does not answer to the host %q. "+
			"Address it as localhost or 127.0.0.1.", host)
	}
	origin := request.Header.Get("Origin")
	if origin == "" {
		return nil
	}
	if page, err := url.Parse(origin); err != nil || page.Host != request.Host {
		return failf(http.StatusForbidden, "This worker does not answer web pages from %q.", origin)
	}
	return nil
}
