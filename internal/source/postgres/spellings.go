package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
)

// firstUserOID follows those of all that is built in, which never changes.
const firstUserOID = 16384

type modifiedType struct {
	oid      uint32
	modifier int32
}

// declareTypes spells each column's type, with a domain replaced by what it stands on, so that a replica can have
// the same.
func (s *session) declareTypes(ctx context.Context, described *relation, shape structure) error {
	var unspelled []*change.Column
	var types []uint32
	var modifiers []int32
	for i, field := range described.fields {
		column, declared := &described.table.Columns[i], shape.columns[field.index]
		if column.Declared.SQL = s.spellings[modifiedType{declared.TypeOID, declared.Modifier}]; column.Declared.SQL == "" {
			unspelled, types, modifiers = append(unspelled, column), append(types, declared.TypeOID), append(modifiers, declared.Modifier)
		}
	}
	if len(unspelled) == 0 {
		return nil
	}
	rows, _ := s.conn.Query(ctx, `
		WITH RECURSIVE step (place, depth, type, modifier, suffix) AS (
		    SELECT place, 0, type, modifier, '' FROM unnest($1::oid[], $2::int[]) WITH ORDINALITY given (type, modifier, place)
		    UNION ALL
		    SELECT place, depth + 1, CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END,
		           CASE WHEN typtype = 'd' THEN typtypmod ELSE modifier END, CASE WHEN typtype = 'd' THEN suffix ELSE '[]' END
		    FROM step JOIN pg_type ON oid = type WHERE typtype = 'd' OR typinput = 'array_in'::regproc)
		SELECT DISTINCT ON (place) CASE WHEN EXISTS (SELECT FROM pg_type WHERE oid = type) THEN format_type(type, modifier) || suffix ELSE '' END
		FROM step ORDER BY place, depth DESC`, types, modifiers)
	spellings, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return fmt.Errorf("reading the types of table %s: %w", described.table, err)
	}
	for i, spelling := range spellings {
		if unspelled[i].Declared.SQL = spelling; types[i] < firstUserOID {
			s.spellings[modifiedType{types[i], modifiers[i]}] = spelling
		}
	}
	return nil
}
