package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/test/servers"
)

// An event is what the audit reads of a record.
type event struct {
	operation operation
	id        int
	offset    int64
}

// audit reads the topic from its start, as a read_committed consumer, until it has
// visited every expected event. Any other event, or a repeat, is an error.
func (t *trial) audit(ctx context.Context, visit func(event)) error {
	consumer, err := t.arena.kafka.Client(kgo.ConsumeTopics(t.topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer consumer.Close()

	for list := newChecklist(t.expected); list.missing > 0; {
		pollCtx, cancel := context.WithTimeout(ctx, servers.Patience)
		fetches := consumer.PollFetches(pollCtx)
		cancel()
		if err := fetches.Err(); err != nil {
			return errors.Join(fmt.Errorf("%d events did not arrive: %w", list.missing, err), t.failure(ctx))
		}
		for record := range fetches.RecordsAll() {
			event, err := list.tick(record)
			if err != nil {
				return fmt.Errorf("offset %d of %s: %w", record.Offset, record.Topic, err)
			}
			visit(event)
		}
	}
	return nil
}

// A checklist knows which of the expected events have been seen.
type checklist struct {
	spans   []span
	seen    [][]bool
	missing int
}

func newChecklist(spans []span) *checklist {
	list := &checklist{spans: spans}
	for _, span := range spans {
		list.seen = append(list.seen, make([]bool, span.count))
		list.missing += span.count
	}
	return list
}

// tick marks a record's event as seen.
func (c *checklist) tick(record *kgo.Record) (event, error) {
	e, err := parseEvent(record)
	if err != nil {
		return event{}, err
	}
	for i, span := range c.spans {
		index := e.id - span.first
		if e.operation != span.operation && e.operation != unstated || index < 0 || index >= span.count {
			continue
		}
		if c.seen[i][index] {
			return event{}, fmt.Errorf("the event %c of row %d is repeated", e.operation, e.id)
		}
		c.seen[i][index] = true
		c.missing--
		return e, nil
	}
	return event{}, fmt.Errorf("the event %c of row %d never happened", e.operation, e.id)
}

// parseEvent searches a record rather than decoding it, which for millions of records
// would take longer than the run. No schema and no value of the table holds either marker.
func parseEvent(record *kgo.Record) (event, error) {
	if id, err := strconv.Atoi(string(record.Key)); err == nil && bytes.Contains(record.Value, []byte(`"channel":"web"`)) {
		return event{operation: unstated, id: id, offset: record.Offset}, nil
	}
	_, digits, _ := bytes.Cut(record.Key, []byte(`"id":`))
	id, err := strconv.Atoi(string(bytes.TrimRight(digits, "}")))
	_, op, _ := bytes.Cut(record.Value, []byte(`"op":"`))
	if err != nil || len(op) == 0 {
		return event{}, fmt.Errorf("not a change event: %.200s = %.200s", record.Key, record.Value)
	}
	return event{operation: operation(op[0]), id: id, offset: record.Offset}, nil
}
