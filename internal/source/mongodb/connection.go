package mongodb

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"

	"github.com/rowtide/rowtide/internal/certstore"
	"github.com/rowtide/rowtide/internal/config"
)

// ConnectionProperty holds the address of the servers.
const ConnectionProperty = "mongodb.connection.string"

const (
	keyStoreProperty   = "mongodb.ssl.keystore"
	trustStoreProperty = "mongodb.ssl.truststore"
)

// connection says how to reach the servers. Where the connection string and a property disagree, the string decides,
// except about the login.
type connection struct {
	uri string
	// servers is the string's scheme and hosts.
	servers                    string
	user, password, authSource string

	encrypted, anyHostName bool
	keyStore, trustStore   certstore.File

	connectTimeout, selectionTimeout, heartbeat time.Duration
}

func (c *connection) properties() config.Group {
	const storeType = "A store's contents tell its type."
	uri := config.NewParser(config.TypePassword, "a URL such as mongodb://user:password@host:27017/?replicaSet=rs0, "+
		"with any of / ? : @ % in its login percent-encoded", parseURI)
	providers := config.OneOf("io.debezium.connector.mongodb.connection.DefaultMongoDbAuthProvider").Typed(config.TypeClass)
	return config.Group{Title: "Connection", Properties: []config.Property{{
		Name: ConnectionProperty, Prompt: "Connection string", Required: true,
		Value: uri.Then(func(parts []string) { c.uri, c.servers = parts[0], parts[1] }),
		Help:  "The `mongodb://` or `mongodb+srv://` URL of a replica set, or of the routers of a sharded cluster.",
	}, {
		Name: "mongodb.user", Prompt: "User", Importance: config.High, Value: config.Text.Into(&c.user),
		Help: "An account that may read the capture scope. It replaces one in the connection string.",
	}, {
		Name: "mongodb.password", Prompt: "Password", Importance: config.High, Value: config.Password.Into(&c.password),
		Help: "The account's password.",
	}, {
		Name: "mongodb.authsource", Default: "admin", Value: config.Text.Into(&c.authSource),
		Help: "The database that holds the account of `mongodb.user`.",
	}, {
		Name: "mongodb.ssl.enabled", Default: "false", Importance: config.Medium, Value: config.Bool.Into(&c.encrypted),
		Help: "Uses TLS, and checks the server's certificate.",
	}, {
		Name: "mongodb.ssl.invalid.hostname.allowed", Default: "false", Value: config.Bool.Into(&c.anyHostName),
		Help: "Checks who signed the server's certificate, but not that it names the host.",
	}, {
		Name: trustStoreProperty, Value: config.Text.Into(&c.trustStore.Path),
		Help: "The file of the authorities to trust, as JKS, PKCS #12 or PEM. Without it, the machine's are trusted.",
	}, {
		Name: trustStoreProperty + ".password", Value: config.Password.Into(&c.trustStore.Password), Help: "The password of the trust store.",
	}, {
		Name: keyStoreProperty, Value: config.Text.Into(&c.keyStore.Path),
		Help: "The file of the client's key and certificate, in one of the same forms.",
	}, {
		Name: keyStoreProperty + ".password", Value: config.Password.Into(&c.keyStore.Password),
		Help: "The password of the key store and its key.",
	}, {
		Name: "mongodb.connect.timeout.ms", Default: "10000", Value: config.Milliseconds.Into(&c.connectTimeout),
		Help: "How long connecting to one server may take.",
	}, {
		Name: "mongodb.server.selection.timeout.ms", Default: "5000", Value: config.Milliseconds.Into(&c.selectionTimeout),
		Help: "How long no suitable server may be found before that is reported as an outage, and tried again.",
	}, {
		Name: "mongodb.heartbeat.frequency.ms", Default: "10000", Value: config.Milliseconds.Into(&c.heartbeat),
		Help: "How often each server's state is checked.",
	}, {
		Name: "mongodb.hosts", Value: config.Refused(config.TypeList), Help: "Name the hosts in `" + ConnectionProperty + "`.",
	},
		config.NoEffect(trustStoreProperty+".type", config.Text, storeType),
		config.NoEffect(keyStoreProperty+".type", config.Text, storeType),
		config.NoEffect("mongodb.authentication.class", providers, "Rowtide cannot load Java classes."),
		config.NoEffect("mongodb.socket.timeout.ms", config.Long, "A dead server is noticed through heartbeats, and a slow one is waited for."),
		config.NoEffect("mongodb.poll.interval.ms", config.Long, "The cluster's members are followed all the time."),
		config.NoEffect("mongodb.connection.mode", config.OneOf("sharded", "replica_set"), "A sharded cluster is read through its routers."),
		config.NoEffect("mongodb.members.auto.discover", config.Bool, "`directConnection` in the connection string decides."),
	}, Finish: func(report *config.Report) {
		if err := c.trust(&tls.Config{}); err != nil {
			report.Reject(trustStoreProperty, "%v", err)
		}
		if err := c.identify(&tls.Config{}); err != nil {
			report.Reject(keyStoreProperty, "%v", err)
		}
	}}
}

