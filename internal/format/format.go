// Package format is the contract for what Kafka Connect calls converters. Each folder below it implements one.
package format

import "github.com/rowtide/rowtide/internal/plan"

// Format turns planned keys, values or headers into bytes.
type Format interface {
	// Compile prepares an encoder for a node, which is never the zero Node.
	Compile(node plan.Node) (Encoder, error)
}

// Encoder appends the bytes for the change that env is focused on. It reports a failure through env.Fail. It may
// keep state, and is always given the same env.
type Encoder func(buffer []byte, env *plan.Env) []byte
