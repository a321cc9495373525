package change

// Table is one version of a table's structure. It never changes once a batch refers to it, so its address
// identifies the version.
type Table struct {
	Database, Schema, Name string
	Columns                []Column
	// Key lists the indexes of the key's columns, in key order. It is empty for a table with no key.
	Key []int
	// Partial is set if new rows may have Absent cells too, as old rows always may.
	Partial bool
}

// String returns the name by which configs and messages refer to the table.
func (t *Table) String() string {
	if t.Schema == "" {
		return t.Database + "." + t.Name
	}
	return t.Schema + "." + t.Name
}

// Column describes one column of a Table.
type Column struct {
	Name     string
	Type     Type
	Nullable bool
	// Default is Present if the column has a default that a schema can state.
	Default Value
	// KeyOnly marks a column that the user excluded but that the key needs.
	KeyOnly bool
	// Declared is the type as the source database names it.
	Declared Declaration
}

// Declaration is a column's type in the source's own terms, such as NUMERIC with length 7 and scale 2.
type Declaration struct {
	Name     string
	Length   int // Negative for none.
	Scale    int
	HasScale bool
}
