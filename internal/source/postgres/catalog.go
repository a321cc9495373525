package postgres

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// table is what the catalog says today about an ordinary or a partitioned table.
type table struct {
	OID, File, SchemaOID uint32
	Schema, Name         string
	SQL                  string // The qualified name, quoted as SQL needs.
	Partitioned          bool
	Inherited            bool // Other tables inherit from it.
	Logged               bool
	Parent               uint32 // The table that this is a partition of, or zero.
	// BornPartition is set if it was created as a partition, and not attached later. Attaching rewrites the row of
	// every column, so that none is left from the command that made the table's row type.
	BornPartition bool
	// Identity is pg_class.relreplident, and IdentityIndex the index that serves it, if one does.
	Identity, IdentityIndex string
	// PrimaryIndex is the primary key's index, if that can serve as the identity.
	PrimaryIndex string
	// KeyOutsideIdentity is set if deletes are logged without the whole of the primary key.
	KeyOutsideIdentity bool
	// GeneratedIdentity is set if the replica identity includes a generated column, and VirtualIdentity if that
	// column is not even stored.
	GeneratedIdentity, VirtualIdentity bool

	Owned, SchemaUsable, Readable, RowSecurity bool
	// Lockable is set if LOCK TABLE is sure to be allowed, which takes the right to read every column.
	Lockable bool

	captured   bool
	parent     *table
	partitions []*table
}

// The values of pg_class.relreplident.
const (
	identityDefault = "d"
	identityFull    = "f"
	identityIndex   = "i"
	identityNothing = "n"
)

func (t *table) String() string { return t.Schema + "." + t.Name }

func (t *table) readable() bool { return t.SchemaUsable && t.Readable && !t.RowSecurity }

// only names the table without the tables that inherit from it, which are captured or not in their own right.
func (t *table) only() string {
	if t.Partitioned {
		return t.SQL
	}
	return "ONLY " + t.SQL
}

// lock returns a statement that keeps the table from being altered. A query does so too, but also locks each index, and
// the server has room for only so many locks.
func (t *table) lock() string {
	if t.Lockable {
		return "LOCK TABLE " + t.only() + " IN ACCESS SHARE MODE"
	}
	return "SELECT FROM " + t.only() + " LIMIT 0"
}

// leaves returns the tables that hold the table's rows.
func (t *table) leaves() []*table {
	if !t.Partitioned {
		return []*table{t}
	}
	return leavesOf(t.partitions)
}

func leavesOf(tables []*table) (leaves []*table) {
	for _, table := range tables {
		leaves = append(leaves, table.leaves()...)
	}
	return leaves
}

func (t *table) hasAncestor(test func(*table) bool) bool {
	return t.parent != nil && (test(t.parent) || t.parent.hasAncestor(test))
}

func oidsOf(tables []*table) []uint32 {
	oids := make([]uint32, len(tables))
	for i, table := range tables {
		oids[i] = table.OID
	}
	return oids
}

func setOf(tables []*table) map[*table]bool {
	set := make(map[*table]bool, len(tables))
	for _, table := range tables {
		set[table] = true
	}
	return set
}

// queueTables asks for every table of the database that could hold users' data.
func (s *session) queueTables(batch *pgx.Batch, into *survey) {
	generated := s.server.isGenerated()
	virtual := s.server.since(sincePublishGenerated, "attgenerated = 'v'", "false")
	query := batch.Queue(`
		SELECT c.oid, c.relfilenode, n.oid, nspname, c.relname, format('%I.%I', nspname, c.relname), c.relkind = 'p', c.relhassubclass,
		       c.relpersistence = 'p',
		       coalesce((SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition), 0),
		       c.relispartition AND EXISTS (
		           SELECT FROM pg_attribute a, pg_type t
		           WHERE attrelid = c.oid AND attnum > 0 AND t.oid = c.reltype AND a.xmin = t.xmin AND a.cmin = t.cmin),
		       c.relreplident::text, coalesce((SELECT relname FROM pg_class WHERE oid = identity.indexrelid), ''),
		       coalesce((SELECT conname FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND NOT condeferrable), ''),
		       c.relreplident = 'i' AND EXISTS (
		           SELECT FROM pg_constraint
		           WHERE conrelid = c.oid AND contype = 'p' AND NOT conkey <@ identity.indkey::int2[]),
		       EXISTS (
		           SELECT FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped AND ` + generated + `
		           AND (c.relreplident = 'f' OR attnum = ANY (identity.indkey))),
		       c.relreplident = 'f' AND EXISTS (
		           SELECT FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped AND ` + virtual + `),
		       pg_has_role(c.relowner, 'USAGE'), has_schema_privilege(n.oid, 'USAGE'),
		       has_any_column_privilege(c.oid, 'SELECT'), row_security_active(c.oid),
		       c.relkind = 'r' AND has_table_privilege(c.oid, 'SELECT')
		FROM pg_class c
		JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_index identity ON identity.indrelid = c.oid AND identity.indimmediate AND identity.indisvalid
		     AND (c.relreplident = 'd' AND identity.indisprimary OR c.relreplident = 'i' AND identity.indisreplident)
		WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND nspname NOT IN ('pg_catalog', 'information_schema')`)
	query.Query(func(rows pgx.Rows) (err error) {
		into.tables, err = pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[table])
		return err
	})
}

// arrange marks the captured tables, links partitions to their parents, and sorts them all in Debezium's snapshot order:
// by the entry of the include list that matches, then by name.
func (s *Source) arrange(tables []*table) (err error) {
	byOID := make(map[uint32]*table, len(tables))
	for _, table := range tables {
		byOID[table.OID] = table
		if table.captured, err = s.captures(table.Schema, table.Name); err != nil {
			return err
		}
	}
	if err := s.sortTables(tables); err != nil {
		return err
	}
	for _, table := range tables {
		if table.parent = byOID[table.Parent]; table.parent != nil {
			table.parent.partitions = append(table.parent.partitions, table)
		}
	}
	return nil
}

func (s *Source) captures(schema, name string) (bool, error) {
	if name == "spatial_ref_sys" || strings.HasPrefix(name, "_rowtide") { // PostGIS's table and our own.
		return false, nil
	}
	return s.settings.Selection.Captures(schema, name)
}

func (s *Source) sortTables(tables []*table) error {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.String()
	}
	slices.Sort(names)
	included, err := s.settings.Selection.Tables.Include.Select(names)
	rank := make(map[string]int, len(included))
	for i, name := range included {
		rank[name] = i
	}
	slices.SortFunc(tables, func(a, b *table) int {
		first, second := a.String(), b.String()
		return cmp.Or(cmp.Compare(rank[first], rank[second]), cmp.Compare(first, second))
	})
	return err
}
