package sink

import (
	"context"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/row"
)

// Outliner is a Sink that can tell which tables it would create.
type Outliner interface {
	// Outline has an entry for each table, and changes nothing.
	Outline(ctx context.Context, tables []*change.Table) ([]Outline, error)
}

// Outline is a table as a sink would create it.
type Outline struct {
	// Name is empty if it depends on the data, as the Columns of documents do.
	Name    string
	Columns []OutlinedColumn
	// Problems say why the table could not be created so.
	Problems fault.Problems
}

// OutlinedColumn is a column of an Outline.
type OutlinedColumn struct {
	// Name is that of the record's field.
	Name string
	// Default is the Type that it gets unless the user chooses one.
	Type, Default string
	Key           bool
}

// Outlines has a sink outline the write of each table. Only an outage is an error.
func Outlines(
	rows *row.Settings, planner plan.Planner, tables []*change.Table, outline func(*row.Write) (Outline, error),
) ([]Outline, error) {
	outlines := make([]Outline, len(tables))
	for i, table := range tables {
		writes, err := rows.Describe(planner, table)
		if len(writes) > 0 {
			if outlines[i], err = outline(writes[0]); writes[0].Document != nil {
				outlines[i].Columns = nil
			}
		}
		if fault.ClassOf(err) == fault.Transient {
			return nil, err
		} else if err != nil {
			outlines[i].Problems = append(outlines[i].Problems, fault.Problem{Message: err.Error()})
		}
	}
	return outlines, nil
}