var uriParts = regexp.MustCompile(`^(mongodb(?:\+srv)?://)(?:([^@/?:]*(?::[^@/?:]*)?)@)?([^@/?]+)(?:[/?][^@]*)?$`)

// parseURI returns the text and its servers. It refuses whatever would make the driver quote a part of the password.
func parseURI(text string) ([]string, error) {
	text = strings.TrimSpace(text)
	parts := uriParts.FindStringSubmatch(text)
	if _, err := url.PathUnescape(text); err != nil || parts == nil {
		return nil, config.ErrInvalid
	}
	return []string{text, parts[1] + strings.ToLower(parts[3])}, nil
}

// options looks the hosts of a mongodb+srv URL up, and reads the stores afresh.
func (c *connection) options() (*options.ClientOptions, error) {
	const shortestHeartbeat = 500 * time.Millisecond
	chosen := options.Client().SetAppName("rowtide").SetConnectTimeout(c.connectTimeout).
		SetServerSelectionTimeout(c.selectionTimeout).SetHeartbeatInterval(max(c.heartbeat, shortestHeartbeat)).
		ApplyURI(c.uri).SetReadConcern(readconcern.Majority())
	chosen.Timeout = nil // It would limit the life of a cursor.
	c.logIn(chosen)
	if c.encrypted && chosen.TLSConfig == nil {
		chosen.TLSConfig = &tls.Config{}
	}
	if secure := chosen.TLSConfig; secure != nil {
		if err := cmp.Or(c.trust(secure), c.identify(secure)); err != nil {
			return nil, err
		}
		if c.anyHostName && !secure.InsecureSkipVerify {
			secure.InsecureSkipVerify, secure.VerifyConnection = true, certstore.VerifyChain(secure.RootCAs)
		}
	}
	if err := chosen.Validate(); err != nil {
		return nil, fmt.Errorf("%s is not usable: %w", ConnectionProperty, err)
	}
	return chosen, nil
}

func (c *connection) logIn(chosen *options.ClientOptions) {
	if c.user != "" {
		login := options.Credential{Username: c.user, AuthSource: c.authSource}
		if chosen.Auth != nil {
			login.AuthMechanism, login.AuthMechanismProperties = chosen.Auth.AuthMechanism, chosen.Auth.AuthMechanismProperties
		}
		chosen.SetAuth(login)
	}
	if c.password != "" && chosen.Auth != nil {
		chosen.Auth.Password, chosen.Auth.PasswordSet = c.password, true
	}
}

func (c *connection) trust(secure *tls.Config) (err error) {
	if c.trustStore.Path == "" {
		return nil
	}
	if secure.RootCAs, err = c.trustStore.Authorities(); err != nil {
		return fmt.Errorf("%s %w", trustStoreProperty, err)
	}
	return nil
}

func (c *connection) identify(secure *tls.Config) error {
	if c.keyStore.Path == "" {
		return nil
	}
	identity, err := c.keyStore.Identity()
	if err != nil {
		return fmt.Errorf("%s %w", keyStoreProperty, err)
	}
	secure.Certificates = []tls.Certificate{*identity}
	return nil
}
