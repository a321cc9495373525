package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/rowtide/rowtide/internal/connect/rest"
)

const profileVariable = "ROWTIDE_PROFILE_ADDRESS"

// serveProfiles serves /debug/pprof/ in the background until ctx ends.
func serveProfiles(ctx context.Context, address string, log *slog.Logger) error {
	if host, _, err := net.SplitHostPort(address); err != nil || !rest.IsLoopback(host) {
		return fmt.Errorf("the profile address cannot be %q; it must be on loopback, as 127.0.0.1:6060 is", address)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	root, err := serveAside(ctx, address, rest.RefuseWebPages(routes))
	if err != nil {
		return fmt.Errorf("open the profile address: %w", err)
	}
	log.Info("serving profiles", "url", root+"/debug/pprof/")
	return nil
}

// serveAside serves in the background until ctx ends, and returns the URL of the root.
func serveAside(ctx context.Context, address string, handler http.Handler) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	web := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	context.AfterFunc(ctx, func() { _ = web.Close() })
	go func() { _ = web.Serve(listener) }()
	return "http://" + listener.Addr().String(), nil
}
