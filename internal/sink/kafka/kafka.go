// Package kafka writes changes to Kafka topics, as a Kafka Connect source task does.
package kafka

import (
	"context"
	"encoding/json"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
)

// Sink is one connector's way into Kafka. Keep it for as long as the connector runs: it remembers, from one writer
// to the next, what it needs to tell an outage from a takeover.
type Sink struct{ settings Settings }

// New returns a sink. It connects to nothing.
func New(settings Settings) *Sink { return &Sink{settings: settings} }

// Check implements sink.Sink.
func (s *Sink) Check(ctx context.Context) (fault.Problems, error) { panic("unwritten") }

// Open implements sink.Sink.
func (s *Sink) Open(ctx context.Context) (sink.Writer, change.Checkpoint, error) { panic("unwritten") }

// Entry is the stored position of one source partition, in the form that Connect's REST API shows.
type Entry struct {
	Partition json.RawMessage `json:"partition"`
	Offset    json.RawMessage `json:"offset"`
}

// List returns the connector's committed positions.
func (o Offsets) List(ctx context.Context) ([]Entry, error) { panic("unwritten") }

// Alter fences the connector's writer and stores the entries. An Offset that is empty or null removes a position.
func (o Offsets) Alter(ctx context.Context, entries []Entry) error { panic("unwritten") }

// Reset fences the connector's writer and removes all of its positions.
func (o Offsets) Reset(ctx context.Context) error { panic("unwritten") }
