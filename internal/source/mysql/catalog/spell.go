package catalog

import (
	"strings"

	"github.com/rowtide/rowtide/internal/myconnect"
)

// Quoted spells the name for a statement.
func (n Name) Quoted() string { return myconnect.Quote(n.Database) + "." + myconnect.Quote(n.Table) }

var shownEscapes = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)

// Escape spells what is between a string's quotes as SHOW CREATE TABLE does.
func Escape(text string) string { return shownEscapes.Replace(text) }

// Literal is Escape with the quotes.
func Literal(text string) string { return "'" + Escape(text) + "'" }
