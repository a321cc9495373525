package sql

import (
	"strings"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// truncate only notes the table, because those that foreign keys join are truncated one after the other and have
// to be emptied together.
func (w *writer) truncate(write *row.Write) error {
	if len(w.loads) > 0 {
		if err := w.settle(); err != nil {
			return err
		}
	}
	target, err := w.prepare(write)
	if err != nil || target.Missing {
		return err
	}
	if err := unshared(target, write); err != nil {
		return err
	}
	w.touch()
	w.truncated = append(w.truncated, target)
	return nil
}

func unshared(target *schema.Target, write *row.Write) error {
	if len(target.SharedWith) == 0 {
		return nil
	}
	return fault.Operator.Errorf("table %s cannot be emptied for %s, because it also holds the rows of %s; "+
		"delete that source's rows yourself and set truncate.enabled=false, or give each source a table of its own",
		target.Name, write.Source, strings.Join(target.SharedWith, ", "))
}

func (w *writer) finishTruncates() error {
	targets := w.truncated
	w.truncated = nil
	if err := w.drain(); err != nil {
		return err
	}
	var deletes []string
	for _, target := range targets {
		// To a reader with an older snapshot, TRUNCATE shows an empty table beside others that are as they were.
		if w.conn.Dialect() != schema.PostgreSQL || w.settings.Direct || len(target.References)+len(target.ReferencedBy) > 0 {
			deletes = append(deletes, "DELETE FROM "+target.Name)
		} else if err := w.conn.Exec(w.ctx, "TRUNCATE "+target.Name); err != nil {
			return concerning("truncate", targets, err)
		}
	}
	return concerning("truncate", targets, w.together(targets, deletes, nil))
}
