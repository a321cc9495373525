package change

// Table is one version of a table's structure. It never changes once a batch refers to it, so its address
// identifies the version.
type Table struct {
	Database, Schema, Name string
	Columns                []Column
	// Key lists the indexes of the key's columns, in key order. It is empty for a table with no key.
	Key []int
	// KeyChosen is set if the user chose the key, so that rows may share it. OwnKey then lists the columns that the database
	// keeps unique, if it logs them all and they are delivered.
	KeyChosen bool
	OwnKey    []int
	// Partial is set if new rows may have Absent cells too, as old rows always may.
	Partial bool

	// ID stays the same when the table is renamed. It is zero if the source has none.
	ID uint64
	// Engine names the database whose SQL the columns' declarations are in, such as "postgresql", or is empty.
	Engine string
	// Topic is set if the rows are records that were read from it. The columns are then the parts of a record, which
	// only the source's own planner can interpret.
	Topic string
	// Tombstones is set if those records have no value.
	Tombstones bool
	// Cascades is set on the table of a Cascade change, and lists the keys that refer to it.
	Cascades []*ForeignKey
}

// RowKey lists the columns that best tell one row from another.
func (t *Table) RowKey() []int {
	if t.OwnKey != nil {
		return t.OwnKey
	}
	return t.Key
}

// RowKeyIsUnique reports whether the database keeps two rows from sharing a RowKey.
func (t *Table) RowKeyIsUnique() bool { return t.OwnKey != nil || len(t.Key) > 0 && !t.KeyChosen }

// String returns the name by which configs and messages refer to the table.
func (t *Table) String() string {
	if t.Topic != "" {
		return t.Topic
	}
	if t.Schema == "" {
		return t.Database + "." + t.Name
	}
	return t.Schema + "." + t.Name
}

// FromMySQL reports whether the Engine is MySQL or MariaDB.
func (t *Table) FromMySQL() bool { return t.Engine == "mysql" || t.Engine == "mariadb" }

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

	// ID stays the same when the column is renamed, and is never used again. It is zero if the source cannot tell.
	ID int
	// Initial is what the rows that are older than the column hold in it.
	Initial Value
}

// Declaration is a column's type in the source's own terms, such as NUMERIC with length 7 and scale 2.
type Declaration struct {
	Name     string
	Length   int // Negative for none.
	Scale    int
	HasScale bool
	// SQL spells the type in the table's Engine, with a domain replaced by its base, such as numeric(7,2)[].
	SQL string
	// Charset is that of MySQL's text.
	Charset string
}
