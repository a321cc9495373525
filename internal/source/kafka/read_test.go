package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/test/servers"
)

func TestShapesMirrorTheRecords(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	cases := []struct {
		value, shown string
		op           change.Op
	}{
		{value: `{"before":null,"after":{"id":1,"body":"a"},"op":"r"}`, op: change.Read},
		{value: `{"before":{"id":1,"body":"a"},"after":{"id":1,"body":null},"op":"u"}`, op: change.Update},
		{value: `{"before":{"id":1,"body":null},"after":null,"op":"d"}`, op: change.Delete},
		{value: `{"id":1,"op":"d","before":"a flattened row"}`, op: change.Create},
		{value: `{"op":"t","source":{"table":"notes"}}`, op: change.Truncate},
		{value: `{"schema":null,"payload":null}`, shown: "none", op: change.Delete},
		{shown: "none", op: change.Delete},
	}
	for _, each := range cases {
		record := &kgo.Record{Topic: f.topic, Key: []byte(`{"id":1}`), Headers: []kgo.RecordHeader{
			{Key: "__debezium.oldkey", Value: []byte(`{"id":7}`)}, {Key: "looks", Value: []byte(`{"id":7}`)}, {Key: "null"},
		}}
		if each.value != "" {
			record.Value = []byte(each.value)
		}
		f.produce(record)
	}
	out, _, err := f.drain(nil)
	servers.Must(t, err)
	for i, want := range cases {
		if want.shown == "" {
			want.shown = want.value
		}
		got := out.events[i]
		hasKey := got.key == `{"id":1}`
		if got.value != want.shown || hasKey == (want.op == change.Truncate) || got.shape.Variant.Op != want.op || got.record.Offset != int64(i) {
			t.Errorf("%s became %+v", want.value, got)
		}
		expectEqual(t, got.headers, `__debezium.oldkey={"id":7}`, `looks="{\"id\":7}"`, "null=none")
	}
	read := out.events[0].shape.Value
	before, _ := read.Field("before")
	after, _ := read.Field("after")
	op, _ := read.Field("op")
	if _, known := after.Expr.(plan.Record); !known || before.Expr != plan.Null || op.Expr != plan.Text("r") {
		t.Errorf("the envelope is planned as %#v", read.Expr)
	}
}

func TestAwaitedUpdatesAndBackfilledRowsAreRecognised(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	record := func(op, snapshot string, headers ...kgo.RecordHeader) *kgo.Record {
		value := fmt.Appendf(nil, `{"before":null,"after":{"id":1},"source":{"db":"shop","snapshot":%q},"op":%q}`, snapshot, op)
		return &kgo.Record{Topic: f.topic, Key: []byte(`{"id":1}`), Value: value, Headers: headers}
	}
	awaited := record("u", "false", kgo.RecordHeader{Key: "__rowtide.awaited", Value: []byte{}})
	f.produce(record("r", "true"), awaited, record("u", "false"), record("r", "incremental"))
	out, _, err := f.drain(nil)
	servers.Must(t, err)
	var got []string
	for _, e := range out.events {
		got = append(got, fmt.Sprint(e.awaited, e.marker == change.Backfilled, e.headers))
	}
	expectEqual(t, got, "false false []", "true false []", "false false []", "false true []")
}

func TestEveryCheckpointResumesExactly(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 5)
	f.Tasks = 3
	const each = 4000
	codecs := []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	}
	for partition, codec := range codecs {
		f.client = f.connect(kgo.ProducerBatchCompression(codec))
		var ids []string
		for offset := range each {
			ids = append(ids, fmt.Sprintf("%d-%d", partition, offset))
		}
		f.insert(int32(partition), ids...)
	}
	whole, _, err := f.drain(nil)
	servers.Must(t, err)
	if !whole.urgent {
		t.Error("the last batch is not urgent")
	}
	for cut := 1; cut < len(whole.events); cut++ {
		checkpoint := whole.events[cut-1].checkpoint
		if slices.Equal(checkpoint, whole.events[cut].checkpoint) {
			continue
		}
		rest, _, err := f.drain(checkpoint)
		servers.Must(t, err)
		next := make([]int, len(codecs))
		for _, event := range slices.Concat(whole.events[:cut], rest.events) {
			partition := event.record.Partition
			if want := fmt.Sprintf("%d-%d", partition, next[partition]); event.name() != want {
				t.Fatalf("after %s, got %s in place of %s", checkpoint, event.name(), want)
			}
			next[partition]++
		}
		if !slices.Equal(next, slices.Repeat([]int{each}, len(codecs))) {
			t.Fatalf("after %s, the partitions gave %v records", checkpoint, next)
		}
	}
}

