package couchbase

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/certstore"
	"github.com/rowtide/rowtide/internal/config"
)

// The properties that URLs set, or that messages name.
const (
	SeedsProperty    = "couchbase.seed.nodes"
	UserProperty     = "couchbase.username"
	PasswordProperty = "couchbase.password"
	BucketProperty   = "couchbase.bucket"
	TLSProperty      = "couchbase.enable.tls"

	scopeProperty       = "couchbase.scope"
	collectionsProperty = "couchbase.collections"
	pollingProperty     = "couchbase.persistence.polling.interval"
	authorityProperty   = "couchbase.trust.certificate.path"
	identityProperty    = "couchbase.client.certificate.path"
)

// Properties declares the settings.
func (s *Settings) Properties() config.Declarations {
	return config.Declarations{s.connectionProperties(), s.streamProperties(), s.Records.Properties()}
}

func (s *Settings) connectionProperties() config.Group {
	seed := config.Matching(`(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::\d{1,5})?`, "hosts, each with or without a port")
	verification := config.OneOf("true").Refusing("the client library cannot check a certificate without checking its name; "+
		"connect by a name that the certificate holds", "false").Typed(config.TypeBoolean)
	var trust, identity certstore.File
	return config.Group{Title: "Connection", Properties: []config.Property{{
		Name: SeedsProperty, Prompt: "Nodes", Required: true, Value: config.ListOf(seed).Into(&s.Seeds),
		Help: "Some nodes of the cluster. A port is that of the data service: 11210, or 11207 with TLS.",
	}, {
		Name: UserProperty, Prompt: "User", Value: config.Text.Into(&s.user), Importance: config.High,
		Help: "A user with the role Data DCP Reader on the bucket. It is required unless there is a client certificate.",
	}, {
		Name: PasswordProperty, Prompt: "Password", Value: config.Password.Into(&s.password), Importance: config.High,
		Help: "The user's password.",
	}, {
		Name: BucketProperty, Prompt: "Bucket", Required: true,
		Value: config.Matching(`[\w.%-]{1,100}`, "the name of a bucket").Into(&s.Bucket),
		Help:  "The bucket to read.",
	}, {
		Name: "couchbase.network", Default: "auto", Value: config.Text.Into(&s.network),
		Help: "Which of the nodes' addresses to use: `default`, `external`, or with `auto` those that the seeds are among.",
	}, {
		Name: "couchbase.bootstrap.timeout", Default: "30s", Value: duration.Into(&s.timeout),
		Help: "How long one attempt to connect may take.",
	}, {
		Name: TLSProperty, Default: "false", Value: config.Bool.Into(&s.secure), Importance: config.Medium,
		Help: "Connects with TLS. Unless an authority is named, the system's and Capella's are trusted.",
	}, {
		Name: "couchbase.enable.hostname.verification", Default: "true", Value: verification.Checked(),
		Help: "A node's certificate must hold its name.",
	}, {
		Name: authorityProperty, Value: config.Text.Into(&trust.Path), Excludes: "couchbase.trust.store.path",
		Help: "A PEM file of the authorities to trust.",
	}, {
		Name: "couchbase.trust.store.path", Value: config.Text.Into(&trust.Path),
		Help: "A JKS or PKCS #12 file of the authorities to trust.",
	}, {
		Name: "couchbase.trust.store.password", Value: config.Password.Into(&trust.Password),
		Help: "The password of that file.",
	}, {
		Name: identityProperty, Value: config.Text.Into(&identity.Path),
		Help: "A JKS, PKCS #12 or PEM file with a key and a certificate to log in with, instead of a user.",
	}, {
		Name: "couchbase.client.certificate.password", Value: config.Password.Into(&identity.Password),
		Help: "The password of that file.",
	}}, Finish: func(report *config.Report) { s.finishLogin(trust, identity, report) }}
}

func (s *Settings) finishLogin(trust, identity certstore.File, report *config.Report) {
	var err error
	if s.secure && trust.Path != "" {
		if s.authorities, err = trust.Authorities(); err != nil {
			report.Reject(authorityProperty, "the trust store or %s %v", authorityProperty, err)
		}
	}
	switch {
	case identity.Path != "" && !s.secure:
		report.Reject(identityProperty, "%s needs %s=true", identityProperty, TLSProperty)
	case identity.Path != "":
		if s.identity, err = identity.Identity(); err != nil {
			report.Reject(identityProperty, "%s %v", identityProperty, err)
		}
	case s.user == "":
		report.Reject(UserProperty, "%s is required, unless %s is set", UserProperty, identityProperty)
	}
}

