package postgres

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
)

// version is what a position remembers about a table.
type version struct {
	// structure and files are digests of its catalog rows and of its files' numbers. Only a replica needs them.
	structure, files int32
	// columns counts all that it has ever had, and dropped those that are gone.
	columns, dropped uint16
	partition        bool
}

// rewrittenSince reports whether values may have changed with no trace in the log. A column that was dropped and
// added again looks just the same there, too.
func (v version) rewrittenSince(old version) bool {
	return v.structure != old.structure && (v.files != old.files || v.columns != old.columns && v.dropped != old.dropped)
}

// versions holds a version for each table's OID.
type versions map[uint32]version

// tableSet is versions in a form that is small and cheap to store with every commit: a list of numbers, in base64.
type tableSet string

func (v versions) encode() tableSet {
	var list []byte
	previous := uint32(0)
	for _, oid := range slices.Sorted(maps.Keys(v)) {
		head := int64(oid-previous)<<1 | change.Bool(v[oid].partition).Number
		list = binary.AppendUvarint(list, uint64(head))
		list = binary.AppendUvarint(list, uint64(uint32(v[oid].structure))<<32|uint64(uint32(v[oid].files)))
		list = binary.AppendUvarint(list, uint64(v[oid].dropped)<<16|uint64(v[oid].columns))
		previous = oid
	}
	return tableSet(base64.RawStdEncoding.EncodeToString(list))
}

func (s tableSet) versions() (versions, error) {
	list, err := base64.RawStdEncoding.DecodeString(string(s))
	decoded, oid := versions{}, uint32(0)
	for numbers := bytes.NewReader(list); err == nil && numbers.Len() > 0; {
		var entry [3]uint64
		for i := 0; i < len(entry) && err == nil; i++ {
			entry[i], err = binary.ReadUvarint(numbers)
		}
		head, digests, counts := entry[0], entry[1], entry[2]
		oid += uint32(head >> 1)
		decoded[oid] = version{int32(digests >> 32), int32(digests), uint16(counts), uint16(counts >> 16), head&1 != 0}
	}
	if err != nil {
		return nil, errors.New("the offset's rowtide_tables is damaged; remove it and rowtide_publication")
	}
	return decoded, nil
}

func (s *session) readVersions(ctx context.Context, tables []*table) (versions, error) {
	found := make(versions, len(tables))
	if !s.settings.Replica {
		for _, table := range tables {
			found[table.OID] = version{partition: table.parent != nil}
		}
		return found, nil
	}
	partitionFiles := s.server.since(sinceGeneratedColumns,
		"(SELECT sum(pg_relation_filenode(relid)::bigint) FROM pg_partition_tree(c.oid))", "0")
	rows, _ := s.conn.Query(ctx, `
		SELECT oid, hashtext(concat(relnamespace::regnamespace, '.', relname, ARRAY(
		           SELECT xmin::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum))),
		       hashtext(concat(relfilenode, ' ', `+partitionFiles+`)),
		       relnatts, (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attisdropped), relispartition
		FROM pg_class c WHERE oid = ANY ($1::oid[])`, oidsOf(tables))
	var (
		oid     uint32
		current version
	)
	_, err := pgx.ForEachRow(rows, []any{&oid, &current.structure, &current.files, &current.columns, &current.dropped, &current.partition}, func() error {
		found[oid] = current
		return nil
	})
	return found, err
}

// remember puts the tables' versions into the position.
func (s *session) remember(known versions) { s.known, s.at.tables = known, known.encode() }
