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
	partition        bool
}

func (v version) rewrittenSince(old version) bool {
	return v.structure != old.structure && v.files != old.files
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
		previous = oid
	}
	return tableSet(base64.RawStdEncoding.EncodeToString(list))
}

func (s tableSet) versions() (versions, error) {
	list, err := base64.RawStdEncoding.DecodeString(string(s))
	decoded, oid := versions{}, uint32(0)
	for numbers := bytes.NewReader(list); err == nil && numbers.Len() > 0; {
		var head, digests uint64
		if head, err = binary.ReadUvarint(numbers); err == nil {
			digests, err = binary.ReadUvarint(numbers)
		}
		oid += uint32(head >> 1)
		decoded[oid] = version{structure: int32(digests >> 32), files: int32(digests), partition: head&1 != 0}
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
		       hashtext(concat(relfilenode, ' ', `+partitionFiles+`)), relispartition
		FROM pg_class c WHERE oid = ANY ($1::oid[])`, oidsOf(tables))
	var (
		oid     uint32
		current version
	)
	_, err := pgx.ForEachRow(rows, []any{&oid, &current.structure, &current.files, &current.partition}, func() error {
		found[oid] = current
		return nil
	})
	return found, err
}

// remember puts the tables' versions into the position.
func (s *session) remember(known versions) { s.known, s.at.tables = known, known.encode() }