func (s *Settings) streamProperties() config.Group {
	const (
		filters   = "com.couchbase.connect.kafka.filter."
		position  = "The position is stored whether or not there are records."
		logging   = "It concerns the original's log."
		noFilters = "Rowtide filters by no JSONPath. Remove it, and filter where the records are read."
	)
	starts := config.Named(
		config.As("SAVED_OFFSET_OR_BEGINNING", start{}), config.As("SAVED_OFFSET_OR_NOW", start{now: true}),
		config.As("BEGINNING", start{ignoresStored: true}), config.As("NOW", start{ignoresStored: true, now: true}))
	events := config.Named(config.As(filters+"AllPassFilter", false), config.As(filters+"AllPassIncludingSystemFilter", true))
	gaps := config.Named(config.As("initial", false), config.As("when_needed", true))
	compression := config.Named(config.As("ENABLED", true), config.As("FORCED", true), config.As("DISABLED", false))
	qualified := config.Matching(`[\w%-]+\.[\w%-]+`, "names of the form scope.collection")

	return config.Group{Title: "Stream", Properties: []config.Property{{
		Name: scopeProperty, Value: config.Text.Into(&s.selection.scope), Excludes: collectionsProperty, Importance: config.Medium,
		Help: "Reads only the collections of this scope.",
	}, {
		Name: collectionsProperty, Value: config.ListOf(qualified).Into(&s.selection.names), Importance: config.Medium,
		Help: "Reads only these collections.",
	}, {
		Name: "couchbase.event.filter", Default: filters + "AllPassFilter",
		Value: events.Typed(config.TypeClass).Into(&s.selection.includesSystem),
		Help:  "The default leaves out system scopes, and documents whose keys start with `_txn:`.",
	}, {
		Name: "couchbase.jsonpath.filter", Default: "$", Value: config.Refused(config.TypeString), Help: noFilters,
	}, {
		Name: "couchbase.jsonpath.filter[<collection>]", Value: config.Refused(config.TypeString), Help: noFilters,
	}, {
		Name: "couchbase.stream.from", Default: "SAVED_OFFSET_OR_BEGINNING", Value: starts.Into(&s.start), Importance: config.Medium,
		Help: "Where to start. `BEGINNING` and `NOW` pass over the stored position each time that the connector starts.",
	}, {
		Name: "snapshot.mode", Default: "initial", Value: gaps.Into(&s.restartsAtGap),
		Help: "`when_needed` empties what was delivered and reads the bucket again after a gap, instead of stopping.",
	}, {
		Name: pollingProperty, Default: "100ms", Value: duration.Into(&s.pollInterval),
		Help: "How often to ask what every copy has on disk. A change is held until then. `0` holds nothing.",
	}, {
		Name: "couchbase.flow.control.buffer", Default: "16m", Value: size.Into(&s.bufferSize),
		Help: "How much each node may send ahead of the sink.",
	}, {
		Name: "couchbase.compression", Default: "ENABLED", Value: compression.Into(&s.usesCompressed),
		Help: "Lets the server send documents compressed, if that is how it holds them. `FORCED` does the same.",
	},
		config.NoEffect("couchbase.batch.size.max", config.AtLeast(1), "Batches follow the load."),
		config.NoEffect("couchbase.black.hole.topic", config.Text, position),
		config.NoEffect("couchbase.initial.offset.topic", config.Text, position),
		config.NoEffect("couchbase.connector.name.in.offsets", config.Bool, "The original's offsets are adopted in either form."),
		config.NoEffect("couchbase.log.redaction", config.OneOf("NONE", "PARTIAL", "FULL"), logging),
		config.NoEffect("couchbase.log.document.lifecycle", config.Bool, logging),
		config.NoEffect("couchbase.metrics.interval", duration, logging),
		config.NoEffect("couchbase.enable.dcp.trace", config.Bool, logging),
		config.NoEffect("couchbase.dcp.trace.document.id.regex", config.Text, logging),
		config.NoEffect("couchbase.env.<setting>", config.Text, "It tunes the Java client."),
	}}
}

var (
	duration = quantity("0, or a whole number and one of the units ms, s, m, h and d", 0, math.MaxInt64,
		map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour})
	size = quantity("a whole number and one of the units b, k, m and g, from 1k to 1g", 1<<10, 1<<30,
		map[string]int{"b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30})
)

// quantity reads a whole number that a unit follows.
func quantity[T ~int | ~int64](allowed string, least, most T, units map[string]T) config.Parser[T] {
	return config.NewParser(config.TypeString, allowed, func(text string) (T, error) {
		if text == "0" && least == 0 {
			return 0, nil
		}
		name := strings.TrimLeft(text, "0123456789")
		count, err := strconv.ParseInt(strings.TrimSuffix(text, name), 10, 64)
		unit, known := units[strings.ToLower(strings.TrimSpace(name))]
		if err != nil || !known || count > int64(most/unit) || T(count)*unit < least {
			return 0, config.ErrInvalid
		}
		return T(count) * unit, nil
	})
}
