package myconnect

import (
	"slices"

	"github.com/rowtide/rowtide/internal/config"
)

// Properties declares the properties that make a connection's settings, in the spellings of both connector classes.
func Properties(s *Settings) config.Declarations {
	return config.Declarations{{
		Title:      "Connection",
		Properties: slices.Concat(s.properties(), s.security.properties(), s.iamProperties(), otherProperties()),
		Finish: func(report *config.Report) {
			s.settleHosts()
			if s.iam.Enabled {
				s.security.insist(report)
			}
			s.security.finish(report)
		},
	}}
}

func (s *Settings) properties() []config.Property {
	return []config.Property{{
		Name: "database.hostname", Prompt: "Host", Required: true,
		Value: config.NewParser(config.TypeString, "a host's name or address, or several with commas between them", parseHosts).Into(&s.hosts),
		Help: "The MySQL or MariaDB server. Of several, as in `one,two:3307`, the first that takes writes is read, " +
			"or else the first that answers.",
	}, {
		Name: "database.port", Prompt: "Port", Default: "3306", Importance: config.High, Value: config.Between[uint16](1, 65535).Into(&s.Port),
		Help: "The server's port.",
	}, {
		Name: "database.user", Prompt: "User", Required: true, Value: config.Text.Into(&s.User),
		Help: "An account that may replicate, and read the captured tables.",
	}, {
		Name: "database.password", Prompt: "Password", Value: config.Password.OrEmpty().Into(&s.Password), Importance: config.High,
		Help: "The account's password.",
	}, {
		Name: "connect.timeout.ms", Default: "30000", Value: config.Milliseconds.Into(&s.connectTimeout),
		Help: "How long connecting and logging in may take, or 0 for no limit.",
	}, {
		Name: "database.initial.statements", Value: config.Statements.Into(&s.initialStatements),
		Help: "Statements to run in each new session, with `;` between them and `;;` for a semicolon inside one. " +
			"Rowtide then sets what decides how values are read.",
	}, {
		Name: "database.connectionTimeZone", OldNames: append(passedOn("serverTimezone"), "driver.connectionTimeZone"),
		Value: config.Text.WithoutEffect(),
		Help:  "A `TIMESTAMP` is read in UTC, whatever the server's time zone.",
	}}
}

func (s *Settings) iamProperties() []config.Property {
	options := s.iam.Options()
	for i, option := range options {
		options[i] = driverOption(option.Name, option.Value, option.Help)
	}
	return options
}

// passedOn spells a JDBC driver's options as properties. Debezium hands the driver whatever has either prefix.
func passedOn(options ...string) []string {
	var names []string
	for _, option := range options {
		names = append(names, "database."+option, "driver."+option)
	}
	return names
}

func driverOption(option string, value config.Value, help string) config.Property {
	names := passedOn(option)
	return config.Property{Name: names[0], OldNames: names[1:], Value: value, Help: help}
}

// otherProperties are without effect, or refused.
func otherProperties() []config.Property {
	const (
		waits   = "A dead server is noticed through heartbeats and keepalives, and a slow one is waited for."
		retries = "A lost connection is always opened again."
		driver  = "There is no JDBC driver."
	)
	properties := []config.Property{
		config.NoEffect("connect.keep.alive", config.Bool, retries),
		config.NoEffect("connect.keep.alive.interval.ms", config.Long, retries),
		config.NoEffect("use.nongraceful.disconnect", config.Bool, "Closing a connection never waits for the server."),
		config.NoEffect("binlog.net.read.timeout", config.Long, waits),
		config.NoEffect("binlog.net.write.timeout", config.Long, "The server is told to wait for as long as a sink stalls."),
		config.NoEffect("database.query.timeout.ms", config.Long, waits),
		config.NoEffect("database.protocol", config.OneOf("jdbc:mysql", "jdbc:mariadb", "jdbc:aws-wrapper:mysql", "jdbc:aws-wrapper:mariadb"), driver),
		config.NoEffect("database.jdbc.driver",
			config.OneOf("com.mysql.cj.jdbc.Driver", "com.mysql.jdbc.Driver", "org.mariadb.jdbc.Driver", "software.amazon.jdbc.Driver"), driver),
	}
	declare := func(value config.Value, help string, options ...string) {
		for _, option := range options {
			properties = append(properties, driverOption(option, value, help))
		}
	}
	ignored := config.Text.WithoutEffect()
	declare(ignored, "`database.ssl.mode` decides.", "useSSL")
	declare(ignored, "A store's contents tell its type.",
		"trustCertificateKeyStoreType", "clientCertificateKeyStoreType", "trustStoreType", "keyStoreType")
	declare(config.ListOf(config.OneOf("TLSv1.2", "TLSv1.3", "TLSv1.1", "TLSv1")).WithoutEffect(),
		"TLS is of version 1.2 or 1.3.", "enabledTLSProtocols", "tlsVersions")
	declare(ignored, "`connect.timeout.ms` decides.", "connectTimeout")
	declare(ignored, waits, "socketTimeout", "tcpKeepAlive")
	declare(ignored, retries, "autoReconnect")
	declare(ignored, "Values are read as the server stores them.", "useUnicode", "characterEncoding", "characterSetResults",
		"zeroDateTimeBehavior", "tinyInt1isBit", "useLegacyDatetimeCode", "forceConnectionTimeZoneToSession", "preserveInstants")
	declare(ignored, "It tunes the JDBC driver.", "useCursorFetch", "defaultFetchSize", "useCompression", "useServerPrepStmts",
		"cachePrepStmts", "rewriteBatchedStatements", "useInformationSchema", "nullCatalogMeansCurrent")
	declare(config.Refused(config.TypeString), "Put a `SET` statement in `database.initial.statements`.", "sessionVariables")
	declare(config.Refused(config.TypeString), "Use TLS to protect the password.", "serverRSAPublicKeyFile")
	declare(config.Refused(config.TypeClass), "Rowtide cannot load Java classes.",
		"socketFactory", "authenticationPlugins", "defaultAuthenticationPlugin")
	return properties
}
