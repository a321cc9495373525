package connector

import (
	"context"
	"errors"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// Sample is a table's first rows, as a snapshot would find them.
type Sample struct {
	Table   *change.Table
	Batches []*change.Batch
}

// Sample reads some rows of the captured table that passes a test. There is no Table if none does.
func (c *Connector) Sample(ctx context.Context, wanted func(*change.Table) bool, rows int) (Sample, fault.Problems) {
	taken := &sampler{room: rows}
	report := c.lookAt(ctx, c.source.place(), func(ctx context.Context, task *Task) (fault.Problems, error) {
		scan, err := task.feed.database.OpenScan(ctx)
		if err != nil {
			return nil, err
		}
		defer scan.Close()
		extents, err := scan.Tables(ctx)
		index := slices.IndexFunc(extents, func(extent source.Extent) bool { return wanted(extent.Table) })
		if err != nil || index < 0 {
			return nil, err
		}
		taken.Table = extents[index].Table
		if err = taken.read(ctx, scan); fault.ClassOf(err) == fault.BadRecord {
			return fault.Problems{{Message: err.Error()}}, nil
		}
		return nil, err
	})
	return taken.Sample, report.Problems
}

// sampler is a source.Output. It breaks off the reading once it has enough, since a table with no key is one piece.
type sampler struct {
	Sample
	room int
}

var errEnough = errors.New("the sample is complete")

func (s *sampler) read(ctx context.Context, scan source.Scan) error {
	for piece := (source.Piece{Table: s.Table.String(), Rows: s.room}); ; {
		reach, err := scan.Read(ctx, piece, s)
		if s.room == 0 {
			return nil
		}
		if err != nil || reach.Last {
			return err
		}
		piece.From = reach.Next
	}
}

func (s *sampler) Send(_ context.Context, batch *change.Batch) error {
	batch.Changes = batch.Changes[:min(len(batch.Changes), s.room)]
	for i := range batch.Changes {
		batch.Changes[i].Marker = change.Copied
	}
	s.Batches = append(s.Batches, batch)
	if s.room -= len(batch.Changes); s.room == 0 {
		return errEnough
	}
	return nil
}
