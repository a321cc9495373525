package human

import (
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// Table aligns cells by the columns that they take on a terminal.
type Table struct {
	rows    [][]string
	widths  []int
	toRight []bool
}

// NewTable takes the headings. One that starts with ">" is that of a column of amounts, which is aligned to the right.
func NewTable(headings ...string) *Table {
	table := &Table{widths: make([]int, len(headings)), toRight: make([]bool, len(headings))}
	names := make([]string, len(headings))
	for i, heading := range headings {
		names[i], table.toRight[i] = strings.CutPrefix(heading, ">")
	}
	table.Add(names...)
	return table
}

// Add takes a cell for each heading, and passes it through Line. An empty one becomes "-", so that awk can count it.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if row[i] = Line(cell); cell == "" {
			row[i] = "-"
		}
		t.widths[i] = max(t.widths[i], displaywidth.String(row[i]))
	}
	t.rows = append(t.rows, row)
}

// String ends each row with a line break.
func (t *Table) String() string {
	var text strings.Builder
	for _, row := range t.rows {
		for i, cell := range row {
			if i > 0 {
				text.WriteString("  ")
			}
			switch padding := strings.Repeat(" ", t.widths[i]-displaywidth.String(cell)); {
			case t.toRight[i]:
				text.WriteString(padding + cell)
			case i < len(row)-1:
				text.WriteString(cell + padding)
			default:
				text.WriteString(cell)
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}
