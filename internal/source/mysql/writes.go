package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// refuseWrite deals with a statement that changed rows without logging them. With no targets, it may have changed any.
func (d *decoder) refuseWrite(ctx context.Context, text string, targets []catalog.Name) error {
	cause, names := "a change to it was logged as a statement, not as rows", d.withDescendants(targets)
	detour, err := d.findDetour(ctx, text, targets)
	if err != nil {
		return err
	}
	if detour != "" {
		cause = "a change that was logged as a statement, not as rows, may have reached it through " + detour
	}
	if detour != "" || len(names) == 0 {
		names = d.tables.names()
	}
	for _, name := range names {
		captured, err := d.captures(name)
		if captured && d.tables.standings[name].Need != awaitsCopy {
			err = d.unreadable(name, cause+"; set binlog_format = ROW, in every session")
		}
		if err != nil {
			return err
		}
		if !captured && d.settings.Tracks(name.Database) && !d.sawStatements {
			d.sawStatements = true
			d.NoteEvent("a change to table " + name.String() + " was logged as a statement, and without the TRIGGER privilege it cannot " +
				"be seen whether that wrote to captured tables; set binlog_format = ROW, in every session")
		}
	}
	return nil
}

// findDetour names a view, trigger or function by which a statement may write to tables that it does not name, or returns "".
func (s *session) findDetour(ctx context.Context, text string, targets []catalog.Name) (string, error) {
	if len(targets) == 0 {
		return "", nil
	}
	for _, name := range targets {
		found, err := s.conn.Query(ctx, fmt.Sprintf(`
			SELECT 'view' FROM information_schema.tables WHERE table_schema = %s AND table_name = %s AND table_type = 'VIEW'
			UNION SELECT 'a trigger on' FROM information_schema.triggers WHERE event_object_schema = %[1]s AND event_object_table = %[2]s`,
			myconnect.Literal(name.Database), myconnect.Literal(name.Table)))
		if err != nil {
			return "", err
		}
		if len(found) > 0 {
			return found[0][0] + " " + name.String(), nil
		}
	}
	functions, err := s.conn.Query(ctx,
		"SELECT routine_name FROM information_schema.routines WHERE routine_type = 'FUNCTION' AND routine_schema <> 'sys'")
	if called := slices.IndexFunc(functions, func(row []string) bool { return calls(text, row[0]) }); called >= 0 {
		return "function " + functions[called][0], nil
	}
	return "", err
}

// calls errs towards yes, since it looks in strings and comments too.
func calls(statement, function string) bool {
	found, err := regexp.MatchString(`(?i)\W`+regexp.QuoteMeta(function)+"[`\"]?\\s*\\(", statement)
	return found || err != nil
}
