package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect/rest"
)

const loopback = "127.0.0.1"

type endpoint struct {
	host string
	port uint16
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, strconv.Itoa(int(e.port))) }

var listenerURL = config.NewParser(config.TypeString, "a URL such as http://127.0.0.1:8083", parseListener)

func parseListener(text string) (endpoint, error) {
	parsed, err := url.Parse(text)
	if err != nil {
		return endpoint{}, config.ErrInvalid
	}
	if parsed.Scheme == "https" {
		return endpoint{}, errors.New("https is not supported yet, so put a proxy that has TLS in front of a loopback listener")
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	if err != nil || parsed.Scheme != "http" {
		return endpoint{}, config.ErrInvalid
	}
	return endpoint{parsed.Hostname(), uint16(port)}, nil
}

// settleListeners keeps the API on loopback unless the file asks otherwise in so many words. To Kafka Connect an
// empty host means every interface, and that is what its stock files have.
func (s *settings) settleListeners(report *config.Report) {
	property := "listeners"
	if len(s.listeners) == 0 {
		property, s.listeners = "rest.host.name", []endpoint{s.legacy}
		s.listeners[0].host = cmp.Or(s.legacy.host, loopback)
	}
	for i, listener := range s.listeners {
		switch {
		case s.exposed || rest.IsLoopback(listener.host):
		case listener.host == "":
			s.listeners[i].host = loopback
			report.Warn("listeners names no host, so the API listens on %s only; it has no login, "+
				"and %s=true opens it on every interface", s.listeners[i], exposeProperty)
		default:
			report.Reject(property, "%s would open the API on %s, and it has no login; use %s, or set %s=true "+
				"if the network keeps strangers out", property, listener, loopback, exposeProperty)
		}
	}
}

func listen(ctx context.Context, endpoints []endpoint) ([]net.Listener, error) {
	var listeners []net.Listener
	for _, endpoint := range endpoints {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", endpoint.String())
		if err != nil {
			for _, opened := range listeners {
				_ = opened.Close()
			}
			return nil, fmt.Errorf("open the REST API: %w; set listeners in the worker's file to another address", err)
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

// workerID is the address by which others know the worker.
func (s *settings) workerID(first net.Listener) string {
	bound := netip.MustParseAddrPort(first.Addr().String())
	host := bound.Addr().String()
	if bound.Addr().IsUnspecified() {
		if name, err := os.Hostname(); err == nil {
			host = name
		}
	}
	return endpoint{cmp.Or(s.advertised.host, host), cmp.Or(s.advertised.port, bound.Port())}.String()
}
