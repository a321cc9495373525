package pgconnect

import (
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/config"
)

// Properties declares the properties that make a connection's settings.
func Properties(connection **pgx.ConnConfig) config.Declarations {
	s := &settings{}
	group := config.Group{Title: "Connection", Properties: s.loginProperties()}
	for _, option := range slices.Concat(s.security.options(), s.iamOptions(), s.driverOptions()) {
		// Debezium hands the driver whatever has either prefix.
		option.Name, option.OldNames = "database."+option.Name, []string{"driver." + option.Name}
		group.Properties = append(group.Properties, option)
	}
	group.Finish = func(report *config.Report) { *connection = s.build(report) }
	return config.Declarations{group}
}

func (s *settings) loginProperties() []config.Property {
	servers := config.NewParser(config.TypeString, "a host's name or address, or several with commas between", parseServers)
	return []config.Property{{
		Name: "database.hostname", Prompt: "Host", Required: true, Value: servers.Into(&s.servers),
		Help: "The PostgreSQL server. Several are tried in order, and each may have a port of its own.",
	}, {
		Name: "database.port", Prompt: "Port", Default: "5432", Importance: config.High,
		Value: config.Between[uint16](1, 65535).Into(&s.port),
		Help:  "The server's port.",
	}, {
		Name: "database.user", Prompt: "User", Required: true, Value: config.Text.Into(&s.user),
		Help: "A role that may replicate, and read the captured tables.",
	}, {
		Name: "database.password", Prompt: "Password", Value: config.Password.OrEmpty().Into(&s.password), Importance: config.High,
		Help: "The role's password.",
	}, {
		Name: "database.dbname", Prompt: "Database", Required: true, Value: config.Text.Into(&s.database),
		Help: "The database to capture.",
	}}
}

var hostName = regexp.MustCompile(`^[\pL\pN_.-]+$`)

func parseServers(text string) ([]server, error) {
	var servers []server
	for _, entry := range config.Split(text, ",") {
		next := server{host: strings.Trim(entry, "[]")}
		if host, port, err := net.SplitHostPort(entry); err == nil {
			number, err := strconv.ParseUint(port, 10, 16)
			if err != nil {
				return nil, config.ErrInvalid
			}
			next = server{host, uint16(number)}
		}
		if _, err := netip.ParseAddr(next.host); err != nil && !hostName.MatchString(next.host) {
			return nil, config.ErrInvalid
		}
		servers = append(servers, next)
	}
	if len(servers) == 0 {
		return nil, config.ErrInvalid
	}
	return servers, nil
}

// driverOptions are named as the JDBC driver names them.
func (s *settings) driverOptions() []config.Property {
	const (
		java   = "Rowtide cannot load Java classes."
		tuning = "It tunes the JDBC driver."
		waits  = "A dead server is noticed through keepalives, and a slow one is waited for."
	)
	targets := config.Named(
		config.As[pgconn.ValidateConnectFunc]("any", nil),
		config.As[pgconn.ValidateConnectFunc]("primary", pgconn.ValidateConnectTargetSessionAttrsPrimary),
		config.As[pgconn.ValidateConnectFunc]("secondary", pgconn.ValidateConnectTargetSessionAttrsStandby),
		config.As[pgconn.ValidateConnectFunc]("preferSecondary", pgconn.ValidateConnectTargetSessionAttrsPreferStandby),
	).Also("primary", "master").Also("secondary", "slave")
	options := []config.Property{{
		Name: "tcpKeepAlive", Default: "true", Value: config.Bool.Into(&s.keepAlive),
		Help: "Probes an idle connection, to notice a server that has vanished.",
	}, {
		Name: "connectTimeout", Default: "10",
		Value: config.AtLeast(0).Then(func(seconds int) { s.connectTimeout = time.Duration(seconds) * time.Second }),
		Help:  "The seconds that connecting and logging in may take, or 0 for no limit.",
	}, {
		Name:  "targetServerType",
		Value: targets.Then(func(target pgconn.ValidateConnectFunc) { s.target, s.targeted = target, true }),
		Help:  "Which kind of server to use. If it is not set, that is the primary of several.",
	}, {
		Name: "channelBinding", Default: "prefer", Value: config.OneOf("disable", "prefer", "require").Into(&s.channelBinding),
		Help: "Whether a SCRAM login is tied to the TLS session.",
	}, {
		Name: "ApplicationName", Default: "rowtide", Value: config.Under(&s.parameters, "application_name"),
		Help: "The name that `pg_stat_activity` shows.",
	}, {
		Name: "currentSchema", Value: config.Under(&s.parameters, "search_path"),
		Help: "The search path for statements of your own.",
	}, {
		Name: "options", Value: config.Under(&s.parameters, "options"),
		Help: "Session settings, as in `-c role=replicator`.",
	},
		config.NoEffect("gssEncMode", config.OneOf("disable", "allow", "prefer").Refusing("Kerberos is not supported", "require"),
			"Connections are encrypted with TLS alone."),
		config.NoEffect("query.timeout.ms", config.Long, waits),
		config.NoEffect("socketTimeout", config.Long, waits),
		config.NoEffect("loginTimeout", config.Text, "`database.connectTimeout` covers the login."),
	}
	for _, name := range []string{
		"authenticationPluginClassName", "socketFactory", "sslhostnameverifier", "sslpasswordcallback",
	} {
		options = append(options, config.Property{Name: name, Value: config.Refused(config.TypeClass), Help: java})
	}
	for _, name := range []string{
		"assumeMinServerVersion", "defaultRowFetchSize", "preferQueryMode", "prepareThreshold", "stringtype",
	} {
		options = append(options, config.NoEffect(name, config.Text, tuning))
	}
	return options
}
