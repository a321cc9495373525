package connector

import (
	"cmp"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

// Outline says what a pipeline joins. It holds no secret.
type Outline struct {
	// Kind is a Type, or Direct.
	Kind string
	// Source and Sink are zero if the config does not load.
	Source, Sink Endpoint
}

// Direct is the kind of a pipeline that is no connector of Kafka's.
const Direct = "direct"

// Endpoint is a product, such as postgres, and a URL of it.
type Endpoint struct{ Kind, Address string }

// productOfScheme holds the schemes that are not named for their product.
var productOfScheme = map[string]string{
	"postgresql": "postgres", "mariadb": "mysql", "mongodb+srv": "mongodb",
	"clickhouses": "clickhouse", "http": "clickhouse", "https": "clickhouse", "standard output": "stdout",
}

func endpointAt(address string) Endpoint {
	scheme, _, _ := strings.Cut(address, ":")
	return Endpoint{cmp.Or(productOfScheme[scheme], scheme), address}
}

// Outline describes the connector as a direct pipeline.
func (c *Connector) Outline() Outline {
	source, sink := c.Route()
	return Outline{Direct, endpointAt(source), endpointAt(sink)}
}

// Outline describes a config, as far as it loads.
func (d *Defaults) Outline(values config.Values) Outline {
	outline := Outline{Kind: Direct}
	if parsed, _ := d.Parse(values); parsed != nil {
		outline = parsed.Outline()
	}
	if kind := TypeOf(values); kind != Source || !isDirect(values) {
		outline.Kind = string(kind)
	}
	return outline
}
