package pgvalue

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// The values of pg_type.typtype that matter here.
const (
	baseType      = 'b'
	compositeType = 'c'
	domainType    = 'd'
	enumType      = 'e'
)

// noModifier is the modifier of a type that was declared without parameters.
const noModifier = -1

// entry is one row of pg_type.
type entry struct {
	name      string
	class     byte
	element   uint32 // Of an array.
	delimiter byte   // Between an array's elements.
	base      uint32 // Of a domain.
	modifier  int32  // Of a domain's base.
	notNull   bool   // Of a domain.
	labels    []string
	stale     bool
}

// catalog remembers the types of one database.
type catalog struct {
	conn    *pgx.Conn
	builtIn *pgtype.Map
	entries map[uint32]*entry
}

// int2vector and oidvector have an element too, but are not its array type and are not spelled as arrays.
const entryQuery = `
SELECT t.typname::text, t.typtype, coalesce(e.oid, 0), t.typdelim, t.typbasetype, t.typtypmod, t.typnotnull,
       ARRAY(SELECT enumlabel::text FROM pg_catalog.pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
FROM pg_catalog.pg_type t
LEFT JOIN pg_catalog.pg_type e ON e.oid = t.typelem AND e.typarray = t.oid
WHERE t.oid = $1`

// find returns a type's entry. The stream may name a type that has been dropped since. That one keeps the entry
// that it last had, or else gets one that no mapping knows.
func (c *catalog) find(ctx context.Context, oid uint32) (*entry, error) {
	if known, found := c.builtIn.TypeForOID(oid); found {
		return builtInEntry(known), nil
	}
	last := c.entries[oid]
	if last != nil && !last.stale {
		return last, nil
	}
	fresh := &entry{}
	err := c.conn.QueryRow(ctx, entryQuery, oid).Scan(&fresh.name, &fresh.class, &fresh.element, &fresh.delimiter,
		&fresh.base, &fresh.modifier, &fresh.notNull, &fresh.labels)
	switch {
	case err == nil:
		c.entries[oid] = fresh
		return fresh, nil
	case !errors.Is(err, pgx.ErrNoRows):
		return nil, fmt.Errorf("look up the type with OID %d: %w", oid, err)
	case last != nil:
		return last, nil
	default:
		return &entry{name: "unknown", class: baseType}, nil
	}
}

func builtInEntry(known *pgtype.Type) *entry {
	found := &entry{name: known.Name, class: baseType, delimiter: ','}
	if array, isArray := known.Codec.(*pgtype.ArrayCodec); isArray {
		found.element = array.ElementType.OID
	}
	if found.element == pgtype.BoxOID {
		found.delimiter = ';'
	}
	return found
}

// root follows domains down to the type that holds their values, and returns the modifier that applies to it.
func (c *catalog) root(ctx context.Context, from *entry, modifier int32) (*entry, int32, error) {
	for from.class == domainType {
		if modifier == noModifier {
			modifier = from.modifier
		}
		var err error
		if from, err = c.find(ctx, from.base); err != nil {
			return nil, 0, err
		}
	}
	return from, modifier, nil
}
