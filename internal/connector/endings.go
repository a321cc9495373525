package connector

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

// Endings says whether any of some topics may end with a part of one of Debezium's changes.
type Endings struct {
	// Delete is set for a delete that no tombstone follows, and KeyChange for a change of key that lacks its create.
	Delete    bool `json:"delete"`
	KeyChange bool `json:"key_change"`
}

// Endings looks at the last records of each partition of some topics.
func (d *Defaults) Endings(ctx context.Context, topics []string) (found Endings, err error) {
	err = d.readTopics(topics, func(client *kgo.Client, topic string) error {
		var recent []*kgo.Record
		err := broker.ReadEnds(ctx, client, topic, func(record *kgo.Record) { recent = append(recent, record) })
		found.add(recent)
		return err
	})
	return found, err
}

// add takes in the recent records of one topic, partition by partition.
func (e *Endings) add(recent []*kgo.Record) {
	for i, record := range recent {
		if i+1 < len(recent) && recent[i+1].Partition == record.Partition {
			continue
		}
		e.Delete = e.Delete || mayBeDelete(record.Value)
		e.KeyChange = e.KeyChange || headerOf(record, envelope.NewKeyHeader) != nil && !wasCompleted(record, recent)
	}
}

func headerOf(record *kgo.Record, name string) []byte {
	for _, header := range record.Headers {
		if header.Key == name {
			return header.Value
		}
	}
	return nil
}

// mayBeDelete looks for a delete's op as JSON, a struct's text and Avro spell it, which needs no schema.
func mayBeDelete(value []byte) bool {
	return slices.ContainsFunc([]string{`op":"d"`, ",op=d,", "\x02d\x02"}, func(op string) bool { return bytes.Contains(value, []byte(op)) })
}

// wasCompleted reports whether the create that goes with the first half of a key change is known to have been sent.
// Records are stamped as they are sent, so any later one shows that. Within one millisecond it takes the create itself.
func wasCompleted(half *kgo.Record, recent []*kgo.Record) bool {
	const stampedByProducer = 0
	newKey, created := headerOf(half, envelope.NewKeyHeader), false
	for _, record := range recent {
		if record.Timestamp.After(half.Timestamp) && record.Attrs.TimestampType() == stampedByProducer {
			return true
		}
		if spellsKey(newKey, record.Key) {
			created = spellsKey(headerOf(record, envelope.OldKeyHeader), half.Key)
		}
	}
	return created
}

// spellsKey compares a header with a key. Their converters differ, and agree only on JSON.
func spellsKey(header, key []byte) bool {
	return header != nil && bytes.Equal(payloadOf(header), payloadOf(key))
}

func payloadOf(content []byte) []byte {
	var envelope struct{ Schema, Payload json.RawMessage }
	if json.Unmarshal(content, &envelope) != nil || envelope.Schema == nil || envelope.Payload == nil {
		return content
	}
	return envelope.Payload
}
