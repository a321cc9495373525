package meter_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source"
)

const batchLength = 1000

// committer is an output that commits each batch at once.
type committer struct{ sink.Writer }

func (c committer) Send(ctx context.Context, batch *change.Batch) error {
	if err := c.Write(ctx, batch); err != nil {
		return err
	}
	return c.Commit(ctx, nil)
}

// withDelivery gives a function that takes a batch through all the metering and nothing else. Each change is of another table
// than the last, unless there is only one.
func withDelivery(t testing.TB, tableCount int, use func(deliver func())) {
	tables, batch := make([]change.Table, tableCount), &change.Batch{}
	for i := range batchLength {
		tables[i%tableCount].Name = fmt.Sprint("t", i%tableCount)
		batch.Changes = append(batch.Changes, made(change.Update, &tables[i%tableCount], 0))
	}
	gauge := meter.New()
	both := &ends{steps: make(chan func(context.Context, source.Output) error, 1), onOpen: succeed, onCommit: succeed}
	both.steps <- func(ctx context.Context, out source.Output) error {
		use(func() { _ = out.Send(ctx, batch) })
		return ctx.Err()
	}
	close(both.steps)
	writer, _, _ := gauge.Open(t.Context(), both)
	if err := gauge.Read(t.Context(), both, nil, committer{writer}); err != nil || gauge.Reading(meter.Detail{}).Events == 0 {
		t.Fatalf("nothing was counted: %v", err)
	}
}

func TestMeteringDoesNotAllocate(t *testing.T) {
	withDelivery(t, 50, func(deliver func()) {
		if allocations := testing.AllocsPerRun(20, deliver); allocations > 0 {
			t.Errorf("a batch takes %v allocations", allocations)
		}
	})
}

func BenchmarkChange(b *testing.B) {
	for _, tableCount := range []int{1, 4, 500} {
		b.Run(fmt.Sprint("tables=", tableCount), func(b *testing.B) {
			b.ReportAllocs()
			withDelivery(b, tableCount, func(deliver func()) {
				for b.Loop() {
					deliver()
				}
			})
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batchLength), "ns/change")
		})
	}
}
