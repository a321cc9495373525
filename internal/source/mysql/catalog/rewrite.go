package catalog

import (
	"fmt"
	"slices"
)

// whyRewritten says why a change of structure may have changed the values in rows, if it may have. A strict server refuses the
// statement rather than clip a number or replace a NULL.
func whyRewritten(before, after *Table, strict bool) string {
	if before.Unknown != "" || after.Unknown != "" {
		return ""
	}
	if before.Engine != after.Engine && (!holdsRows(before.Engine) || !holdsRows(after.Engine)) {
		return "its engine became " + after.Engine
	}
	for _, column := range after.Columns {
		old := before.columnByID(column.ID)
		switch {
		case old == nil && column.Initial.Kind == NoDefault:
			return fmt.Sprintf("the server filled the new column %s with values that the statement does not give", column.Name)
		case old == nil:
		case !column.holds(old.Type, strict):
			return fmt.Sprintf("the new type of the column %s may have changed its values", column.Name)
		case column.Generated != old.Generated && column.Generated != "":
			return fmt.Sprintf("the server computed the column %s again", column.Name)
		case column.AutoIncrement && !old.AutoIncrement:
			return fmt.Sprintf("the column %s became AUTO_INCREMENT, which replaces any zero or NULL", column.Name)
		case old.Nullable && !column.Nullable && (!strict || column.DataType == "timestamp" || column.AutoIncrement):
			return fmt.Sprintf("the column %s became NOT NULL, which replaces any NULL", column.Name)
		}
	}
	return ""
}

func holdsRows(engine string) bool {
	return !slices.Contains([]string{"blackhole", "mrg_myisam", "federated", "spider", "connect"}, engine)
}

// holds reports whether every value of an older type stays as it is in this one.
func (t Type) holds(old Type, strict bool) bool {
	for _, either := range []*Type{&t, &old} {
		if either.DataType == "json" && either.Charset != "" {
			either.DataType = "longtext"
		}
	}
	keepsSign := old.Unsigned || !t.Unsigned
	switch family := t.family(); {
	case t.DataType == "decimal" && old.family() == integerFamily:
		return strict
	case family != old.family() || t.Charset != old.Charset && (t.Charset != "utf8mb4" || old.Charset == binaryCharset):
		return false
	case family == integerFamily:
		growth := slices.Index(integerTypes, t.DataType) - slices.Index(integerTypes, old.DataType)
		return strict || keepsSign && growth > 0 || t.Unsigned == old.Unsigned && growth == 0
	case family == textFamily || family == bytesFamily:
		return t.holdsStrings(old)
	case t.DataType != old.DataType:
		return false
	case t.DataType == "decimal":
		return t.Scale >= old.Scale && (strict || keepsSign && t.Length-t.Scale >= old.Length-old.Scale)
	case t.DataType == "enum":
		return !slices.ContainsFunc(old.Members, func(member string) bool { return !slices.Contains(t.Members, member) })
	case t.DataType == "set":
		// A value lists its members in the type's order.
		kept := slices.DeleteFunc(slices.Clone(t.Members), func(member string) bool { return !slices.Contains(old.Members, member) })
		return slices.Equal(kept, old.Members)
	case family == timeFamily:
		return t.Length >= old.Length
	default:
		return t.DataType == "year" || t.Length == old.Length && t.Scale == old.Scale && keepsSign
	}
}

func (t Type) holdsStrings(old Type) bool {
	switch {
	case t.DataType == "binary": // It pads with zeros.
		return old.DataType == "binary" && t.Length == old.Length
	case t.DataType == "char" && old.DataType != "char": // It drops trailing spaces.
		return false
	case !old.isBlob():
		return t.size() >= old.Length*CharacterSize(t.Charset)
	case t.Charset == old.Charset || old.Charset == "utf8mb3":
		return t.size()/t.blobUnit() >= old.size()
	default:
		return t.DataType == "longtext" || t.size() >= old.size()*CharacterSize(t.Charset)
	}
}

// blobUnit is how many bytes of size the type sets aside for a character of one byte.
func (t Type) blobUnit() int {
	if t.isBlob() {
		return 1
	}
	return CharacterSize(t.Charset)
}
