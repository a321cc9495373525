// Package pgvalue maps PostgreSQL's types to logical ones, and decodes their text form to the canonical one.
package pgvalue

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
)

// Settings holds the properties that change how values are read.
type Settings struct {
	// DropUnknown leaves out columns of types that have no mapping (include.unknown.datatypes=false).
	DropUnknown bool
}

// Session returns the settings that every connection needs for its text output to be what the decoders expect.
func Session() map[string]string { panic("unwritten") }

// Decoder reads one value's text. It may use scratch, whose contents it may overwrite, and which it returns,
// perhaps grown, for the next call. The value may borrow from both text and scratch.
type Decoder func(text, scratch []byte) (value change.Value, grown []byte, err error)

// Attribute is what PostgreSQL says about a column.
type Attribute struct {
	Name     string
	TypeOID  uint32
	Modifier int32 // atttypmod
	NotNull  bool
	Default  string // As pg_get_expr spells it, or "".
	Identity bool   // GENERATED ... AS IDENTITY
}

// Types resolves the types of one database.
type Types struct{}

// NewTypes returns a resolver, which looks up what is not built in through conn.
func NewTypes(conn *pgx.Conn, settings Settings) *Types { panic("unwritten") }

// Forget drops what was looked up, because a type may have changed.
func (t *Types) Forget() { panic("unwritten") }

// Column describes an attribute and says how to decode it. The decoder is nil for a column that is left out. It is
// safe for concurrent use.
func (t *Types) Column(ctx context.Context, attribute Attribute) (change.Column, Decoder, error) {
	panic("unwritten")
}
