// Package column plans how a table's column appears in a Debezium event.
package column

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// Value plans a column as a field of "before" or "after", for a cell in any state.
func (s *Settings) Value(table *change.Table, cell plan.Column) (plan.Node, error) { panic("unwritten") }

// Key plans a column as a field of the record's key.
func (s *Settings) Key(table *change.Table, cell plan.Column) (plan.Node, error) { panic("unwritten") }

// Content plans binary data that is not a column, such as a logical decoding message's content.
func (s *Settings) Content(cell plan.Column) plan.Node { panic("unwritten") }
