package connect

import (
	"context"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
)

// Runtime is all that a worker does with a config beyond keeping it.
type Runtime interface {
	// Validate checks a config, also against the servers that it names.
	Validate(ctx context.Context, values config.Values) config.Report
	// Build connects to nothing.
	Build(values config.Values, observer connector.Observer) (Pipeline, error)
	Offsets(values config.Values) (connector.Offsets, error)
}

// Pipeline is one run of a connector. See connector.Task.
type Pipeline interface {
	Run(ctx context.Context) error
	Close(ctx context.Context) error
	Warnings() []string
}

// ClassRuntime is the Runtime of the built-in connector classes.
type ClassRuntime struct{ *connector.Defaults }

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
