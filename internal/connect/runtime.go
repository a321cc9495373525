package connect

import (
	"context"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/sink/kafka"
)

// Runtime is all that a worker does with a config beyond keeping it.
type Runtime interface {
	// Validate checks a config, also against the servers that it names.
	Validate(ctx context.Context, values config.Values) config.Report
	// Build connects to nothing.
	Build(values config.Values, observer connector.Observer) (Pipeline, error)
	Offsets(values config.Values) (Offsets, error)
}

// Pipeline is one run of a connector. See connector.Task.
type Pipeline interface {
	Run(ctx context.Context) error
	Close(ctx context.Context) error
	Warnings() []string
}

// Offsets is one connector's stored positions. See kafka.Offsets.
type Offsets interface {
	List(ctx context.Context) ([]kafka.Entry, error)
	Alter(ctx context.Context, entries []kafka.Entry) error
	Reset(ctx context.Context) error
}

// KafkaRuntime runs connectors that write to Kafka.
type KafkaRuntime struct{ *connector.Defaults }

// Build implements Runtime.
func (r KafkaRuntime) Build(values config.Values, observer connector.Observer) (Pipeline, error) {
	parsed, report := r.Parse(values)
	if parsed == nil {
		return nil, report.Problems.Err()
	}
	return parsed.Task(observer), nil
}

// Offsets implements Runtime.
func (r KafkaRuntime) Offsets(values config.Values) (Offsets, error) {
	parsed, report := r.Parse(values)
	if parsed == nil {
		return nil, report.Problems.Err()
	}
	return checkedOffsets{parsed}, nil
}

// checkedOffsets stores only positions that the connector can resume from.
type checkedOffsets struct{ *connector.Connector }

func (c checkedOffsets) List(ctx context.Context) ([]kafka.Entry, error) {
	entries, err := c.Offsets().List(ctx)
	return entries, c.Redact(err)
}

func (c checkedOffsets) Alter(ctx context.Context, entries []kafka.Entry) error {
	for _, entry := range entries {
		if err := c.CheckOffset(entry); err != nil {
			return refuse(ErrInvalid, "The offsets are invalid: %v", err)
		}
	}
	return c.Redact(c.Offsets().Alter(ctx, entries))
}

func (c checkedOffsets) Reset(ctx context.Context) error { return c.Redact(c.Offsets().Reset(ctx)) }