func TestAbortedRecordsAreLeftOutAndTheLagReachesZero(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	f.client = f.connect(kgo.TransactionalID(f.Name))
	for _, id := range []string{"kept1", "aborted1", "kept2", "aborted2"} {
		servers.Must(t, f.client.BeginTransaction())
		f.insert(0, id)
		servers.Must(t, f.client.EndTransaction(t.Context(), kgo.TransactionEndTry(strings.HasPrefix(id, "kept"))))
	}
	run := f.follow(nil)
	run.await("kept1", "kept2")
	servers.Eventually(t, func(ctx context.Context) error {
		run.mutex.Lock()
		run.source.Acknowledge(run.checkpoint)
		run.mutex.Unlock()
		groups, err := f.admin.ListGroups(ctx)
		if !slices.Contains(groups.Groups(), "connect-"+f.Name) {
			return errors.Join(err, errors.New("the group is not listed"))
		}
		committed, err := f.admin.FetchOffsets(ctx, "connect-"+f.Name)
		if offset, _ := committed.Lookup(f.topic, 0); offset.At != 8 {
			return errors.Join(err, fmt.Errorf("the group is at %d, short of four records and their markers", offset.At))
		}
		return nil
	})

	f.IgnoreGroupOffsets, f.Client["isolation.level"] = true, "read_uncommitted"
	f.expect(nil, "kept1", "aborted1", "kept2", "aborted2")
}

func TestRecordBehindAnOpenTransactionIsWaitedFor(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	open := f.connect(kgo.TransactionalID(f.Name))
	servers.Must(t, open.BeginTransaction())
	servers.Must(t, open.ProduceSync(t.Context(), f.note(0, "aborted")).FirstErr())
	f.insert(0, "committed")

	f.UntilCaughtUp = true
	run := f.follow(nil)
	run.awaitWarning("offset 0: waiting for an open transaction")
	servers.Must(t, open.EndTransaction(t.Context(), kgo.TryAbort))
	servers.Must(t, <-run.ended)
	expectEqual(t, run.names(), "committed")
	expectEqual(t, run.source.Warnings())
}

func TestNewTopicsAndPartitionsAreReadFromTheirStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	var err error
	f.Topics, f.Client["auto.offset.reset"] = nil, "latest"
	f.TopicPattern, err = pattern.CaseSensitive(f.Name + `\..*s`)
	servers.Must(t, err)
	f.insert(0, "too old")
	run := f.follow(f.expect(nil).checkpoint)
	f.insert(0, "first")
	run.await("first")

	f.growTopic(2)
	f.insert(1, "in a new partition")
	for _, name := range []string{".orders.not", ".orders"} {
		f.topic = f.Name + name
		f.createTopic(f.topic, 1)
		f.insert(0, name)
	}
	run.await("first", "in a new partition", ".orders")
}

func TestMissingTopicIsWaitedFor(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 0)
	run := f.follow(nil)
	run.awaitWarning(f.topic)
	f.createTopic(f.topic, 1)
	f.insert(0, "late")
	run.await("late")
	expectEqual(t, run.source.Warnings())
}

func TestDeletedRecordsAreLostHistory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	f.insert(0, "a")
	checkpoint := f.expect(nil, "a").checkpoint
	f.insert(0, "b", "c", "d")
	f.retain(0, 3)
	_, _, err := f.drain(checkpoint)
	expectFault(t, err, fault.HistoryLost, "offsets 1 to 2", f.topic, "partition 0", "offset to 3")
}

func TestRecreatedTopicIsLostHistoryUntilItsOffsetIsForgotten(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	f.insert(0, "old")
	checkpoint := f.expect(nil, "old").checkpoint
	servers.DeleteTopic(t, f.admin, f.topic)
	f.client = f.connect()
	f.createTopic(f.topic, 1)
	f.insert(0, "new1", "new2")
	_, source, err := f.drain(checkpoint)
	expectFault(t, err, fault.HistoryLost, f.topic, "created again")

	checkpoint, err = source.Alter(t.Context(), checkpoint, f.offset(0, "null"))
	servers.Must(t, err)
	f.expect(checkpoint, "new1", "new2")
}

func TestOutageIsTransient(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	f := newFixture(t, fake.ListenAddrs()[0], 1)
	f.insert(0, "a")
	run := f.follow(nil)
	run.await("a")
	fake.Close()
	began := time.Now()
	expectFault(t, <-run.ended, fault.Transient)
	if took := time.Since(began); took > 15*time.Second {
		t.Errorf("the outage showed after %s", took)
	}
}
