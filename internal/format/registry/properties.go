package registry

import (
	"net"
	"net/url"
	"regexp"
	"strconv"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/config"
)

var urls = config.ListOf(config.NewParser(config.TypeString, "an http:// or https:// URL", func(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, config.ErrInvalid
	}
	return address, nil
}))

var login = config.Matching(`(?s)[^:]*:.*`, "a user's name and a password, with a colon between").Typed(config.TypePassword)

// Properties declares the options of Confluent's client under a prefix, such as "value.converter.".
func (s *Settings) Properties(prefix string) config.Declarations {
	const retried = "An outage is retried for ever."
	// Confluent's client takes each of these with "schema.registry." in front, too.
	own := config.Group{Properties: []config.Property{{
		Name: "url", Value: urls.Into(&s.URLs), Required: true,
		Help: "The URLs of the registry, which are tried in order.",
	}, {
		Name: "basic.auth.credentials.source", Default: "URL",
		Value: config.OneOf("URL", "USER_INFO").Refusing("give the login in basic.auth.user.info", "SASL_INHERIT").Checked(),
		Help:  "With either value, the login is `basic.auth.user.info` if that is set, and otherwise the one in the URL.",
	}, {
		Name: "basic.auth.user.info", Value: login.Into(&s.Login), Help: "The login for basic authentication.",
	}, {
		Name: "bearer.auth.credentials.source", Default: "STATIC_TOKEN", Value: config.Refused(config.TypeString),
		Help: "No token is fetched: give one in `bearer.auth.token`.",
	}, {
		Name: "bearer.auth.token", Value: config.Password.Into(&s.Token), Help: "The token for bearer authentication.",
	}, {
		Name: "bearer.auth.logical.cluster", Value: config.Under(&s.Headers, "target-sr-cluster"),
		Help: "The registry's cluster in Confluent Cloud.",
	}, {
		Name: "bearer.auth.identity.pool.id", Value: config.Under(&s.Headers, "Confluent-Identity-Pool-Id"),
		Help: "The identity pool in Confluent Cloud.",
	},
		config.NoEffect("max.retries", config.AtLeast(0), retried),
		config.NoEffect("retries.wait.ms", config.Milliseconds, retried),
		config.NoEffect("retries.max.wait.ms", config.Milliseconds, retried),
	}}
	for i := range own.Properties {
		property := &own.Properties[i]
		long := prefix + "schema.registry." + property.Name
		if property.Required {
			property.Name = long
		} else {
			property.Name, property.OldNames = prefix+property.Name, []string{long}
		}
	}
	return config.Declarations{own, s.connection(prefix)}
}

// connection declares what has to do with HTTP and TLS.
func (s *Settings) connection(prefix string) config.Group {
	var secure broker.Properties
	var proxyHost string
	var proxyPort int
	return config.Group{Properties: []config.Property{{
		Name: prefix + "schema.registry.ssl.<property>", Value: config.Collect(&secure, "ssl."),
		Help: "A Kafka client's `ssl.*` properties, such as `truststore.location` and `keystore.location`, for the registry.",
	}, {
		Name: prefix + "request.header.<name>", Value: config.Collect(&s.Headers, ""), Help: "A header for every request.",
	}, {
		Name: prefix + "proxy.host", Value: config.Text.Into(&proxyHost), Help: "An HTTP proxy on the way to the registry.",
	}, {
		Name: prefix + "proxy.port", Default: "80", Value: config.Between(1, 65535).Into(&proxyPort), Help: "The proxy's port.",
	}, {
		Name: prefix + "http.connect.timeout.ms", Default: "10000", Value: config.Milliseconds.Into(&s.ConnectTimeout),
		Help: "The longest wait for a connection.",
	}, {
		Name: prefix + "http.read.timeout.ms", Default: "20000", Value: config.Milliseconds.Into(&s.ReadTimeout),
		Help: "The longest wait for an answer.",
	}}, Finish: func(report *config.Report) {
		if proxyHost != "" {
			s.Proxy = &url.URL{Scheme: "http", Host: net.JoinHostPort(proxyHost, strconv.Itoa(proxyPort))}
		}
		tls, problems := secure.TLS()
		for _, problem := range problems {
			report.Reject(prefix+"schema.registry."+problem.Property, "%sschema.registry.%s", prefix, problem.Message)
		}
		s.TLS = tls
	}}
}

// apicurioAPI matches the path of Apicurio's own API, beside which it serves Confluent's.
var apicurioAPI = regexp.MustCompile(`/apis/registry/v\d+/?$`)

// ApicurioProperties declares the options of Apicurio's client under a prefix.
func (s *Settings) ApicurioProperties(prefix string) config.Declarations {
	var user, password string
	own := config.Group{Properties: []config.Property{{
		Name: prefix + "apicurio.registry.url", Value: urls.Into(&s.URLs), Required: true,
		Help: "The URL of the registry. Where it ends in `/apis/registry/v2` or `v3`, `/apis/ccompat/v7` is used instead.",
	}, {
		Name: prefix + "apicurio.auth.username", OldNames: []string{prefix + "apicurio.registry.auth.username"},
		Value: config.Text.Into(&user), Help: "The user for basic authentication.",
	}, {
		Name: prefix + "apicurio.auth.password", OldNames: []string{prefix + "apicurio.registry.auth.password"},
		Value: config.Password.Into(&password), Help: "That user's password.",
	}, {
		Name: prefix + "apicurio.auth.client.id", OldNames: []string{prefix + "apicurio.registry.auth.client.id"},
		Value: config.Refused(config.TypeString), Help: "No token is fetched: use basic authentication.",
	}, {
		Name: prefix + "apicurio.registry.request.ssl.<property>", Value: config.Refused(config.TypeString),
		Help: "Set `schema.registry.ssl.*` instead.",
	}}, Finish: func(*config.Report) {
		for _, address := range s.URLs {
			address.Path = apicurioAPI.ReplaceAllString(address.Path, "/apis/ccompat/v7")
		}
		if user != "" {
			s.Login = user + ":" + password
		}
	}}
	return config.Declarations{own, s.connection(prefix)}
}
