package source

import "github.com/rowtide/rowtide/internal/pattern"

// Selection says which tables and columns are captured, and what their keys are.
type Selection struct {
	Schemas pattern.Filter // Matches "schema".
	Tables  pattern.Filter // Matches "schema.table".
	Columns pattern.Filter // Matches "schema.table.column".
	Keys    []KeyRule
}

// KeyRule gives tables a key other than their primary key: one entry of message.key.columns.
type KeyRule struct {
	Table   pattern.List // Matches "schema.table".
	Columns pattern.List // Matches "column".
}
