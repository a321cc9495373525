package server

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

// defaultDatabase is the database of a URL that names none.
const defaultDatabase = "cdc"

// Schemes lists the schemes that say by themselves that a URL leads to ClickHouse.
var Schemes = []string{"clickhouse", "clickhouses", "http", "https"}

// A protocol is a way to reach a server.
type protocol struct{ http, secure bool }

var (
	schemeProtocols = map[string]protocol{
		"clickhouse": {}, "clickhouses": {secure: true}, "tcp": {},
		"http": {http: true}, "https": {http: true, secure: true},
		"jdbc:clickhouse": {http: true}, "jdbc:clickhouse:http": {http: true}, "jdbc:clickhouse:https": {http: true, secure: true},
		"jdbc:ch": {http: true}, "jdbc:ch:http": {http: true}, "jdbc:ch:https": {http: true, secure: true},
	}
	usualPorts = map[protocol]string{{}: "9000", {secure: true}: "9440", {http: true}: "8123", {http: true, secure: true}: "8443"}
	options    = []string{"compress", "database", "password", "secure", "skip_verify", "ssl", "sslrootcert", "user", "username"}
)

// No error about a URL quotes any of it: a password that was not percent-encoded may have spilled into any part.
var errMalformed = errors.New("the URL is malformed; write clickhouse://user:password@host:9000/database or " +
	"https://user:password@host:8443/database, and percent-encode any of / ? # @ % in the login")

// Login is who to connect as.
type Login struct{ User, Password string }

// An Address says where a database is and how to log in.
type Address struct {
	Database string

	hosts []string
	http  bool
	tls   *tls.Config // Nil without TLS.
	login Login
	// tunnelled says that a loopback address leads to another machine, so that compression pays there too.
	tunnelled bool
}

// Parse reads a URL. What the login gives takes the place of what the URL does.
func Parse(text string, login Login) (*Address, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	scheme = strings.ToLower(scheme)
	way, known := schemeProtocols[scheme]
	if !known {
		return nil, errors.New("the URL must start with clickhouse://, http:// or https://")
	}
	hosts, parsed, valid := config.SplitHosts(rest)
	if !valid {
		return nil, errMalformed
	}
	query, err := url.ParseQuery(strings.ReplaceAll(parsed.RawQuery, "+", "%2B"))
	if err != nil {
		return nil, errMalformed
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(query)), func(name string) bool { return !slices.Contains(options, name) }) {
		return nil, fmt.Errorf("the URL has an unknown option; those that work are %s", strings.Join(options, ", "))
	}
	if !strings.Contains(scheme, "http") {
		way = way.atPort(hosts[0].Port())
	}
	password, _ := parsed.User.Password()
	address := &Address{
		Database: cmp.Or(query.Get("database"), strings.Trim(parsed.Path, "/"), defaultDatabase),
		http:     way.http,
		login: Login{
			User:     cmp.Or(login.User, parsed.User.Username(), query.Get("user"), query.Get("username"), "default"),
			Password: cmp.Or(login.Password, password, query.Get("password")),
		},
	}
	if address.tls, err = security(way.secure, query); err != nil {
		return nil, err
	}
	if address.tunnelled, err = flag(query, "compress", false); err != nil {
		return nil, err
	}
	for _, host := range hosts {
		address.hosts = append(address.hosts, net.JoinHostPort(host.Hostname(), cmp.Or(host.Port(), usualPorts[address.protocol()])))
	}
	return address, nil
}

// atPort follows a usual port, since other clients write clickhouse:// for any protocol. It never gives up TLS.
func (p protocol) atPort(port string) protocol {
	for usual, usualPort := range usualPorts {
		if port == usualPort {
			return protocol{http: usual.http, secure: usual.secure || p.secure}
		}
	}
	return p
}

func security(secure bool, query url.Values) (*tls.Config, error) {
	secure, secureErr := flag(query, "ssl", secure || query.Has("sslrootcert"))
	secure, aliasErr := flag(query, "secure", secure)
	unverified, verifyErr := flag(query, "skip_verify", false)
	if err := cmp.Or(secureErr, aliasErr, verifyErr); err != nil || !secure {
		return nil, err
	}
	settings := &tls.Config{InsecureSkipVerify: unverified} //nolint:gosec // Only where the URL asks for it.
	if !query.Has("sslrootcert") {
		return settings, nil
	}
	authorities, err := config.ReadRegularFile(query.Get("sslrootcert"))
	settings.RootCAs = x509.NewCertPool()
	if err != nil || !settings.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, errors.New("the URL's sslrootcert must name a readable file of certificates, as PEM")
	}
	return settings, nil
}

// flag reads an option that is true when it stands alone.
func flag(query url.Values, name string, otherwise bool) (bool, error) {
	if !query.Has(name) {
		return otherwise, nil
	}
	value, err := strconv.ParseBool(cmp.Or(query.Get(name), "true"))
	if err != nil {
		return false, fmt.Errorf("the URL's %s must be true or false", name)
	}
	return value, nil
}

// String returns the address as a URL without its login.
func (a *Address) String() string {
	return a.protocol().scheme() + "://" + strings.Join(a.hosts, ",") + "/" + url.PathEscape(a.Database)
}

func (a *Address) protocol() protocol { return protocol{http: a.http, secure: a.tls != nil} }

func (p protocol) scheme() string {
	scheme := "clickhouse"
	if p.http {
		scheme = "http"
	}
	if p.secure {
		scheme += "s"
	}
	return scheme
}
