// Package kafka reads changes from Kafka topics, as a Kafka Connect sink task does.
package kafka

import (
	"context"
	"encoding/json"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source"
)

// Source implements source.Source.
type Source struct{}

// New returns a source. It connects to nothing. Call Close once the pipeline has stopped.
func New(settings Settings) *Source { return &Source{} }

// Planner describes the records that Read sends.
func (s *Source) Planner() plan.Planner { panic("unwritten") }

// DeadLetters takes the records that a sink rejects. It is nil unless errors are tolerated.
func (s *Source) DeadLetters() sink.DeadLetters { panic("unwritten") }

// Check implements source.Source.
func (s *Source) Check(ctx context.Context) (fault.Problems, error) { panic("unwritten") }

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, after change.Checkpoint, out source.Output) error {
	panic("unwritten")
}

// Acknowledge implements source.Source.
func (s *Source) Acknowledge(change.Checkpoint) {}

// Warnings implements source.Source.
func (s *Source) Warnings() []string { return nil }

// Close lets the last commit to the group finish, and disconnects.
func (s *Source) Close() {}

// Offset is one partition's position, as Kafka Connect's REST API gives it.
type Offset struct {
	// Partition is {"kafka_topic": ..., "kafka_partition": ...}.
	Partition json.RawMessage `json:"partition"`
	// Offset is {"kafka_offset": ...}. In a request, null forgets the partition's position.
	Offset json.RawMessage `json:"offset"`
}

// Validate says what is wrong with an offset in a request.
func (o Offset) Validate() error { panic("unwritten") }

// Offsets returns where reading would resume: the stored checkpoint's offsets, and the group's where it has none.
func (s *Source) Offsets(ctx context.Context, stored change.Checkpoint) ([]Offset, error) {
	panic("unwritten")
}

// Alter changes offsets in the group, and returns the checkpoint that the sink must store in place of the one given.
func (s *Source) Alter(ctx context.Context, stored change.Checkpoint, offsets []Offset) (change.Checkpoint, error) {
	panic("unwritten")
}

// Reset deletes the group. The sink must forget its checkpoint too.
func (s *Source) Reset(ctx context.Context) error { panic("unwritten") }
