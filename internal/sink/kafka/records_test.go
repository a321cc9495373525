package kafka_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink/kafka"
	"github.com/rowtide/rowtide/test/servers"
)

func TestRecordsSurviveReuseOfTheBufferUnderEveryCodec(t *testing.T) {
	t.Parallel()
	for attribute, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			f := newFixture(t, cluster(t))
			if codec != "none" {
				f.Client["compression.type"] = codec
			}
			rows := numbered(16_000, strings.Repeat("x", 1000))
			rows[5000] += strings.Repeat("y", 900_000)
			f.commit(f.open(f.sink(), ""), `{"n":1}`, rows...)
			f.expect(f.topic, rows...)
			if got := f.records(f.topic)[0].Attrs.CompressionType(); int(got) != attribute {
				t.Errorf("the codec is %d, want %d", got, attribute)
			}
		})
	}
}

func TestNullDiffersFromEmpty(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t))
	text := func(value string) plan.Node {
		return plan.Node{Schema: plan.Required(plan.String), Expr: plan.Text(value)}
	}
	f.shape.Headers = []plan.Member{
		{Name: "fixed", Node: text("x")}, {Name: "body", Node: bodyColumn}, {Name: "empty", Node: text("")}, {Name: "none"},
	}
	rows := []string{"=", "null=null", "a=b"}
	f.commit(f.open(f.sink(), ""), `{}`, rows...)
	f.expect(f.topic, rows...)

	for _, record := range f.records(f.topic) {
		var got []string
		for _, header := range record.Headers {
			got = append(got, header.Key+"="+spell(header.Value))
		}
		if want := []string{"fixed=x", "body=" + spell(record.Value), "empty=", "none=null"}; !slices.Equal(got, want) {
			t.Errorf("the headers are %q, want %q", got, want)
		}
	}
}

func TestOnlyAnAwaitedRecordHasItsHeader(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t))
	f.shape.Headers = []plan.Member{{Name: "body", Node: bodyColumn}}
	writer, batch := f.open(f.sink(), ""), inserts("1=a", "2=b", "3=c")
	batch.Changes[1].Awaited = true
	servers.Must(t, writer.Write(t.Context(), batch))
	f.commit(writer, `{}`)

	var got []string
	for _, record := range f.records(f.topic) {
		for _, header := range record.Headers {
			got = append(got, string(record.Key)+":"+header.Key+"="+spell(header.Value))
		}
	}
	if want := []string{"1:body=a", "2:body=b", "2:__rowtide.awaited=", "3:body=c"}; !slices.Equal(got, want) {
		t.Errorf("the headers are %q, want %q", got, want)
	}
}

func TestKeysGoWhereJavaPutsThem(t *testing.T) {
	t.Parallel()
	// What org.apache.kafka.common.utils.Utils.murmur2 returns.
	hashes := map[string]int32{
		"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536,
		"a-little-bit-longer-string": -1486304829, "abc": 479470107, "": 275646681,
	}
	const partitions = 7
	f := newFixture(t, cluster(t))
	f.createTopic(partitions, nil)
	var rows []string
	for key := range hashes {
		rows = append(rows, key+"=x")
	}
	f.commit(f.open(f.sink(), ""), `{}`, rows...)
	for _, record := range f.records(f.topic) {
		if want := hashes[string(record.Key)] & 0x7fffffff % partitions; record.Partition != want {
			t.Errorf("key %q is in partition %d, want %d", record.Key, record.Partition, want)
		}
		delete(hashes, string(record.Key))
	}
	if len(hashes) > 0 {
		t.Errorf("never written: %v", hashes)
	}
}

func TestTopicMayDependOnTheRow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t))
	var used []string
	f.TopicUsed = func(topic string) { used = append(used, topic) }
	f.shape.Topic = plan.Concat{plan.Text(f.topic + "."), bodyColumn.Expr}
	f.commit(f.open(f.sink(), ""), `{}`, "1=red", "2=blue", "3=red")
	f.expect(f.topic+".red", "1=red", "3=red")
	f.expect(f.topic+".blue", "2=blue")
	if want := []string{f.topic + ".red", f.topic + ".blue"}; !slices.Equal(used, want) {
		t.Errorf("told of %q, want %q", used, want)
	}

	f.shape.Topic = bodyColumn.Expr
	expectFault(t, f.try(f.open(f.sink(), `{}`), `{}`, "4=null"), fault.BadRecord, `id="4"`, "no topic")
}

func TestTooFewBrokersForANewTopicAreAnOutage(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t))
	f.TopicGroups = []kafka.TopicGroup{{Name: "default", Partitions: 1, ReplicationFactor: 9}}
	expectFault(t, f.try(f.open(f.sink(), ""), `{}`, "1=first"), fault.Transient, "topic.creation.default.*", "a broker is only down")
}

func TestFirstMatchingGroupCreatesTheTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t))
	f.shape.Topic = plan.Concat{plan.Text(f.topic + "."), bodyColumn.Expr}
	wide, err := pattern.ParseList(`.*\.wide`)
	servers.Must(t, err)
	f.TopicGroups = []kafka.TopicGroup{
		{Name: "wide", Topics: pattern.Filter{Include: wide}, Partitions: 4, ReplicationFactor: 1},
		{Name: "default", Partitions: 2, ReplicationFactor: -1, Config: map[string]string{"cleanup.policy": "compact"}},
	}
	writer := f.open(f.sink(), "")
	f.commit(writer, `{}`, "1=wide", "2=other", "null=wide")
	topics, err := f.admin.ListTopics(t.Context())
	servers.Must(t, err)
	for name, want := range map[string]int{".wide": 4, ".other": 2} {
		if got := len(topics[f.topic+name].Partitions); got != want {
			t.Errorf("%s has %d partitions, want %d", name, got, want)
		}
	}
	expectFault(t, f.try(writer, `{}`, "null=other"), fault.BadRecord, "public.notes", "is compacted", "message.key.columns")
}

