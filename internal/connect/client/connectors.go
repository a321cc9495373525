package client

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect/rest"
)

// Connector is a connector's file, in the form that Kafka Connect takes.
type Connector struct {
	Name         string        `json:"name"`
	Config       config.Values `json:"config"`
	InitialState string        `json:"initial_state,omitempty"`
}

// ConnectorNames lists the worker's connectors.
func (c *Client) ConnectorNames(ctx context.Context) ([]string, error) {
	return Call[[]string](ctx, c, http.MethodGet, "/connectors", nil)
}

// Connector returns a stored connector, with its secrets as the worker discloses them.
func (c *Client) Connector(ctx context.Context, name string) (Connector, error) {
	return Call[Connector](ctx, c, http.MethodGet, ConnectorPath(name, ""), nil)
}

// Compare says what storing a connector would change, or why it would be refused.
func (c *Client) Compare(ctx context.Context, wanted Connector) (rest.Comparison, error) {
	body, _ := json.Marshal(wanted.Config) // It holds only text.
	return Call[rest.Comparison](ctx, c, http.MethodPost, ConnectorPath(wanted.Name, "/compare"), body)
}

// Create adds a connector.
func (c *Client) Create(ctx context.Context, wanted Connector) error {
	body, _ := json.Marshal(wanted) // It holds only text.
	return c.change(ctx, http.MethodPost, "/connectors", body)
}

// Update replaces a connector's config, and leaves it paused or stopped if it was.
func (c *Client) Update(ctx context.Context, wanted Connector) error {
	body, _ := json.Marshal(wanted.Config) // It holds only text.
	return c.change(ctx, http.MethodPut, ConnectorPath(wanted.Name, "/config"), body)
}

// Pause ends a connector's pipeline until Resume.
func (c *Client) Pause(ctx context.Context, name string) error {
	return c.change(ctx, http.MethodPut, ConnectorPath(name, "/pause"), nil)
}

// Stop is Pause, after which the connector's offsets may be changed.
func (c *Client) Stop(ctx context.Context, name string) error {
	return c.change(ctx, http.MethodPut, ConnectorPath(name, "/stop"), nil)
}

// Resume undoes Pause or Stop.
func (c *Client) Resume(ctx context.Context, name string) error {
	return c.change(ctx, http.MethodPut, ConnectorPath(name, "/resume"), nil)
}

// Restart builds a connector's pipeline anew, unless it is paused or stopped.
func (c *Client) Restart(ctx context.Context, name string) error {
	return c.change(ctx, http.MethodPost, ConnectorPath(name, "/restart"), nil)
}

// Delete forgets a connector. With purge, its position and what it keeps at its source go too.
func (c *Client) Delete(ctx context.Context, name string, purge bool) error {
	path := ConnectorPath(name, "")
	if purge {
		path += "?purge=true"
	}
	return c.change(ctx, http.MethodDelete, path, nil)
}

// Pipelines says how every connector is doing.
func (c *Client) Pipelines(ctx context.Context) (rest.Overview, error) {
	return Call[rest.Overview](ctx, c, http.MethodGet, "/pipelines", nil)
}

// Pipeline says how one connector is doing, table by table.
func (c *Client) Pipeline(ctx context.Context, name string) (rest.PipelineDetail, error) {
	return Call[rest.PipelineDetail](ctx, c, http.MethodGet, "/pipelines/"+segment(name), nil)
}

// change makes a call whose reply is of no use.
func (c *Client) change(ctx context.Context, method, path string, body []byte) error {
	_, err := Call[json.RawMessage](ctx, c, method, path, body)
	return err
}
