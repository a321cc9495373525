package change

import (
	"cmp"
	"fmt"
	"strings"
)

// Describe names a change's table and key, for an error message.
func (b *Batch) Describe(c *Change) string {
	if c.Table == nil {
		return fmt.Sprintf("the event at log position %d", c.Position)
	}
	row := cmp.Or(c.After, c.Before)
	if row == 0 || len(c.Table.Key) == 0 {
		return "table " + c.Table.String()
	}
	parts := make([]string, len(c.Table.Key))
	for i, index := range c.Table.Key {
		column := &c.Table.Columns[index]
		parts[i] = column.Name + "=" + column.Type.Format(b.Value(row, index))
	}
	return fmt.Sprintf("table %s, key (%s)", c.Table, strings.Join(parts, ", "))
}
