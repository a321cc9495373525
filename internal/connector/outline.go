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
var productOfScheme = map[string]string{"postgresql": "postgres", "mariadb": "mysql", "mongodb+srv": "mongodb"}

func (c *Connector) endpointOf(side end) Endpoint {
	at := side.place()
	scheme, _, _ := strings.Cut(at.url, ":")
	return Endpoint{cmp.Or(at.product, productOfScheme[scheme], scheme), c.secrets.Redact(at.url)}
}

// Outline describes the connector as a direct pipeline.
func (c *Connector) Outline() Outline {
	return Outline{Direct, c.endpointOf(c.source), c.endpointOf(c.sink)}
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
