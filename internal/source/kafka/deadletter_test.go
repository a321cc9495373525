package kafka_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/source/kafka"
	"github.com/rowtide/rowtide/test/servers"
)

func TestBadRecordStopsAfterThoseBeforeIt(t *testing.T) {
	t.Parallel()
	address := cluster(t)
	for _, each := range []struct {
		value, cause  string
		envelopesOnly bool
	}{
		{value: `{"op":`, cause: "not JSON"},
		{value: ``, cause: "not JSON"},
		{value: `{"schema":{"type":"int8"},"payload":300}`, cause: "does not fit an int8"},
		{value: `{"before":null,"after":{},"op":"x"}`, cause: `op is "x"`},
		{value: `{"before":null,"after":null,"op":"u"}`, cause: "no row in after"},
		{value: `{"id":1}`, cause: "schemas.enable"},
		{value: `{"id":1}`, cause: "not a Debezium envelope", envelopesOnly: true},
	} {
		f := newFixture(t, address, 1)
		f.Value, f.EnvelopesOnly = json.Format{Schemas: true}, each.envelopesOnly
		f.produce(f.note(0, "good"), &kgo.Record{Topic: f.topic, Value: []byte(each.value)}, f.note(0, "later"))
		out, source, err := f.drain(nil)
		expectFault(t, err, fault.BadRecord, "topic "+f.topic+", partition 0, offset 1", each.cause)
		expectEqual(t, out.names(), "good")
		if source.DeadLetters() != nil {
			t.Error("a sink may skip records")
		}

		out, _, err = f.drain(out.checkpoint)
		expectFault(t, err, fault.BadRecord, "offset 1")
		expectEqual(t, out.names())
	}
}

func TestToleratedRecordsGoToTheDeadLetterTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	f.Errors = kafka.Errors{Tolerate: true, Topic: f.Name + "-dead", ContextHeaders: true}
	bad := &kgo.Record{Topic: f.topic, Key: []byte("{"), Value: []byte("1"), Headers: []kgo.RecordHeader{{Key: "own", Value: []byte("x")}}}
	f.produce(f.note(0, "a"), bad, f.note(0, "rejected"), f.note(0, "b"))
	out, source, err := f.drain(nil)
	servers.Must(t, err)
	expectEqual(t, out.names(), "a", "rejected", "b")
	servers.Must(t, source.DeadLetters()(t.Context(), out.events[1].record, errors.New("too long")))
	expectPhrases(t, fmt.Sprint(source.Warnings()), "2 bad record(s)", "offset 2", "too long")

	var letters []string
	servers.Must(t, broker.ReadToEnd(t.Context(), f.superuser, f.Errors.Topic, func(letter *kgo.Record) {
		var text strings.Builder
		fmt.Fprintf(&text, "%s|%s|", letter.Key, letter.Value)
		for _, header := range letter.Headers {
			fmt.Fprintf(&text, "%s=%s|", header.Key, header.Value)
		}
		letters = append(letters, text.String())
	}))
	if len(letters) != 2 {
		t.Fatalf("the dead letters are %q", letters)
	}
	expectPhrases(t, letters[0], "{|1|own=x|__connect.errors.topic="+f.topic+"|", "errors.partition=0|", "errors.offset=1|",
		"errors.connector.name="+f.Name+"|", "errors.stage=KEY_CONVERTER|", "errors.exception.message=its key: it is not JSON")
	expectPhrases(t, letters[1], `{"id":"rejected"}|`+string(f.note(0, "rejected").Value), "errors.offset=2|",
		"errors.stage=TASK_PUT|", "errors.exception.message=too long|")
}

func TestPositionDoesNotPassARecordThatTheDeadLetterTopicRefuses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t), 1)
	f.Errors = kafka.Errors{Tolerate: true, Topic: f.Name + "-dead"}
	f.Producer = broker.Properties{"bootstrap.servers": f.Client["bootstrap.servers"], "max.request.size": "1024"}
	f.produce(f.note(0, "a"), &kgo.Record{Topic: f.topic, Value: make([]byte, 2000)}, f.note(0, "b"))
	out, _, err := f.drain(nil)
	expectFault(t, err, fault.Operator, "offset 1", "too large for the dead-letter topic")

	f.Producer = nil
	out, source, err := f.drain(out.checkpoint)
	servers.Must(t, err)
	expectEqual(t, out.names(), "b")
	expectPhrases(t, fmt.Sprint(source.Warnings()), "1 bad record(s)", "offset 1")
}
