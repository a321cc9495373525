package myvalue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// difference names what a table map says otherwise than the catalog about a column, or is empty.
func difference(stored *catalog.Column, logged *binlog.TableMap, place int, shape layout) string {
	column := &logged.Columns[place]
	known, found := typeOf(stored)
	isNumber := known.kind >= change.Int8 && known.kind <= change.Decimal && known.logged != typeYear
	switch {
	case logged.HasNames && !strings.EqualFold(column.Name, stored.Name):
		return "the name " + column.Name
	case !found:
		return ""
	case shape.logged != known.logged && (known.logged != typeVector || shape.logged != typeVarchar): // MariaDB's VECTOR.
		return fmt.Sprintf("another type (number %d)", column.Type)
	case !sameLength(stored, known, column, shape):
		return "another length"
	case logged.HasSigns && isNumber && column.Unsigned != stored.Unsigned:
		return "another sign"
	case !sameCharset(stored, column.Collation):
		return "the character set " + CharsetOf(column.Collation)
	case len(column.Members) > 0 && len(column.Members) != len(stored.Members):
		return "other members"
	default:
		return ""
	}
}

func sameLength(stored *catalog.Column, known dataType, column *binlog.Column, shape layout) bool {
	high, low := int(column.Metadata>>8), int(column.Metadata&0xff)
	switch column.Type {
	case typeDecimal:
		return high == stored.Length && low == stored.Scale
	case typeBit:
		return 8*high+low == stored.Length
	case typeTime2, typeDatetime2, typeTimestamp2:
		return low == stored.Length
	}
	switch {
	case shape.logged == typeBlob:
		return shape.size == known.size
	case shape.logged == typeEnum:
		return (shape.size == 1) == (len(stored.Members) < 256)
	case shape.logged == typeSet:
		size := bitmapSize(len(stored.Members))
		return shape.size == size || shape.size == 8 && size > 4
	case shape.logged != typeString && shape.logged != typeVarchar, known.kind == change.Vector:
		return true
	case known.size > 0:
		return shape.longest == known.size
	case shape.compressed: // It has room for a header.
		return shape.longest == stored.Length*catalog.CharacterSize(stored.Charset)+1
	default:
		return shape.longest == stored.Length*catalog.CharacterSize(stored.Charset)
	}
}

func sameCharset(stored *catalog.Column, collation uint16) bool {
	logged := CharsetOf(collation)
	return stored.Charset == "" || logged == "" || logged == stored.Charset
}

// members returns the members of an ENUM or a SET. The table map's come first: see doubtingMembers.
func (c *Column) members(column *binlog.Column) (members []string, agree bool) {
	if len(column.Members) == 0 {
		return c.stored.Members, true
	}
	for _, member := range column.Members {
		text, _ := c.charset.Append(nil, []byte(member))
		members = append(members, string(text))
	}
	return members, slices.EqualFunc(members, c.stored.Members, func(logged, stored string) bool {
		return logged == stored || strings.Contains(stored, "?")
	})
}
