package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

// committer checks each point at which a sink may commit: its checkpoint counts the rows up to there.
type committer struct {
	rows, accounted int
	err             error
}

func (c *committer) Send(_ context.Context, batch *change.Batch) error {
	c.rows += len(batch.Changes)
	c.accounted, _ = strconv.Atoi(string(batch.Checkpoint))
	if c.accounted > c.rows || !batch.Unfinished && c.accounted != c.rows {
		c.err = fmt.Errorf("checkpoint %d follows %d rows", c.accounted, c.rows)
	}
	if batch.Ahead != (!batch.Joined && c.accounted != c.rows) {
		c.err = fmt.Errorf("a batch says ahead=%v with checkpoint %d after %d rows", batch.Ahead, c.accounted, c.rows)
	}
	if batch.Ahead {
		c.err = cmp.Or(c.err, errRepeatable)
	}
	return nil
}

var errRepeatable = errors.New("rows may be committed ahead of their checkpoint")

func resumable(sizes ...int) Snapshot[span] {
	var spans []span
	table, total := &change.Table{}, 0
	for _, rows := range sizes {
		spans, total = append(spans, span{table, total, rows}), total+rows
	}
	return Snapshot[span]{
		Ranges: slices.Values(spans), Readers: []Reader[span]{read, read}, During: []byte("0"), After: []byte(strconv.Itoa(total)),
		Reached: func(part span) change.Checkpoint { return []byte(strconv.Itoa(part.first + part.rows)) },
	}
}

func TestRowsCommitWithTheirCheckpointUnlessTheRangeIsHuge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(0, mostJoined+2), 1, 5).Draw(t, "sizes")
		var want error
		if slices.Max(sizes) > mostJoined {
			want = errRepeatable
		}
		var out committer
		if err := resumable(sizes...).Run(t.Context(), &out); err != nil || !errors.Is(out.err, want) {
			t.Fatalf("got %v and %v, want %v", err, out.err, want)
		}
	})
}

func TestEmptyTablesAtTheStartSendNoBatchOfTheirOwn(t *testing.T) {
	var out collector
	if err := resumable(0, 0, 1, 1).Run(t.Context(), &out); err != nil || !slices.Equal(out.checkpoints, []string{"1", "2"}) {
		t.Fatalf("got %v, with checkpoints %q", err, out.checkpoints)
	}
}

func TestSpentBudgetStopsAtTheLastCheckpointReached(t *testing.T) {
	work, settings := resumable(3, 0, 4), Settings{MostLog: 10}
	work.Budget = settings.NewBudget(func(context.Context) (int64, error) { return 11, nil })
	var out committer
	if err := work.Run(t.Context(), &out); !errors.Is(err, ErrBudgetSpent) || out != (committer{rows: 3, accounted: 3}) {
		t.Fatalf("got %v, after %+v", err, out)
	}
}
