package schema

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

// The oldest server is the first whose Variant, the type of a list that may be NULL, is fit for production.
const (
	oldestMajor = 25
	oldestMinor = 3
)

// privileges are needed on the database. A rename needs DROP TABLE, and a changed view DROP VIEW.
var privileges = []string{"SELECT", "INSERT", "ALTER TABLE", "CREATE TABLE", "CREATE VIEW", "DROP TABLE", "DROP VIEW"}

// CheckServer finds what the server or the user lacks. It needs no Open, and changes nothing.
func (c *Catalog) CheckServer(ctx context.Context) (fault.Problems, error) {
	rows, err := c.Conn.Strings(ctx, "SELECT version(), currentUser()")
	if err != nil {
		return nil, err
	}
	version, user := rows[0][0], rows[0][1]
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < oldestMajor || major == oldestMajor && minor < oldestMinor {
		message := fmt.Sprintf("the server is ClickHouse %s; upgrade it to %d.%d or later", version, oldestMajor, oldestMinor)
		return fault.Problems{{Property: sink.URLProperty, Message: message}}, nil
	}
	problems, err := c.checkGrants(ctx, user)
	if err != nil || c.Cluster == "" {
		return problems, err
	}
	more, err := c.checkCluster(ctx)
	return append(problems, more...), err
}

func (c *Catalog) checkGrants(ctx context.Context, user string) (problems fault.Problems, err error) {
	exists, err := c.databaseExists(ctx)
	if err != nil {
		return nil, err
	}
	database := server.Quote(c.Database) + ".*"
	needed := map[string][]string{database: privileges}
	if !exists {
		needed[database] = with(privileges, "CREATE DATABASE")
	}
	needed[c.Engine("ReplacingMergeTree")] = []string{"TABLE ENGINE"}
	if c.History || slices.ContainsFunc(slices.Collect(maps.Values(c.Settings.tables)), func(o options) bool { return o.appendOnly }) {
		needed[c.Engine("MergeTree")] = []string{"TABLE ENGINE"}
	}
	if c.Cluster != "" {
		needed["*.*"] = []string{"CLUSTER"}
	}
	for _, scope := range slices.Sorted(maps.Keys(needed)) {
		var lacking []string
		for _, privilege := range needed[scope] {
			granted, err := c.hasGrant(ctx, privilege, scope)
			if err != nil {
				return nil, err
			}
			if !granted {
				lacking = append(lacking, privilege)
			}
		}
		if len(lacking) > 0 {
			problems = append(problems, fault.Problem{Property: sink.URLProperty, Message: fmt.Sprintf(
				"user %s lacks privileges; run: GRANT %s ON %s TO %s", user, strings.Join(lacking, ", "), scope, server.Quote(user))})
		}
	}
	return problems, nil
}

func (c *Catalog) hasGrant(ctx context.Context, privilege, scope string) (granted bool, err error) {
	var result proto.ColUInt8
	err = c.Conn.Select(ctx, "CHECK GRANT "+privilege+" ON "+scope, proto.Results{{Name: "result", Data: &result}}, func() error {
		granted = granted || slices.Contains(result, 1)
		return nil
	})
	return granted, err
}

func (c *Catalog) checkCluster(ctx context.Context) (fault.Problems, error) {
	shards, err := c.Conn.Strings(ctx, "SELECT DISTINCT toString(shard_num) FROM system.clusters WHERE cluster = "+server.Literal(c.Cluster))
	if err != nil || len(shards) == 1 {
		return nil, err
	}
	message := fmt.Sprintf("the server knows no cluster %s; set %s to one in system.clusters", c.Cluster, clusterProperty)
	if len(shards) > 1 {
		message = fmt.Sprintf("cluster %s has %d shards, but all rows go to the server that the URL names; "+
			"set %s to a cluster of just that server's replicas", c.Cluster, len(shards), clusterProperty)
	}
	return fault.Problems{{Property: clusterProperty, Message: message}}, nil
}

// Check finds what stands in the way of copying a source's tables, given a Write for each of them. It needs no Open,
// and changes nothing.
func (c *Catalog) Check(ctx context.Context, writes []*row.Write) (problems fault.Problems, err error) {
	if err := c.readAll(ctx); err != nil {
		return nil, err
	}
	sources := map[string]bool{}
	for _, write := range writes {
		copied := *write
		copied.Op = change.Copy
		p, err := c.planner(&copied)
		sources[p.optionName()] = true
		if err == nil {
			err = p.checkNamedColumns()
		}
		if err == nil {
			_, err = p.next(ctx)
		}
		switch {
		case err == nil, errors.Is(err, errSkip):
		case fault.ClassOf(err) == fault.Transient:
			return nil, err
		default:
			problems = append(problems, fault.Problem{Property: sink.URLProperty, Message: err.Error()})
		}
	}
	for _, property := range c.unused(sources) {
		problems = append(problems, fault.Problem{Property: property, Message: property + " names no table that the source captures; " +
			"give the table's name with its schema, as in public.users"})
	}
	return problems, nil
}

// unused returns the properties that concern none of some tables.
func (s *Settings) unused(sources map[string]bool) (properties []string) {
	for name, chosen := range s.tables {
		if !sources[name] {
			properties = append(properties, chosen.properties...)
		}
	}
	for name := range s.types {
		used := false
		for at, letter := range name {
			used = used || letter == '.' && sources[name[:at]]
		}
		if !used {
			properties = append(properties, typeProperty+name)
		}
	}
	slices.Sort(properties)
	return properties
}
