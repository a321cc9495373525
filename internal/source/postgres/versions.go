package postgres

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
)

// version is what a position remembers about a table.
type version struct {
	partition bool
	// digest is an encoded outline. Only a replica has one.
	digest string
}

// versions holds a version for each table's OID.
type versions map[uint32]version

// tableSet is versions in a form that is small and cheap to store with every commit.
type tableSet string

func (v versions) encode() tableSet {
	var list []byte
	previous := uint32(0)
	for _, oid := range slices.Sorted(maps.Keys(v)) {
		list = binary.AppendUvarint(list, uint64(oid-previous)<<1|uint64(change.Bool(v[oid].partition).Number))
		list = append(binary.AppendUvarint(list, uint64(len(v[oid].digest))), v[oid].digest...)
		previous = oid
	}
	return tableSet(base64.RawStdEncoding.EncodeToString(list))
}

var errDamagedTables = errors.New("the offset's rowtide_tables is damaged; remove it and rowtide_publication")

func (s tableSet) versions() (versions, error) {
	list, err := base64.RawStdEncoding.DecodeString(string(s))
	if err != nil {
		return nil, errDamagedTables
	}
	decoded, oid := versions{}, uint32(0)
	for rest := bytes.NewBuffer(list); rest.Len() > 0; {
		head, headErr := binary.ReadUvarint(rest)
		length, lengthErr := binary.ReadUvarint(rest)
		if headErr != nil || lengthErr != nil || length > uint64(rest.Len()) {
			return nil, errDamagedTables
		}
		oid += uint32(head >> 1)
		decoded[oid] = version{partition: head&1 != 0, digest: string(rest.Next(int(length)))}
	}
	return decoded, nil
}

// remember puts the tables' versions into the position.
func (s *session) remember(known versions) { s.known, s.at.tables = known, known.encode() }
