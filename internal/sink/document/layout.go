package document

import (
	"encoding/json"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// The columns beside the key and the fields.
const (
	overflowColumn = "_overflow"
	rawColumn      = "_raw"
)

const layoutVersion = 1

// layout is the choice of a table's columns, as it is stored.
type layout struct {
	Version int      `json:"version"`
	Columns []column `json:"columns"`
}

type column struct {
	Field string `json:"field"`
	Name  string `json:"column"`
	Kind  kind   `json:"type"`
	// Unclaimed marks a column that was found in the table, until a field turns up that belongs there.
	Unclaimed bool `json:"unclaimed,omitempty"`
}

// logicalType is that of a null while the column is unclaimed, since a guess would have the sink alter it.
func (c column) logicalType() change.Type {
	if c.Unclaimed {
		return change.Type{Kind: change.Unknown}
	}
	return columnTypes[c.Kind]
}

func parseLayout(target Target) ([]column, error) {
	var stored layout
	err := json.Unmarshal([]byte(target.Layout), &stored)
	if stored.Version > layoutVersion {
		return nil, fault.Operator.Errorf("the columns of table %s were chosen by a newer Rowtide; upgrade this one", target.Name)
	}
	if err != nil || slices.ContainsFunc(stored.Columns, func(c column) bool { return c.Kind == noColumn }) {
		return nil, fault.Operator.Errorf("the row of table %s in %s is damaged; restore it, or delete it to have the table's "+
			"own columns read", target.Name, LayoutTable)
	}
	return stored.Columns, nil
}

func spellLayout(columns []column) string {
	spelled, _ := json.Marshal(layout{layoutVersion, columns}) // It holds nothing that JSON cannot.
	return string(spelled)
}
