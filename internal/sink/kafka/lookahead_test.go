package kafka_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/test/servers"
)

func TestTopicsOfSmallTablesArePreparedTogether(t *testing.T) {
	t.Parallel()
	const tables = 5
	fake := fakeCluster(t)
	f := newFixture(t, fake.ListenAddrs()[0])
	f.Planner = func(variant plan.Variant) ([]plan.Shape, error) {
		return []plan.Shape{{Topic: plan.Text(variant.Table.Name), Key: idColumn, Value: bodyColumn}}, nil
	}
	writer := f.open(f.sink(), "")
	requests := map[kmsg.Key]*atomic.Int32{kmsg.CreateTopics: {}, kmsg.DescribeConfigs: {}}
	for key, count := range requests {
		fake.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			count.Add(1)
			return nil, nil, false
		})
	}

	for i := range tables {
		table, batch := *notes, inserts(fmt.Sprint("1=", i))
		table.Name = fmt.Sprint("notes", i)
		batch.Changes[0].Table, batch.Changes[0].Op, batch.Changes[0].Marker = &table, change.Read, change.Copied
		servers.Must(t, writer.Write(t.Context(), batch))
		batch.Recycle()
	}
	servers.Must(t, writer.Commit(t.Context(), change.Checkpoint(`{}`)))

	for i := range tables {
		f.expect(fmt.Sprint("notes", i), fmt.Sprint("1=", i))
	}
	for key, count := range requests {
		if got := count.Load(); got != 1 {
			t.Errorf("the topics took %d %s requests, want one", got, key.Name())
		}
	}
}
