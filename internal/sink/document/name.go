package document

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/plan/row"
)

// reservedNames are those of Rowtide's own columns, and those that some database keeps for itself.
var reservedNames = []string{
	row.DocumentKey, overflowColumn, rawColumn, "_cdc_op", "_cdc_ts", "_cdc_version", "_cdc_deleted",
	"_row_exists", "_block_number", "_block_offset", "_part", "_part_offset", "_partition_id",
	"tableoid", "xmin", "xmax", "cmin", "cmax", "ctid", "db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id",
}

// longestName is in bytes, and suits every sink.
const longestName = 63

// fold maps names that some database takes for the same to one.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// isPlain reports whether every sink can have a column of a field's own name.
func isPlain(field string) bool {
	odd := func(letter rune) bool {
		return letter == '.' || unicode.IsControl(letter) || utf8.RuneLen(letter) == utf8.UTFMax
	}
	return field != "" && len(field) <= longestName && strings.TrimSpace(field) == field &&
		!strings.ContainsFunc(field, odd) && !slices.Contains(reservedNames, fold(field))
}

// marked returns a name that is plain, and that no other field leads to.
func marked(field string) string {
	sum := sha256.Sum256([]byte(field))
	mark := fmt.Sprintf("_%x", sum[:4])
	stem := strings.Map(func(letter rune) rune {
		if letter < utf8.RuneSelf && (unicode.IsLetter(letter) || unicode.IsDigit(letter)) {
			return letter
		}
		return '_'
	}, field)
	return stem[:min(len(stem), longestName-len(mark))] + mark
}

func indexOf(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return fold(c.Name) == fold(name) })
}

// freeName names a new column.
func freeName(columns []column, field string) string {
	name := field
	for ; !isPlain(name) || indexOf(columns, name) >= 0; field += "_" {
		name = marked(field)
	}
	return name
}

// unclaimed finds the column that a field would have been given, if no other field has it.
func unclaimed(columns []column, field string) int {
	if !slices.ContainsFunc(columns, func(c column) bool { return c.Unclaimed }) {
		return -1
	}
	for _, name := range []string{marked(field), field} {
		if index := indexOf(columns, name); index >= 0 && columns[index].Unclaimed {
			return index
		}
	}
	return -1
}
