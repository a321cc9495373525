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
	if c.Table.Topic != "" {
		return c.Record().String()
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

// Record locates a record in Kafka.
type Record struct {
	Topic     string
	Partition int32
	Offset    int64
}

// Record returns where a change to a table was read from. Its Topic is empty unless that was Kafka.
func (c *Change) Record() Record { return Record{c.Table.Topic, c.Partition, c.Position} }

func (r Record) String() string {
	return fmt.Sprintf("topic %s, partition %d, offset %d", r.Topic, r.Partition, r.Offset)
}
