package postgres

import (
	"context"
	"sync/atomic"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
)

// copyProgress follows a running copy.
type copyProgress struct {
	table            atomic.Pointer[change.Table]
	rows, rangesRead atomic.Int64
	ranges           int64
	// expectedRows is the planner's estimate, if the tables cannot be cut into ranges.
	expectedRows int64
}

func newCopyProgress(tables []*tableCopy) *copyProgress {
	progress := &copyProgress{}
	for _, table := range tables {
		progress.ranges += int64(table.ranges)
		progress.expectedRows += table.expectedRows
	}
	return progress
}

// Progress says how far the running snapshot has got. It is safe for concurrent use.
func (s *Source) Progress() source.Progress {
	running := s.copying.Load()
	if running == nil || running.table.Load() == nil {
		return source.Progress{}
	}
	rows := running.rows.Load()
	fraction := float64(running.rangesRead.Load()) / float64(running.ranges)
	if running.expectedRows > 0 {
		fraction = min(float64(rows)/float64(running.expectedRows), 1)
	}
	return source.Progress{Table: running.table.Load().String(), Rows: rows, Fraction: fraction}
}

// counted is an output that counts the changes that pass through it.
type counted struct {
	source.Output
	changes *atomic.Int64
}

func (c counted) Send(ctx context.Context, batch *change.Batch) error {
	c.changes.Add(int64(len(batch.Changes)))
	return c.Output.Send(ctx, batch)
}
