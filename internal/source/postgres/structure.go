package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/source/postgres/pgoutput"
	"github.com/rowtide/rowtide/internal/source/postgres/pgvalue"
)

// structure is a table's columns and key.
type structure struct {
	oid         uint32
	columns     []attribute
	key         []string
	partitioned bool
	// dense is set if every column that the table has ever had is still there and is published. A column's place in a
	// message then identifies it.
	dense bool
	// keyUnlogged is set if the replica identity is another index than the primary key, so that the log may not show a change of key.
	keyUnlogged bool
}

func (s structure) loggedKey() []string {
	if s.keyUnlogged {
		return nil
	}
	return s.key
}

type attribute struct {
	pgvalue.Attribute
	Generated, Readable bool
	// Number is attnum, or zero if that is not known.
	Number int
	// Initial is the text of what older rows hold, if the column was added with a default and no rewrite.
	Initial *string
}

func (s structure) find(name string) int {
	return slices.IndexFunc(s.columns, func(column attribute) bool { return column.Name == name })
}

// readStructures returns today's structure of each table that still exists.
func (s *session) readStructures(ctx context.Context, tables ...uint32) (map[uint32]structure, error) {
	structures, err := s.readColumns(ctx, tables)
	if err != nil {
		return nil, err
	}
	// Without a primary key, a unique index on plain columns serves. Debezium then takes the columns of its
	// INCLUDE clause too, which would put a delete under another key if the index is the replica identity.
	keyLength := s.server.since(sinceIncludedColumns, "indnkeyatts", "indnatts")
	// A mirror's key has to tell every row from every other, at every moment.
	exact := "true"
	if s.settings.Mirror {
		exact = `indpred IS NULL AND indimmediate AND NOT EXISTS (
			SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (indkey) AND NOT attnotnull AND NOT indisprimary)`
	}
	dense := "NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND (attisdropped OR " + s.server.isGenerated() + "))" +
		s.server.since(sinceRowFilters, " AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = c.oid AND prattrs IS NOT NULL)", "")
	rows, _ := s.conn.Query(ctx, `
		SELECT oid, relkind = 'p', `+dense+`,
		       relreplident = 'i' AND EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND NOT indisreplident), ARRAY(
		    SELECT attname::text
		    FROM (SELECT i.* FROM pg_index i JOIN pg_class ON oid = indexrelid
		          WHERE indrelid = c.oid AND indisunique AND indisvalid AND indexprs IS NULL AND (indisreplident OR `+exact+`)
		          ORDER BY indisprimary DESC, indisreplident DESC, relname LIMIT 1) best,
		         unnest(indkey::int2[]) WITH ORDINALITY part (number, place)
		    JOIN pg_attribute ON attrelid = c.oid AND attnum = number
		    WHERE place <= `+keyLength+` OR NOT (indisprimary OR indisreplident) ORDER BY place)
		FROM pg_class c WHERE oid = ANY ($1::oid[])`, tables)
	var found structure
	_, err = pgx.ForEachRow(rows, []any{&found.oid, &found.partitioned, &found.dense, &found.keyUnlogged, &found.key}, func() error {
		kept := found
		kept.columns, kept.key = structures[found.oid].columns, slices.Clone(found.key)
		structures[found.oid] = kept
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading keys: %w", err)
	}
	return structures, nil
}

// readColumns returns structures that have nothing else yet.
func (s *session) readColumns(ctx context.Context, tables []uint32) (map[uint32]structure, error) {
	structures := make(map[uint32]structure, len(tables))
	var (
		oid    uint32
		column attribute
	)
	generated := s.server.isGenerated()
	// A partitioned table has no rows, so only its partitions remember what older rows hold.
	initial := s.server.since(sinceStoredDefaults, `(
		SELECT array_to_string(attmissingval, '') FROM pg_attribute holder
		WHERE atthasmissing AND attname = a.attname AND attrelid = ANY (`+
		s.server.since(sincePartitionTrees, "ARRAY(SELECT relid::oid FROM pg_partition_tree(a.attrelid)) || ", "")+`ARRAY[a.attrelid])
		LIMIT 1)`, "NULL::text")
	if !s.settings.Replica {
		initial = "NULL::text"
	}
	rows, _ := s.conn.Query(ctx, `
		SELECT attrelid, attnum, `+initial+`, attname, atttypid, atttypmod, attnotnull, `+generated+`,
		       coalesce(pg_get_expr(adbin, adrelid), ''), coalesce(has_column_privilege(attrelid, attnum, 'SELECT'), false)
		FROM pg_attribute a LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum AND NOT `+generated+`
		WHERE attrelid = ANY ($1::oid[]) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum`, tables)
	_, err := pgx.ForEachRow(rows, []any{
		&oid, &column.Number, &column.Initial, &column.Name, &column.TypeOID, &column.Modifier, &column.NotNull, &column.Generated,
		&column.Default, &column.Readable,
	}, func() error {
		structures[oid] = structure{columns: append(structures[oid].columns, column)}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading columns: %w", err)
	}
	return structures, nil
}

// asOf returns the structure that a Relation message describes. The message has the names and types of its own
// time. Constraints, defaults and the key's order come from the latest structure, which may be newer.
func (s structure) asOf(message *pgoutput.Message) structure {
	then := structure{oid: message.Table, partitioned: s.partitioned, keyUnlogged: s.keyUnlogged}
	oldNames := map[string]string{}
	var identity []string
	for index, sent := range message.Columns {
		column := attribute{Attribute: pgvalue.Attribute{Name: sent.Name, TypeOID: sent.TypeOID, Modifier: sent.Modifier}}
		if latest, found := s.counterpart(message.Columns, index); found {
			oldNames[latest.Name] = sent.Name
			column.NotNull, column.Number = latest.NotNull, latest.Number
			if latest.TypeOID == sent.TypeOID {
				column.Default, column.Initial = latest.Default, latest.Initial
			}
		}
		if sent.InIdentity && string(message.Identity) != identityFull {
			identity, column.NotNull = append(identity, sent.Name), true
		}
		then.columns = append(then.columns, column)
	}

	for _, name := range s.key {
		then.key = append(then.key, oldNames[name])
	}
	if slices.Contains(then.key, "") {
		then.key = nil
	}
	// The default identity is the primary key of its time, whatever today's is.
	differs := !slices.Equal(slices.Sorted(slices.Values(then.key)), slices.Sorted(slices.Values(identity)))
	if then.key == nil || string(message.Identity) == identityDefault && identity != nil && differs {
		then.key = identity
	}
	return then
}

// counterpart finds a sent column in today's table. Where its place does not settle that, it goes by the name and
// then by a guess at a rename, which is good enough for the key but not for telling columns apart.
func (s structure) counterpart(sent []pgoutput.Column, index int) (attribute, bool) {
	if s.dense && index < len(s.columns) {
		return s.columns[index], true
	}
	if found := s.find(sent[index].Name); found >= 0 {
		return s.columns[found], true
	}
	if index >= len(s.columns) || s.columns[index].TypeOID != sent[index].TypeOID {
		return attribute{}, false
	}
	candidate := s.columns[index]
	candidate.Number = 0
	return candidate, !slices.ContainsFunc(sent, func(column pgoutput.Column) bool { return column.Name == candidate.Name })
}
