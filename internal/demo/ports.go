package demo

import (
	"context"
	"fmt"
	"net"
	"net/netip"
)

const loopback = "127.0.0.1"

// freePort returns the preferred port if nothing listens on it, and otherwise one that the system picks.
func freePort(ctx context.Context, preferred int) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address(preferred))
	if err != nil && preferred != 0 {
		return freePort(ctx, 0)
	}
	if err != nil {
		return 0, err
	}
	return int(netip.MustParseAddrPort(listener.Addr().String()).Port()), listener.Close()
}

func address(port int) string { return fmt.Sprintf("%s:%d", loopback, port) }
