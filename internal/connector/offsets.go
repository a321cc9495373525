package connector

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/kafka"
)

// ErrInvalidOffsets is in the chain of an error about positions that a connector could not resume from.
var ErrInvalidOffsets = errors.New("the offsets are invalid")

// Offsets is one connector's stored positions. Only List may be called while the connector runs.
type Offsets interface {
	List(ctx context.Context) ([]kafka.Entry, error)
	// Alter stores some positions. An Offset that is empty or null removes one.
	Alter(ctx context.Context, entries []kafka.Entry) error
	Reset(ctx context.Context) error
}

// Offsets returns the connector's positions, wherever its sink keeps them. Their errors hold no secret.
func (c *Connector) Offsets() Offsets {
	task := c.idleTask()
	return redactedOffsets{c.source.offsets(task.run, task.sink), c.secrets}
}

// OffsetsInKafka locates the position of a connector that writes to Kafka.
func (c *Connector) OffsetsInKafka() (offsets kafka.Offsets, found bool) {
	if sink, found := c.sink.(*topicSink); found {
		return sink.complete(c.Name).Offsets, true
	}
	return kafka.Offsets{}, false
}

func removes(entry kafka.Entry) bool {
	offset := bytes.TrimSpace(entry.Offset)
	return len(offset) == 0 || string(offset) == "null"
}

func samePartition(a, b json.RawMessage) bool {
	var first, second map[string]string
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && maps.Equal(first, second)
}

// singleOffset presents a checkpoint as the position of one partition.
type singleOffset struct {
	partition json.RawMessage
	stored    sink.Checkpoints
}

func (s singleOffset) List(ctx context.Context) ([]kafka.Entry, error) {
	checkpoint, err := s.stored.Checkpoint(ctx)
	if checkpoint == nil {
		return nil, err
	}
	return []kafka.Entry{{Partition: s.partition, Offset: json.RawMessage(checkpoint)}}, err
}

func (s singleOffset) Alter(ctx context.Context, entries []kafka.Entry) error {
	for _, entry := range entries {
		if !samePartition(entry.Partition, s.partition) {
			continue
		}
		checkpoint := change.Checkpoint(entry.Offset)
		if removes(entry) {
			checkpoint = nil
		}
		if err := s.stored.SetCheckpoint(ctx, checkpoint); err != nil {
			return err
		}
	}
	return nil
}

func (s singleOffset) Reset(ctx context.Context) error { return s.stored.SetCheckpoint(ctx, nil) }

// checkedOffsets stores only a position that a database source can resume from. Removing one is always allowed, so
// that those left under an earlier topic.prefix can be cleared away.
type checkedOffsets struct {
	Offsets
	partition json.RawMessage
	check     func(change.Checkpoint) error
}

func (c checkedOffsets) Alter(ctx context.Context, entries []kafka.Entry) error {
	for _, entry := range entries {
		if removes(entry) {
			continue
		}
		if !samePartition(entry.Partition, c.partition) {
			return fmt.Errorf("%w: the connector reads only the partition %s", ErrInvalidOffsets, c.partition)
		}
		position, _, err := backfill.Position(change.Checkpoint(entry.Offset))
		if err == nil {
			err = c.check(position)
		}
		if err == nil {
			err = entry.Attachment.Check()
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrInvalidOffsets, err)
		}
	}
	return c.Offsets.Alter(ctx, entries)
}

type redactedOffsets struct {
	offsets Offsets
	secrets config.Secrets
}

func (r redactedOffsets) List(ctx context.Context) ([]kafka.Entry, error) {
	entries, err := r.offsets.List(ctx)
	return entries, r.secrets.RedactError(err)
}

func (r redactedOffsets) Alter(ctx context.Context, entries []kafka.Entry) error {
	return r.secrets.RedactError(r.offsets.Alter(ctx, entries))
}

func (r redactedOffsets) Reset(ctx context.Context) error {
	return r.secrets.RedactError(r.offsets.Reset(ctx))
}
