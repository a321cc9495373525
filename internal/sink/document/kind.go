package document

import (
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/extjson"
)

// kind is the type of a field's column.
type kind uint8

// The kinds, in the order in which sampling prefers them.
const (
	undecided kind = iota // A column of text that was found in a table, and might hold any kind.
	boolean
	bigint
	double
	decimal
	text
	objectID
	uuid
	timestamp
	binary
	anyJSON
	noColumn
)

// kindNames are stored, and so never change.
var kindNames = [...]string{
	"undecided", "boolean", "bigint", "double", "decimal", "text", "objectid", "uuid", "timestamp", "bytes", "json", "overflow",
}

// JSON is stored as text, since a database's own type would reorder it, round its numbers or refuse its depth.
var columnTypes = [...]change.Type{
	undecided: {Kind: change.Text},
	boolean:   {Kind: change.Boolean},
	bigint:    {Kind: change.Int64},
	double:    {Kind: change.Float64},
	decimal:   {Kind: change.Decimal},
	text:      {Kind: change.Text},
	objectID:  {Kind: change.Text},
	uuid:      {Kind: change.UUID},
	timestamp: {Kind: change.ZonedTimestamp, Scale: 3},
	binary:    {Kind: change.Binary},
	anyJSON:   {Kind: change.Text},
}

func (k kind) String() string { return kindNames[k] }

func (k kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

func (k *kind) UnmarshalText(name []byte) error {
	index := slices.Index(kindNames[:], string(name))
	if index < 0 {
		return fmt.Errorf("%q is not a type", name)
	}
	*k = kind(index)
	return nil
}

// kindOf returns the kind that suits one value best.
func kindOf(value *extjson.Value) kind {
	switch value.Type {
	case extjson.Boolean:
		return boolean
	case extjson.Int32, extjson.Int64:
		return bigint
	case extjson.Double:
		return double
	case extjson.Decimal128:
		return decimal
	case extjson.String:
		return text
	case extjson.ObjectID:
		return objectID
	case extjson.Date:
		return timestamp
	case extjson.Binary:
		if value.Subtype == extjson.SubtypeUUID {
			return uuid
		}
		if value.Subtype == 0 {
			return binary
		}
	}
	return anyJSON
}

func (k kind) isNumber() bool { return k == bigint || k == double || k == decimal }
