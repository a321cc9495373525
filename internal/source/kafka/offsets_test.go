package kafka_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source/kafka"
	"github.com/rowtide/rowtide/test/servers"
)

func (f *fixture) offset(partition int, offset string) []kafka.Offset {
	return []kafka.Offset{{
		Partition: fmt.Appendf(nil, `{"kafka_topic":%q,"kafka_partition":%d}`, f.topic, partition), Offset: []byte(offset),
	}}
}

func (f *fixture) commit(partition int32, offset int64) {
	f.t.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: f.topic, Partition: partition, At: offset, LeaderEpoch: -1})
	servers.Must(f.t, f.admin.CommitAllOffsets(f.t.Context(), "connect-"+f.Name, offsets))
}

func TestCheckpointWinsOverTheGroupWhichWinsOverTheStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	f.insert(0, "a", "b")
	f.commit(0, 1)
	checkpoint := f.expect(nil, "b").checkpoint
	f.insert(0, "c", "d")
	f.commit(0, 3)
	f.expect(checkpoint, "c", "d")
	f.IgnoreGroupOffsets = true
	f.expect(nil, "a", "b", "c", "d")
}

func TestLiveMembersAreNotTakenOver(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	f.insert(0, "a")
	member := f.connect(kgo.ConsumerGroup("connect-"+f.Name), kgo.ConsumeTopics(f.topic))
	servers.Must(t, member.PollFetches(t.Context()).Err())

	_, source, err := f.drain(nil)
	expectFault(t, err, fault.Operator, "connect-"+f.Name, "1 live member")
	problems, err := source.Check(t.Context())
	servers.Must(t, err)
	expectFault(t, problems.Err(), fault.Operator, "1 live member")

	servers.Must(t, member.CommitUncommittedOffsets(t.Context()))
	member.Close()
	f.insert(0, "b")
	f.expect(nil, "b")
}

func TestOffsetsAreListedAlteredAndReset(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	f.insert(0, "a", "b", "c")
	out, source, err := f.drain(nil)
	servers.Must(t, err)
	source.Acknowledge(out.checkpoint)
	source.Close()

	listed, err := source.Offsets(t.Context(), nil)
	servers.Must(t, err)
	reply, err := json.Marshal(listed)
	servers.Must(t, err)
	expectEqual(t, []string{string(reply)},
		`[{"partition":{"kafka_partition":0,"kafka_topic":"`+f.topic+`"},"offset":{"kafka_offset":3}}]`)

	altered, err := source.Alter(t.Context(), out.checkpoint, f.offset(0, `{"kafka_offset":"1"}`))
	servers.Must(t, err)
	f.expect(altered, "b", "c")
	f.expect(nil, "b", "c")
	_, err = source.Alter(t.Context(), altered, f.offset(2_000_000_000, `{"kafka_offset":1}`))
	expectFault(t, err, fault.Operator, "no partition 2000000000")

	forgotten, err := source.Alter(t.Context(), altered, f.offset(0, "null"))
	servers.Must(t, err)
	f.expect(forgotten, "a", "b", "c")

	f.commit(0, 2)
	servers.Must(t, source.Reset(t.Context()))
	f.expect(nil, "a", "b", "c")
	servers.Must(t, source.Reset(t.Context()))
}

func TestMalformedOffsetsAreRefused(t *testing.T) {
	const partition = `{"kafka_topic":"a","kafka_partition":0}`
	for _, offset := range [][2]string{
		{`{"kafka_topic":"a"}`, "null"}, {`{"kafka_partition":0}`, "null"}, {`{"kafka_topic":"a","kafka_partition":-1}`, "null"},
		{partition, "{}"}, {partition, `{"kafka_offset":-1}`}, {partition, `{"kafka_offset":1.5}`},
	} {
		if (kafka.Offset{Partition: []byte(offset[0]), Offset: []byte(offset[1])}).Validate() == nil {
			t.Errorf("%s was accepted", offset)
		}
	}
}
