//go:build integration

package sources

import (
	"context"
	"testing"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// A trial is one source with a pipeline to each sink. None has started.
type trial struct {
	*history.Journal
	t      *testing.T
	kind   kind
	source source

	topic           *topic
	sql, clickHouse *mirror
}

// eachSource runs a parallel subtest for each in a sample of some kinds of source.
func eachSource(t *testing.T, kinds []kind, test func(*testing.T, *trial)) {
	t.Helper()
	t.Parallel()
	for _, kind := range servers.Sample(t, 1, kinds...) {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			from := kind.start(t)
			r := &trial{
				Journal: history.NewJournal(from), t: t, kind: kind, source: from,
				topic: newTopic(t, kind, from), sql: newMirror(t, kind, from, targets.Postgres), clickHouse: newMirror(t, kind, from, targets.ClickHouse),
			}
			r.each(func(p pipeline) { p.proxy().Spare(32 << 10) })
			if cluster, ok := from.(clustered); ok {
				r.each(func(p pipeline) { cluster.advertise(t, p.proxy()) })
			}
			test(t, r)
		})
	}
}

// each takes some steps, every one of them on all pipelines before the next.
func (r *trial) each(steps ...func(pipeline)) {
	r.t.Helper()
	for _, step := range steps {
		for _, p := range []pipeline{r.topic, r.sql, r.clickHouse} {
			step(p)
		}
	}
}

func (r *trial) eachMirror(step func(*mirror)) {
	r.t.Helper()
	step(r.sql)
	step(r.clickHouse)
}

// holdAfter, awaitHold, release and sever are steps on a pipeline's proxy.
func holdAfter(bytes int) func(pipeline) { return func(p pipeline) { p.proxy().HoldAfter(bytes) } }
func awaitHold(p pipeline)               { p.await(p.proxy().Holding) }
func release(p pipeline)                 { p.proxy().Release() }
func sever(p pipeline)                   { p.proxy().Sever() }

// begin starts the pipelines on a table of one row, and waits until they stream.
func (r *trial) begin() {
	r.t.Helper()
	first := r.Insert(r.t, 1)[0]
	r.each(pipeline.start, func(p pipeline) { p.awaitRow(first.Key) })
	r.catchUp()
}

// catchUp writes one more row in each partition, and waits until each sink has them.
func (r *trial) catchUp() {
	r.t.Helper()
	partitions, partition := 1, func(int64) int { return 0 }
	if cluster, ok := r.source.(clustered); ok {
		partitions, partition = cluster.partitions(), cluster.partition
	}
	last := map[int]int64{}
	for len(last) < partitions {
		key := r.Insert(r.t, 1)[0].Key
		last[partition(key)] = key
	}
	for _, key := range last {
		r.each(func(p pipeline) { p.awaitRow(key) })
	}
}

// finish lets the pipelines catch up. The topic must then satisfy a judge, and the mirrors equal the source.
func (r *trial) finish(judge judge) {
	r.t.Helper()
	r.catchUp()
	committed, delivered := r.Committed(), r.kind.decode(r.t, r.topic.Records(r.topic.Topic(history.Table)))
	r.t.Logf("%d changes committed, %d records delivered", len(committed), len(delivered))
	servers.Must(r.t, judge(committed, delivered))
	r.wantMirrored(r.read())
}

func (r *trial) read() map[int64]int64 {
	r.t.Helper()
	rows, err := r.source.Read(r.t.Context())
	servers.Must(r.t, err)
	return rows
}

func (r *trial) wantMirrored(rows map[int64]int64) {
	r.t.Helper()
	r.sql.wantRows(rows)
	r.clickHouse.wantRows(rows)
}

// awaitMirrored waits until both mirrors equal the source, which a backfill may bring about later than the stream.
func (r *trial) awaitMirrored() {
	r.t.Helper()
	rows := r.read()
	r.eachMirror(func(m *mirror) { m.await(func(ctx context.Context) error { return m.checkRows(ctx, rows) }) })
}
