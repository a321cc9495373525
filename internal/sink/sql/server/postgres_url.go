package server

import (
	"cmp"
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pgconnect"
)

type postgresAddress struct{ config *pgconn.Config }

// parsePostgres hands the URL's parameters to the source's connection properties, which have the same names after
// their prefix.
func parsePostgres(parts location) (Address, []string, error) {
	const prefix = "database."
	values := config.Values{
		prefix + "ApplicationName": parts.take("ApplicationName", "application_name"),
		prefix + "connectTimeout":  parts.take("connectTimeout", "connect_timeout"),
		prefix + "channelBinding":  parts.take("channelBinding", "channel_binding"),
		prefix + "currentSchema":   parts.take("currentSchema", "search_path"),
		prefix + "hostname":        parts.hosts,
		prefix + "dbname":          cmp.Or(parts.database, parts.User),
		prefix + "user":            parts.User,
	}
	var parsed *pgx.ConnConfig
	declared := pgconnect.Properties(&parsed)
	for _, definition := range declared.Definitions() {
		if _, set := values[definition.Name]; !set {
			values[definition.Name] = parts.take(strings.TrimPrefix(definition.Name, prefix))
		}
	}
	for name, value := range values {
		if value == "" {
			delete(values, name)
		}
	}
	report := declared.Apply(values, config.Providers{})
	for _, found := range report.Problems {
		if found.Property == prefix+"hostname" {
			return nil, nil, errSyntax // What stands where the host should may be a password.
		}
	}
	if err := report.Problems.Err(); err != nil {
		return nil, nil, errors.New("in the URL: " + strings.ReplaceAll(err.Error(), prefix, ""))
	}
	parsed.Password = parts.Password
	return postgresAddress{&parsed.Config}, append(report.Warnings, parts.leftOver()...), nil
}

func (a postgresAddress) String() string {
	return "postgres://" + net.JoinHostPort(a.config.Host, strconv.Itoa(int(a.config.Port))) + "/" + a.config.Database
}
