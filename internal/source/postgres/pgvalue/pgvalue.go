// Package pgvalue maps PostgreSQL's types to logical ones, and decodes their text form to the canonical one.
//
// COPY and the replication stream both send text, spelled by the same output functions under the same Session, so
// one decoder serves both and a copied value cannot differ from a streamed one.
package pgvalue

import "github.com/rowtide/rowtide/internal/change"

// Settings holds the properties that change how values are read.
type Settings struct {
	// DropUnknown leaves out columns of types that have no mapping (include.unknown.datatypes=false).
	DropUnknown bool
}

// Session returns the settings that every connection needs for its text output to be what the decoders expect.
func Session() map[string]string {
	return map[string]string{
		"client_encoding":             "UTF8",
		"DateStyle":                   "ISO, MDY",
		"IntervalStyle":               "postgres",
		"TimeZone":                    "UTC",
		"bytea_output":                "hex",
		"extra_float_digits":          "3",
		"standard_conforming_strings": "on",
		moneyLocale:                   "C",
	}
}

// Decoder reads one value's text. It may use scratch, whose contents it may overwrite, and which it returns,
// perhaps grown, for the next call. The value may borrow from both text and scratch. A Decoder has no state, so
// goroutines may share it.
type Decoder func(text, scratch []byte) (value change.Value, grown []byte, err error)

// Attribute is what PostgreSQL says about a column.
type Attribute struct {
	Name     string
	TypeOID  uint32
	Modifier int32 // atttypmod
	NotNull  bool
	Default  string // As pg_get_expr spells it, or "".
}
