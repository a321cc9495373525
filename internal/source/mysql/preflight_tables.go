package mysql

import (
	"context"
	"slices"
	"strings"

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
