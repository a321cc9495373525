package mysql

import (
	"context"
	"fmt"
	"iter"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// tableRange is one query, or the reason why there is none.
type tableRange struct {
	*selection
	from string
	// held is set if the query has run already.
	held *heldRows
	// reaches is how far the copy has got at the end of the range.
	reaches milestone
	err     error
}

// run sends the rows of some of the wanted tables, or of a whole snapshot. The work comes with its checkpoints.
func (c *copier) run(ctx context.Context, work snapshot.Snapshot[tableRange], relations []*relation, whole bool) (err error) {
	if whole {
		if work.Preface, err = c.define(ctx, work.During); err != nil {
			return err
		}
		if err := source.Delay(ctx, c.settings.Snapshot.Delay); err != nil {
			return err
		}
	}
	tables := make(map[catalog.Name]*tableCopy, len(c.tables))
	for _, table := range c.tables {
		tables[table.name] = table
	}
	var rows int64
	for _, relation := range relations {
		rows += tables[relation.structure.Name].rows
	}
	count := c.Start(int64(len(relations)), rows)
	defer c.Stop()

	work.Ranges = c.ranges(ctx, relations, tables)
	for _, conn := range c.readers {
		work.Readers = append(work.Readers, func(ctx context.Context, part tableRange, out source.Output) error {
			if part.err != nil {
				return part.err
			}
			return count.Range(part.table, out, func(out source.Output) error { return c.read(ctx, conn, part, out) })
		})
	}
	c.log.Info("snapshot started", "tables", len(relations), "readers", len(c.readers), "position", c.cut)
	if err := work.Run(ctx, c.out); err != nil {
		return err
	}
	c.log.Info("snapshot read")
	return nil
}

// logged returns how many bytes the server has logged since the cut.
func (c *copier) logged(ctx context.Context) (int64, error) {
	files, err := binlog.Files(ctx, c.conn)
	bytes := -int64(c.cut.Offset)
	for _, end := range files {
		if end.Compare(c.cut) >= 0 {
			bytes += int64(end.Offset)
		}
	}
	return bytes, err
}

func (c *copier) stamp() stamp { return stamp{change.Copied, c.time, c.cut} }

// define sends the structure to the schema change topic, but returns the last batch.
func (c *copier) define(ctx context.Context, during change.Checkpoint) (*change.Batch, error) {
	if c.settings.Replica || !c.settings.History.Enabled {
		return nil, nil
	}
	server, err := c.planner.Query(ctx, "SELECT @@GLOBAL.character_set_server, @@GLOBAL.collation_server")
	if err != nil {
		return nil, err
	}
	defaults := catalog.Text{Charset: server[0][0], Collation: server[0][1]}
	definitions, err := c.settings.History.Snapshot(&c.settings.Selection, c.catalog, defaults, c.statements)
	for err == nil && len(definitions) > 0 {
		batch := change.NewBatch()
		for next := c.stamp().template(change.Define, batch); len(definitions) > 0 && !batch.Full(); definitions = definitions[1:] {
			next.After = definitions[0].AppendTo(batch)
			batch.Changes = append(batch.Changes, next)
		}
		if len(definitions) == 0 {
			return batch, nil
		}
		batch.Checkpoint, batch.Unfinished = during, true
		err = c.out.Send(ctx, batch)
	}
	return nil, err
}

// ranges finds each range only as the readers come to need it.
func (c *copier) ranges(ctx context.Context, relations []*relation, tables map[catalog.Name]*tableCopy) iter.Seq[tableRange] {
	return func(yield func(tableRange) bool) {
		more := true
		for i := 0; i < len(relations) && more; i++ {
			name := relations[i].structure.Name
			err := c.divide(ctx, relations[i], tables[name], func(part tableRange) bool {
				more = yield(part)
				return more
			})
			if err != nil {
				yield(tableRange{err: fmt.Errorf("copying table %s: %w", name, err)})
				return
			}
		}
	}
}

func (c *copier) divide(ctx context.Context, relation *relation, table *tableCopy, yield func(tableRange) bool) error {
	selected, err := c.selectFrom(ctx, c.planner, relation)
	if err != nil {
		return err
	}
	whole := tableRange{selection: selected, from: selected.from, reaches: milestone{Table: table.name}}
	perRange := rowsPerRange(&table.surveyedTable, len(selected.columns))
	if table.atCut {
		whole.held = &table.held
	} else if table.rows > perRange && table.hasReadViews() && c.queryOf(table.name) == "" {
		shown := c.catalog.Table(table.name)
		pages, err := newPager(ctx, c.planner, shown, shown.Key())
		if err != nil {
			return err
		}
		if pages.indexed {
			return pages.split(ctx, table.rows, perRange, func(lower, upper bound) bool {
				part := whole
				part.from, part.reaches.Place = pages.between(lower, upper, "TRUE"), pages.place(upper)
				return yield(part)
			})
		}
	}
	yield(whole)
	return nil
}

func (c *copier) read(ctx context.Context, conn *myconnect.Conn, part tableRange, out source.Output) (err error) {
	rows := &rowSender{selection: part.selection, stamp: c.stamp(), send: func(batch *change.Batch) error { return out.Send(ctx, batch) }}
	if part.held != nil {
		err = part.held.replay(rows.describe, rows.add)
	} else {
		err = conn.Select(ctx, part.query(part.from), rows.describe, rows.add)
	}
	if err == nil {
		err = c.checkLock(ctx)
	}
	if err != nil {
		return err
	}
	return rows.flush()
}