func TestTruncateGoesOnceToEveryPartition(t *testing.T) {
	t.Parallel()
	for policy, key := range map[string]string{"delete": "null", "compact": "public.notes"} {
		t.Run(policy, func(t *testing.T) {
			f := newFixture(t, cluster(t))
			f.createTopic(3, map[string]string{"cleanup.policy": policy})
			writer := f.open(f.sink(), "")
			servers.Must(t, writer.Write(t.Context(), &change.Batch{Changes: []change.Change{{Table: notes, Op: change.Truncate}}}))
			f.commit(writer, `{}`)
			f.expect(f.topic, slices.Repeat([]string{key + "=truncate"}, 3)...)
			marks := map[broker.TruncateMark]int{}
			for i, record := range f.records(f.topic) {
				if int(record.Partition) != i {
					t.Errorf("copy %d is in partition %d", i, record.Partition)
				}
				marks[broker.ParseTruncateMark(record.Headers[0].Value)]++
			}
			for mark, copies := range marks {
				if mark.Partitions != 3 || copies != 3 {
					t.Errorf("%d copies have the mark %q", copies, mark)
				}
			}
		})
	}
}

func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()[:size]
}

func TestRecordTooLargeStopsWithThePositionHeld(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		client map[string]string
		size   int
		remedy string
	}{
		"for the producer": {nil, 2_000_000, "producer.override.max.request.size to 2000"},
		"for the topic":    {nil, 300_000, "max.message.bytes=3000"},
		"once compressed":  {map[string]string{"compression.type": "lz4"}, 300_000, "max.message.bytes=3000"},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, cluster(t))
			maps.Copy(f.Client, test.client)
			f.createTopic(1, map[string]string{"max.message.bytes": "100000"})
			s := f.sink()
			writer := f.open(s, "")
			f.commit(writer, `{"n":1}`, "1=small")
			err := f.try(writer, `{"n":4}`, "2=small", "3="+noise(test.size), "4=small")
			expectFault(t, err, fault.BadRecord, `table public.notes, key (id="3")`, f.topic, test.remedy)
			expectFault(t, writer.Commit(t.Context(), change.Checkpoint(`{"n":4}`)), fault.BadRecord)
			writer.Close()
			f.open(s, `{"n":1}`)
			f.expect(f.topic, "1=small")
		})
	}
}

func TestRecordThatFitsOnceCompressedIsWritten(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t))
	f.Client["compression.type"], f.Client["max.request.size"] = "lz4", "20000000"
	rows := []string{"1=small", "2=" + strings.Repeat("x", 15_000_000), "3=small"}
	f.commit(f.open(f.sink(), ""), `{}`, rows...)
	f.expect(f.topic, rows...)
}

func TestBatchesStayUnderTheTopicsLimit(t *testing.T) {
	t.Parallel()
	for _, codec := range []string{"none", "lz4"} {
		t.Run(codec, func(t *testing.T) {
			f := newFixture(t, cluster(t))
			f.Client["compression.type"] = codec
			f.createTopic(1, map[string]string{"max.message.bytes": "20000"})
			rows := make([]string, 300)
			for i := range rows {
				rows[i] = fmt.Sprintf("%d=%s", i, noise(1000))
			}
			f.commit(f.open(f.sink(), ""), `{}`, rows...)
			f.expect(f.topic, rows...)
		})
	}
}

func TestRecordsWithNoKeySpreadInRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t))
	f.createTopic(4, nil)
	f.shape.Key = plan.Node{}
	f.commit(f.open(f.sink(), ""), `{}`, numbered(8000, strings.Repeat(" ", 1000))...)
	records := f.records(f.topic)
	if records[0].Partition == records[len(records)-1].Partition {
		t.Error("every record is in one partition")
	}
	number := func(record *kgo.Record) (n int) {
		_, _ = fmt.Sscan(string(record.Value), &n)
		return n
	}
	if first, later := number(records[0]), number(records[10]); later != first+10 {
		t.Errorf("record %d is followed by %d: neighbours were scattered", first, later)
	}
}

func TestShapeMayChooseThePartitionAndTheTimestamp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t))
	f.createTopic(3, nil)
	millis := time.Now().Add(-time.Minute).UnixMilli()
	f.shape.Partition, f.shape.Timestamp = plan.Const(change.Int(2)), plan.Const(change.Int(millis))
	rows := numbered(10, "x")
	f.commit(f.open(f.sink(), ""), `{}`, rows...)
	f.expect(f.topic, rows...)
	for _, record := range f.records(f.topic) {
		if record.Partition != 2 || record.Timestamp.UnixMilli() != millis {
			t.Errorf("a record is in partition %d at %v", record.Partition, record.Timestamp)
		}
	}

	f.shape.Partition = plan.Const(change.Int(3))
	expectFault(t, f.try(f.open(f.sink(), `{}`), `{"n":1}`, "a=b"), fault.Operator, "partition 3", "has only 3")
}
