// Package fault classifies errors by what should happen next. Each driver classifies its own; the pipeline acts on
// the class alone.
package fault

import (
	"errors"
	"fmt"
)

// Class says how to react to an error.
type Class uint8

// The classes. An error that nobody classified needs an operator: stopping is the safe reaction to the unknown.
const (
	Operator    Class = iota // Somebody has to change something; the message says what.
	Transient                // An outage. Retry for ever.
	BadRecord                // One change cannot be carried.
	HistoryLost              // The source no longer has changes that were never delivered.
	Fenced                   // A newer instance has taken over.
)

// String returns the class's name in replies and logs.
func (c Class) String() string {
	return [...]string{Operator: "operator", Transient: "transient", BadRecord: "bad_record", HistoryLost: "history_lost", Fenced: "fenced"}[c]
}

type classified struct {
	class Class
	error
}

func (c classified) Unwrap() error { return c.error }

// Errorf formats an error, as fmt.Errorf does, of the class.
func (c Class) Errorf(format string, arguments ...any) error {
	return classified{c, fmt.Errorf(format, arguments...)}
}

// ClassOf returns the outermost class in an error's chain.
func ClassOf(err error) Class {
	found, _ := errors.AsType[classified](err)
	return found.class
}
