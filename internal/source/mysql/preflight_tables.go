package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source/mysql/cascade"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// reviewTables finds what would be missing from a snapshot. The log holds the changes of every table, whatever the grants,
// so one that the login cannot see would have changes but no rows and no structure.
func (r *review) reviewTables(ctx context.Context, privileges privileges) error {
	selection := &r.settings.Selection
	listsTables := !selection.Tables.Include.Empty()
	switch {
	case selection.Only != "" && !r.survey.hasDatabase(selection.Only):
		r.block(DatabaseProperty, "there is no database %s that %s can see and Rowtide captures; if it exists, run: GRANT SELECT ON %s.* TO %[2]s;",
			selection.Only, r.account, myconnect.Quote(selection.Only))
		return nil
	case !privileges.include("SELECT", "SHOW DATABASES") && selection.Only == "" && selection.Schemas.Include.Empty() && !listsTables:
		r.block("database.user", "every database is captured, and %s may not see them all; set database.include.list, or run: "+
			"GRANT SELECT ON *.* TO %[1]s;", r.account)
	}

	var hidden []string
	for _, database := range r.survey.databases {
		// The server admits that a table is missing only to one who could have read it.
		if err := touch(ctx, r.conn, catalog.Name{Database: database.name, Table: "_rowtide absent"}); isDenied(err) {
			hidden = append(hidden, database.name)
		} else if err != nil && myconnect.Code(err) != codeNoSuchTable {
			return err
		}
	}
	if err := r.reviewHidden(ctx, hidden, listsTables); err != nil {
		return err
	}
	captured := r.survey.captured()
	if len(captured) == 0 {
		r.warn("no table that %s can see matches the include and exclude lists yet; they name tables as database.table", r.account)
	}
	return r.reviewEngines(captured)
}

// reviewHidden looks at the databases in which the login may read only some tables.
func (r *review) reviewHidden(ctx context.Context, databases []string, listsTables bool) error {
	const grant = "GRANT SELECT ON %s.* TO %s;"
	if !listsTables {
		for _, database := range databases {
			r.block("database.user", "every table of database %s is captured, and %s may not read them all; set table.include.list, "+
				"or run: "+grant, database, r.account, myconnect.Quote(database), r.account)
		}
		return nil
	}
	names := r.settings.Selection.Tables.Include.Literals()
	for _, table := range r.survey.captured() {
		if slices.Contains(databases, table.name.Database) {
			names = append(names, table.name.String())
		}
	}
	slices.Sort(names)
	for _, listed := range slices.Compact(names) {
		database, table, _ := strings.Cut(listed, ".")
		name := catalog.Name{Database: database, Table: table}
		if captured, err := r.captures(name); err != nil {
			return err
		} else if !captured || table == "" {
			continue
		}
		// Unlike a SELECT, this is refused to one who may read only some columns.
		err := r.conn.Exec(ctx, "SHOW CREATE TABLE "+name.Quoted())
		if err == nil {
			err = touch(ctx, r.conn, name)
		}
		if isDenied(err) {
			r.blockUnreadable(name)
		} else if err != nil && myconnect.Code(err) == 0 {
			return err
		}
	}
	return nil
}

func (r *review) blockUnreadable(name catalog.Name) {
	r.block("database.user", "%s may not read table %s; run: GRANT SELECT ON %s TO %[1]s;", r.account, name, name.Quoted())
}

func (r *review) reviewEngines(captured []surveyedTable) error {
	var copied []surveyedTable
	for _, table := range captured {
		if wanted, err := r.copies(table.name); err != nil {
			return err
		} else if wanted {
			copied = append(copied, table)
		}
	}
	r.problems = append(r.problems, r.settings.checkEngines(copied)...)
	return nil
}

// reviewCascades finds the foreign keys whose actions would change captured rows unseen.
func (r *review) reviewCascades(ctx context.Context) error {
	if r.settings.Snapshot.Mode == snapshot.InitialOnly {
		return nil
	}
	if logged, err := cascade.Logged(ctx, r.conn); logged || err != nil {
		return err
	}
	today, err := r.readCatalog(ctx)
	if err != nil {
		return err
	}
	gaps, err := cascade.Keys{Settings: r.settings.Cascades, Selection: &r.settings.Selection, Catalog: today}.Gaps()
	r.problems = append(r.problems, gaps...)
	return err
}

// touch opens a table and reads nothing. In a transaction, that keeps DDL off the table until the end.
func touch(ctx context.Context, conn *myconnect.Conn, name catalog.Name) error {
	return conn.Exec(ctx, "SELECT 1 FROM "+name.Quoted()+" LIMIT 0")
}

// The server's numbers for errors.
const (
	codeLoginRefused   = 1045
	codeNoSuchDatabase = 1049
	codeNoSuchTable    = 1146
	codeLockTimeout    = 1205
)

// isDenied reports whether the server refused a statement for want of a privilege.
func isDenied(err error) bool {
	const onDatabase, onTable, onColumn, specific = 1044, 1142, 1143, 1227
	return slices.Contains([]uint16{onDatabase, onTable, onColumn, specific}, myconnect.Code(err))
}

// privileges are those that the session holds on the whole server, whether directly or through its roles.
type privileges []string

var globalGrant = regexp.MustCompile(`^GRANT ([A-Z_, ]+) ON \*\.\* TO `)

func globalPrivileges(ctx context.Context, conn *myconnect.Conn) (privileges, error) {
	rows, err := conn.Query(ctx, "SHOW GRANTS")
	var held privileges
	for _, row := range rows {
		if match := globalGrant.FindStringSubmatch(row[0]); match != nil {
			held = append(held, config.Split(match[1], ",")...)
		}
	}
	return held, err
}

// include reports whether any of some privileges is held.
func (p privileges) include(names ...string) bool {
	return slices.ContainsFunc(p, func(held string) bool { return held == "ALL PRIVILEGES" || slices.Contains(names, held) })
}

// currentAccount spells the account that the login was matched to, for a GRANT.
func currentAccount(ctx context.Context, conn *myconnect.Conn) (string, error) {
	rows, err := conn.Query(ctx, "SELECT CURRENT_USER()")
	if err != nil {
		return "", err
	}
	account := rows[0][0]
	at := max(strings.LastIndex(account, "@"), 0)
	return myconnect.Literal(account[:at]) + "@" + myconnect.Literal(strings.TrimPrefix(account[at:], "@")), nil
}
