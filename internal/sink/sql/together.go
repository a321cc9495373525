package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// deferSQLiteKeys lasts until the transaction ends.
const deferSQLiteKeys = "PRAGMA defer_foreign_keys = ON"

// together runs deletes and then inserts on some tables, without the foreign keys among them minding the order.
func (w *writer) together(targets []*schema.Target, deletes, inserts []string) error {
	const keysOff, keysOn = "SET foreign_key_checks = 0", "SET foreign_key_checks = 1"
	statements := slices.Concat(deletes, inserts)
	switch dialect := w.conn.Dialect(); {
	case len(statements) == 0:
	case dialect == schema.PostgreSQL:
		statements = []string{asOneStatement(statements)}
	case dialect == schema.SQLite:
		statements = slices.Insert(statements, 0, deferSQLiteKeys)
	case referencedFromOutside(targets):
		// MySQL cannot put a check off, only skip it, and that must not orphan the rows of other tables.
		statements = slices.Concat(deletes, []string{keysOff}, inserts, []string{keysOn})
	default:
		statements = slices.Concat([]string{keysOff}, statements, []string{keysOn})
	}
	for _, statement := range statements {
		if err := w.conn.Exec(w.ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// asOneStatement has PostgreSQL run statements in order, and check foreign keys only after the last.
func asOneStatement(statements []string) string {
	parts, counts := make([]string, len(statements)), make([]string, len(statements))
	for i, statement := range statements {
		parts[i] = fmt.Sprintf("_rowtide_%d AS (%s RETURNING 1)", i, statement)
		counts[i] = fmt.Sprintf("SELECT count(*) FROM _rowtide_%d", i)
	}
	return "WITH " + strings.Join(parts, ", ") + " SELECT ARRAY[(" + strings.Join(counts, "), (") + ")]"
}

func referencedFromOutside(targets []*schema.Target) bool {
	names := namesOf(targets)
	for _, target := range targets {
		if slices.ContainsFunc(target.ReferencedBy, func(name string) bool { return !slices.Contains(names, name) }) {
			return true
		}
	}
	return false
}

func namesOf(targets []*schema.Target) []string {
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	return names
}

// concerning says what was being done to which tables. Nil stays nil.
func concerning(work string, targets []*schema.Target, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %.300s: %w", work, strings.Join(namesOf(targets), ", "), err)
}
