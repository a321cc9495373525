package connect

import (
	"context"
	"log/slog"
	"os"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/retention"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/verify"
)

// Runtime is all that a worker does with a config beyond keeping it.
type Runtime interface {
	// Validate checks a config, also against the servers that it names.
	Validate(ctx context.Context, values config.Values) config.Report
	// Build connects to nothing.
	Build(values config.Values, observer connector.Observer) (Pipeline, error)
	Offsets(values config.Values) (connector.Offsets, error)
	Outline(values config.Values) connector.Outline
	// Reader connects to nothing. It reports whether the connector reads a database's log.
	Reader(values config.Values) (retention.Reader, bool)
	// Schedule is zero for a config that is not valid.
	Schedule(values config.Values) connector.Schedule
	// Verifier connects to nothing. The function returns the config of another connector.
	Verifier(values config.Values, configOf func(name string) (config.Values, error)) (Verifier, error)
}

// Verifier compares a copy with its source. See connector.Connector.
type Verifier interface {
	Verify(ctx context.Context, log *slog.Logger, options verify.Options) (verify.Report, error)
}

// Pipeline is one run of a connector. See connector.Task.
type Pipeline interface {
	Run(ctx context.Context) error
	Close(ctx context.Context) error
	Remove(ctx context.Context) error
	Stored() change.Checkpoint
	Warnings() []string
	Progress() source.Progress
	Reading(meter.Detail) meter.Reading
	Backfill() *backfill.Control
}

// ClassRuntime is the Runtime of the built-in connector classes.
type ClassRuntime struct{ *connector.Defaults }

// Demand is cluster.Settings.Demand. A connector whose config does not load here keeps what it has.
func (r ClassRuntime) Demand(placed cluster.Connector) cluster.Demand {
	parsed, _ := r.Parse(placed.Config)
	if parsed == nil {
		return cluster.Demand{Shares: max(len(placed.Owners), 1), OnDisk: placed.Host != ""}
	}
	file := parsed.File()
	_, err := os.Stat(file)
	return cluster.Demand{Shares: parsed.MostShares(), OnDisk: file != "", FileIsHere: err == nil}
}

// Build implements Runtime.
func (r ClassRuntime) Build(values config.Values, observer connector.Observer) (Pipeline, error) {
	parsed, report := r.Parse(values)
	if parsed == nil {
		return nil, report.Problems.Err()
	}
	return parsed.Task(observer), nil
}

// Offsets implements Runtime.
func (r ClassRuntime) Offsets(values config.Values) (connector.Offsets, error) {
	parsed, report := r.Parse(values)
	if parsed == nil {
		return nil, report.Problems.Err()
	}
	return parsed.Offsets(), nil
}

// Schedule implements Runtime.
func (r ClassRuntime) Schedule(values config.Values) connector.Schedule {
	if parsed, _ := r.Parse(values); parsed != nil {
		return parsed.Schedule
	}
	return connector.Schedule{}
}

// Verifier implements Runtime.
func (r ClassRuntime) Verifier(values config.Values, configOf func(string) (config.Values, error)) (Verifier, error) {
	return r.ParseCopy(values, configOf)
}
