package signal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

// InBatch returns the commands of the rows that a batch inserts into a signal table. Rows that a snapshot finds there are
// signals of the past.
func (r *Reader) InBatch(batch *change.Batch) (commands []backfill.Command) {
	var other *change.Table
	for i := range batch.Changes {
		c := &batch.Changes[i]
		if c.Op != change.Create || c.Table == other {
			continue
		}
		if !slices.ContainsFunc(r.settings.Tables(), func(name string) bool { return isNamed(c.Table, name) }) {
			other = c.Table
			continue
		}
		found, err := signalOf(batch, c)
		if err != nil {
			r.refuse("the signal in "+batch.Describe(c), err)
		} else if command := r.act(found); command.Action != backfill.Nothing {
			commands = append(commands, command)
		}
	}
	return commands
}

// isNamed compares as Debezium's lists do, in either case. It allocates nothing.
func isNamed(table *change.Table, name string) bool {
	container := cmp.Or(table.Schema, table.Database)
	dot := len(container)
	return len(name) > dot && name[dot] == '.' && strings.EqualFold(name[:dot], container) && strings.EqualFold(name[dot+1:], table.Name)
}

func signalOf(batch *change.Batch, c *change.Change) (signal, error) {
	if document, isDocument := envelope.DocumentOf(batch, c); isDocument {
		return signalOfDocument(document)
	}
	// Debezium goes by the columns' order, whatever their names.
	var cells [3]string
	if len(c.Table.Columns) != len(cells) {
		return signal{}, fmt.Errorf("%d columns are captured; the table needs exactly id, type and data, in that order", len(c.Table.Columns))
	}
	for i := range cells {
		value, column := batch.Value(c.After, i), c.Table.Columns[i]
		switch {
		case value.State != change.Present:
		case i == 0 && column.Type.Kind != change.Text:
			cells[i] = column.Type.Format(value)
		default:
			cells[i] = string(value.Bytes())
		}
	}
	return signal{ID: cells[0], Type: cells[1], Data: json.RawMessage(strings.TrimSpace(cells[2]))}, nil
}

func signalOfDocument(document envelope.Document) (signal, error) {
	var found signal
	if err := decode(document.Text.Bytes(), &found); err != nil {
		return found, fmt.Errorf("it %w", err)
	}
	var objectID struct {
		Hex string `json:"$oid"`
	}
	id := document.ID.Bytes()
	if found.ID == "" && json.Unmarshal(id, &found.ID) != nil {
		_ = json.Unmarshal(id, &objectID) // Any other id is shown as it is.
		found.ID = cmp.Or(objectID.Hex, string(id))
	}
	return found, nil
}
