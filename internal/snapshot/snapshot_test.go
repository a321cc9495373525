package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
)

// span is a range of numbered rows. One with negative numbers fails after sending them.
type span struct {
	table       *change.Table
	first, rows int
}

var errBroken = errors.New("broken")

func read(ctx context.Context, part span, out source.Output) error {
	for row := range part.rows {
		batch := change.NewBatch()
		batch.Changes = append(batch.Changes, change.Change{Table: part.table, Marker: change.Copied, Position: int64(part.first + row)})
		if err := out.Send(ctx, batch); err != nil {
			return err
		}
	}
	if part.first < 0 {
		return errBroken
	}
	return nil
}

type collector struct{ rows, checkpoints []string }

func (c *collector) Send(_ context.Context, batch *change.Batch) error {
	for _, row := range batch.Changes {
		c.rows = append(c.rows, fmt.Sprint(row.Position, row.Marker))
	}
	c.checkpoints = append(c.checkpoints, string(batch.Checkpoint))
	return nil
}

func run(ctx context.Context, spans []span, readers int) (collector, error) {
	var out collector
	err := Snapshot[span]{
		Ranges: slices.Values(spans), Readers: slices.Repeat([]Reader[span]{read}, readers),
		During: []byte("during"), After: []byte("after"),
	}.Run(ctx, &out)
	return out, err
}

func TestParallelReadersDeliverWhatOneWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var spans []span
		var markers []change.Marker
		for i, sizes := range rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 2*bufferLength), 1, 3), 0, 4).Draw(t, "tables") {
			table, start := &change.Table{Name: fmt.Sprint(i)}, len(markers)
			for _, rows := range sizes {
				spans = append(spans, span{table, len(markers), rows})
				markers = append(markers, slices.Repeat([]change.Marker{change.Copied}, rows)...)
			}
			if len(markers) > start {
				markers[start], markers[len(markers)-1] = change.FirstInTable, change.LastInTable
			}
		}
		if len(markers) > 0 {
			markers[0], markers[len(markers)-1] = change.First, change.Last
		}
		var want []string
		for row, marker := range markers {
			want = append(want, fmt.Sprint(row, marker))
		}

		got, err := run(t.Context(), spans, rapid.IntRange(1, 4).Draw(t, "readers"))
		if err != nil || !slices.Equal(got.rows, want) {
			t.Fatalf("got %q, %v; want %q", got.rows, err, want)
		}
		if slices.Index(got.checkpoints, "after") != len(got.checkpoints)-1 {
			t.Fatalf("the checkpoints are %q", got.checkpoints)
		}
	})
}

func TestFailedRangeNeverEndsTheSnapshot(t *testing.T) {
	table := &change.Table{}
	got, err := run(t.Context(), []span{{table, 0, 3}, {table, -10, 3}}, 2)
	if !errors.Is(err, errBroken) || slices.Contains(got.checkpoints, "after") {
		t.Fatalf("got %v, with checkpoints %q", err, got.checkpoints)
	}
}
