// Package format is the contract for what Kafka Connect calls converters, and the machinery that they share. Each
// folder below it implements some, but for registry, which is the client of a schema registry.
package format

import (
	"context"

	"github.com/rowtide/rowtide/internal/plan"
)

// Converter writes and reads one notation.
type Converter interface {
	Format
	Reader
}

// Format turns planned keys, values or headers into bytes.
type Format interface {
	// Compile prepares an encoder for a node, which is never the zero Node.
	Compile(node plan.Node) (Encoder, error)
}

// Encoder appends the bytes for the change that env is focused on. It reports a failure through env.Fail. It may
// keep state, and is always given the same env.
type Encoder func(buffer []byte, env *plan.Env) []byte

// Routed is a Format whose bytes depend on the record's topic, as they do where a registry numbers the schemas.
type Routed interface {
	// To returns the format for a topic, which may vary by change. Its encoders wait for no longer than ctx lasts.
	To(ctx context.Context, topic plan.Expr) Format
}

// To tells a format the topic, if that matters to it.
func To(ctx context.Context, topic plan.Expr, format Format) Format {
	if routed, matters := format.(Routed); matters {
		return routed.To(ctx, topic)
	}
	return format
}
