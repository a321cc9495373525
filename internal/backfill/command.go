package backfill

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Command is what a user or a signal asks for.
type Command struct {
	Action Action `json:"action,omitempty"`
	// ID comes back in the events that the command leads to.
	ID string `json:"id,omitempty"`
	// Tables picks those of a Snapshot or a Cancel. Each entry is a table's name, or else a regular expression that matches
	// whole names. A Cancel with none is for all.
	Tables []string `json:"tables,omitempty"`

	// Filters narrows a Snapshot. A table gets the first that matches it.
	Filters []Filter `json:"filters,omitempty"`
	// Order names a unique column to read by instead of the key.
	Order string `json:"order,omitempty"`
	// Rate is the most rows to read in a second, or zero for no limit.
	Rate int `json:"rate,omitempty"`
	// Blocking makes the stream wait while the tables are copied at one cut.
	Blocking bool `json:"blocking,omitempty"`

	// Offset, if set, is where the channel that brought the command goes on. It is stored with the command's effect, also
	// if that is a refusal, and SignalOffset returns it.
	Offset string `json:"-"`
}

// Action is the kind of a Command.
type Action string

// The actions.
const (
	Nothing  Action = ""         // Only the Offset is stored.
	Snapshot Action = "snapshot" // Copy some tables.
	Cancel   Action = "cancel"   // Give up the rest of some tables, or of all.
	Pause    Action = "pause"
	Resume   Action = "resume"
	Resync   Action = "resync" // Give up the log so far, and replace the sink's rows by a new copy of every table.
)

// Filter picks some of the rows of some tables.
type Filter struct {
	// Table is like an entry of Command.Tables. The empty one matches all.
	Table string `json:"table,omitempty"`
	// Condition is in the database's own language. For a Blocking command, it is a whole query.
	Condition string `json:"condition"`
}

var (
	// ErrRefused is in the chain of an error that blames a command.
	ErrRefused = errors.New("the request was refused")
	// ErrStopped says that the connector stopped before it had stored a command.
	ErrStopped = errors.New("the connector is not running")
)

func refusal(format string, arguments ...any) error {
	return fmt.Errorf("%w: %w", ErrRefused, fmt.Errorf(format, arguments...))
}

// largestCommand bounds a command's bytes, which may be in every checkpoint.
const largestCommand = 64 << 10

func (c Command) checkSize() error {
	if text, _ := json.Marshal(c); len(text) > largestCommand { // It holds nothing that JSON cannot.
		return refusal("it is larger than %d KiB", largestCommand>>10)
	}
	return nil
}
