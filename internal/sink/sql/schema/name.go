package schema

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"
)

// tableName is a table's name, unquoted. Schema is empty for the connection's default.
type tableName struct {
	Schema string `json:"schema,omitempty"`
	Table  string `json:"table"`
}

func (d Dialect) qualify(name tableName) string {
	if name.Schema == "" {
		return d.Quote(name.Table)
	}
	return d.Quote(name.Schema) + "." + d.Quote(name.Table)
}

func (d Dialect) quoteAll(names []string) []string {
	var quoted []string
	for _, name := range names {
		if name != "" {
			name = d.Quote(name)
		}
		quoted = append(quoted, name)
	}
	return quoted
}

// flatten is the name of a table in a database that has no schemas.
func (n tableName) flatten() tableName {
	if n.Schema == "" || n.Schema == "public" {
		return tableName{Table: n.Table}
	}
	return tableName{Table: n.Schema + "_" + n.Table}
}

// fold maps names that the database may take for the same to one.
func (d Dialect) fold(name string) string {
	switch d {
	case PostgreSQL:
		return name
	case SQLite:
		return lowerASCII(name)
	default:
		return strings.ToLower(name)
	}
}

func lowerASCII(name string) string {
	return strings.Map(func(letter rune) rune {
		if letter > unicode.MaxASCII {
			return letter
		}
		return unicode.ToLower(letter)
	}, name)
}

// The longest names.
const (
	postgresNameBytes   = 63
	mySQLNameCharacters = 64
)

// clip returns as much of a name as the database can keep, leaving room for some more ASCII.
func (d Dialect) clip(name string, room int) string {
	switch d {
	case PostgreSQL:
		return strings.ToValidUTF8(name[:min(len(name), postgresNameBytes-room)], "")
	case SQLite:
		return name
	default:
		// MySQL's names hold no character of four bytes, and end in no space.
		var kept []rune
		for _, letter := range name {
			if utf8.RuneLen(letter) < utf8.UTFMax && len(kept) < mySQLNameCharacters-room {
				kept = append(kept, letter)
			}
		}
		return strings.TrimRight(string(kept), " ")
	}
}

// legal returns the name itself if the database can keep it, and otherwise one that no other name leads to.
func (d Dialect) legal(name string) string {
	if d.clip(name, 0) == name {
		return name
	}
	return d.distinct(name, name)
}

// distinct ends a name with a mark that depends on its owner.
func (d Dialect) distinct(name, owner string) string {
	mark := "_" + digest(owner)[:8]
	return d.clip(name, len(mark)) + mark
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
