package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/rowtide/rowtide/internal/connect/rest"
)

// Slots lists the slots, binlogs and oplogs on the servers that the connectors read.
func (c *Client) Slots(ctx context.Context) (rest.Slots, error) {
	return Call[rest.Slots](ctx, c, http.MethodGet, "/slots", nil)
}

// DropSlot drops a slot that nobody reads, and that belongs to no connector.
func (c *Client) DropSlot(ctx context.Context, server, name string) error {
	return c.change(ctx, http.MethodDelete, "/slots?"+url.Values{"server": {server}, "name": {name}}.Encode(), nil)
}
