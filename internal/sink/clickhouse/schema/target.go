package schema

import "github.com/rowtide/rowtide/internal/sink/clickhouse/column"

// The columns that every table has beside its source's.
const (
	OpColumn      = "_cdc_op"
	TimeColumn    = "_cdc_ts"
	VersionColumn = "_cdc_version"
	DeletedColumn = "_cdc_deleted"
)

// Durable is the clause without which a power cut may lose rows that the server has acknowledged.
const Durable = "SETTINGS fsync_after_insert = 1, fsync_part_directory = 1"

// FenceConstraint is the writer's, by which a table refuses old versions.
const FenceConstraint = "_cdc_fence"

// Target is a table that is ready for the rows of one row.Write.
type Target struct {
	// Skip is set if the Write has nothing to do, as when a Truncate finds no table. No column is set then.
	Skip bool
	// Name and History are quoted and qualified. History is empty if there is no such table. It takes the same blocks.
	Name, History string
	// Columns has an entry for each column of the Write's table. One with no Name is not stored.
	Columns []Column
	// Renames has, by index in Columns, the present names of enum labels that the Write knows by older ones.
	Renames map[int]map[string]string
	// Stored lists every column that has held a source's values, and StoredKey those that are the key.
	Stored, StoredKey []Column
	// AppendOnly is set if no row replaces another.
	AppendOnly bool
}

// Column is a column as ClickHouse has it.
type Column struct {
	// Name is not quoted.
	Name string
	Type column.Type
}
