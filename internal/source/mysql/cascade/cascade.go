// Package cascade makes up for the rows that InnoDB changes through foreign keys, which never reach the binlog.
//
// For each logged change to a parent it tells a mirror which keys that sets off. Where the sink cannot carry one out
// exactly there is a gap, and the connector refuses to run until the user accepts it by name.
package cascade

import (
	"context"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// Settings says what the sink can do, and what the user can do without.
type Settings struct {
	Sink     change.Cascading
	Accepted pattern.List
}

// Properties declares the property that fills Accepted.
func (s *Settings) Properties() config.Group {
	return config.Group{Title: "Cascading foreign keys", Properties: []config.Property{{
		Name: change.CascadeGapsProperty, Importance: config.Medium, Value: config.Patterns.Into(&s.Accepted),
		Help: "Runs although the rows that these foreign keys delete or change may be missed, as they are by Debezium. " +
			"Matched as `database.table.constraint`, or as `database.table` for all of a table's.",
	}}}
}

// Logged reports whether a server logs the rows that foreign keys change, as MySQL does from 9.6 unless told otherwise.
func Logged(ctx context.Context, conn *myconnect.Conn) (bool, error) {
	if conn.Server.MariaDB || !conn.Server.AtLeast(9, 6, 0) {
		return false, nil
	}
	rows, err := conn.Query(ctx, "SHOW GLOBAL VARIABLES LIKE 'innodb_native_foreign_keys'")
	return len(rows) > 0 && rows[0][1] == "OFF", err
}

// Keys is the foreign keys of a catalog as it stands.
type Keys struct {
	Settings
	Selection *source.Selection
	Catalog   *catalog.Catalog
}

// acting returns those of a table's keys that change its rows. Other engines than InnoDB ignore them.
func acting(table *catalog.Table) []catalog.ForeignKey {
	return slices.DeleteFunc(slices.Clone(table.ForeignKeys), func(key catalog.ForeignKey) bool {
		return !key.Acts() || table.Engine != "" && table.Engine != "innodb"
	})
}

func nameOf(child *catalog.Table, key catalog.ForeignKey) string {
	return child.Name.String() + "." + key.Name
}

func (k Keys) accepts(child *catalog.Table, key catalog.ForeignKey) (bool, error) {
	if accepted, err := k.Accepted.Match(child.Name.String()); accepted || err != nil {
		return accepted, err
	}
	return k.Accepted.Match(nameOf(child, key))
}

// delivers reports whether the sink is sent a table, with some of its columns.
func (k Keys) delivers(table *catalog.Table, columns ...string) (bool, error) {
	allowed, err := k.Selection.Captures(table.Name.Database, table.Name.Table)
	for _, name := range columns {
		index := table.ColumnIndex(name)
		if !allowed || index < 0 {
			return false, err
		}
		allowed, err = k.Selection.Columns.Allows(table.Name.String() + "." + table.Columns[index].Name)
	}
	return allowed, err
}
