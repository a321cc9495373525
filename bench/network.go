package main

import (
	"bytes"
	"context"
	"net"
	"strings"
	"time"

	"github.com/rowtide/rowtide/test/servers"
)

// roundTrip is what the far network adds between a contestant and each server.
const roundTrip = 20 * time.Millisecond

// A delayer is a TCP proxy that holds all bytes for half a round trip. It shows what waiting for replies costs. It cannot
// show what TCP's windows would, since the kernel sees two connections on loopback.
type delayer struct{ net.Listener }

func newDelayer(ctx context.Context) (*delayer, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(servers.Host, "0"))
	return &delayer{listener}, err
}

func (d *delayer) address() string { return d.Addr().String() }

// serve carries connections to a server until the delayer is closed.
func (d *delayer) serve(upstream string) {
	for {
		client, err := d.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", upstream)
		if err != nil {
			client.Close()
			continue
		}
		go delay(server, client)
		go delay(client, server)
	}
}

// delay goes on reading while earlier bytes wait, as a long wire does.
func delay(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	wire := make(chan packet, 512)
	go func() {
		defer close(wire)
		buffer := make([]byte, 64<<10)
		for {
			size, err := from.Read(buffer)
			if err != nil {
				return
			}
			wire <- packet{bytes.Clone(buffer[:size]), time.Now().Add(roundTrip / 2)}
		}
	}()
	for p := range wire {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			from.Close() // That ends the reader, and so this loop.
		}
	}
	to.Close()
}

// A route leads to a server, through a delayer if the network is far.
type route struct{ server, entrance string }

func (r *race) routeTo(ctx context.Context, server string) (route, error) {
	if r.network != "far" {
		return route{server, server}, nil
	}
	far, err := newDelayer(ctx)
	if err != nil {
		return route{}, err
	}
	go far.serve(server)
	r.atEnd(func(context.Context) error { return far.Close() })
	return route{server, far.address()}, nil
}

func (r route) url(address string) string { return strings.Replace(address, r.server, r.entrance, 1) }

func (r route) config(config servers.Properties) servers.Properties {
	diverted := servers.Properties{}
	for name, value := range config {
		diverted[name] = r.url(value)
	}
	if config["database.port"] != "" {
		_, diverted["database.port"], _ = net.SplitHostPort(r.entrance)
	}
	return diverted
}
