package schema

// queries read a database's own catalog. Each takes a schema and a table's name.
type queries struct {
	// locate gives the schema, the name, and any text if the table exists. If it does not, there may be no row.
	locate string
	// columns gives each column's name, type, type without domains, traits, default, collation, character set, and
	// enum labels in JSON.
	columns string
	// indexes gives the columns of each unique index in order: the index's name, the column's, and any text if it is
	// the primary key.
	indexes string
	// allIndexes gives the first two of those for every index that covers all rows.
	allIndexes string
	// links gives "to" or "from" and the schema and name of the table at a foreign key's other end; or "attached",
	// nothing and a CREATE statement.
	links string
	// anyLink takes no arguments, and gives a row if the database has a foreign key.
	anyLink string
	// checks gives the condition of each check, where that tells a column's type.
	checks string
}

func (d Dialect) queries() queries {
	chosen := [...]queries{postgresQueries, mySQLQueries, mySQLQueries, sqliteQueries}[d]
	if d == MariaDB {
		chosen.checks = mariaDBChecks
	}
	return chosen
}

const postgresTable = `to_regclass(concat_ws('.', quote_ident(nullif($1::text, '')), quote_ident($2::text)))`

// A column that older releases lack is read through to_jsonb, which is slow, so a cheaper test comes first. Triggers enforce
// foreign keys, so a table with none is spared the search through all constraints.
var postgresQueries = queries{
	locate: `
		SELECT coalesce(nspname::text, nullif($1::text, ''), current_schema()::text, ''), $2::text, coalesce(relkind::text, '')
		FROM (SELECT) one
		LEFT JOIN pg_class ON pg_class.oid = ` + postgresTable + `
		LEFT JOIN pg_namespace ON pg_namespace.oid = relnamespace`,
	columns: `
		WITH RECURSIVE resolved (number, type, modifier, not_null, has_default) AS (
			SELECT attnum, atttypid, atttypmod, attnotnull, atthasdef FROM pg_attribute
			WHERE attrelid = ` + postgresTable + ` AND attnum > 0 AND NOT attisdropped
			UNION ALL
			SELECT number, typbasetype, typtypmod, not_null OR typnotnull, has_default OR typdefault IS NOT NULL
			FROM resolved JOIN pg_type ON oid = type AND typtype = 'd'
		)
		SELECT attname::text, format_type(atttypid, atttypmod), format_type(type, modifier),
			concat_ws(' ',
				CASE WHEN NOT not_null THEN 'nullable' END,
				CASE WHEN has_default THEN 'default' END,
				CASE WHEN attidentity <> '' THEN 'identity' END,
				CASE WHEN atthasdef AND to_jsonb(a) ->> 'attgenerated' <> '' THEN 'generated' END,
				CASE WHEN typname IN ('citext', 'bpchar') OR collname <> 'default' AND to_jsonb(c) ->> 'collisdeterministic' = 'false'
					THEN 'inexact' END),
			''::text, ''::text, ''::text,
			(SELECT coalesce(json_agg(enumlabel ORDER BY enumsortorder)::text, 'null')
				FROM pg_enum WHERE enumtypid IN (t.oid, typelem))
		FROM resolved
		JOIN pg_type t ON t.oid = type AND typtype <> 'd'
		JOIN pg_attribute a ON attrelid = ` + postgresTable + ` AND attnum = number
		LEFT JOIN pg_collation c ON c.oid = attcollation
		ORDER BY number`,
	indexes: `
		SELECT relname::text, coalesce(attname::text, ''), CASE WHEN indisprimary THEN 'primary' ELSE '' END
		FROM pg_index i
		JOIN pg_class ON pg_class.oid = indexrelid
		CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY part (number, place)
		LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number
		WHERE indrelid = ` + postgresTable + ` AND (indisunique OR indisexclusion)
			AND place <= coalesce((to_jsonb(i) ->> 'indnkeyatts')::int, indnatts)
		ORDER BY indexrelid, place`,
	allIndexes: `
		SELECT indexrelid::text, coalesce(attname::text, '')
		FROM pg_index CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY part (number, place)
		LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = number
		WHERE indrelid = ` + postgresTable + ` AND indpred IS NULL ORDER BY indexrelid, place`,
	links: `
		SELECT DISTINCT direction, nspname::text, relname::text
		FROM pg_constraint
		CROSS JOIN LATERAL (VALUES ('to', conrelid, confrelid), ('from', confrelid, conrelid)) link (direction, near, far)
		JOIN pg_class ON pg_class.oid = far
		JOIN pg_namespace ON pg_namespace.oid = relnamespace
		WHERE contype = 'f' AND near = ` + postgresTable + `
			AND (SELECT relhastriggers OR relkind = 'p' FROM pg_class WHERE oid = ` + postgresTable + `)`,
	anyLink: `SELECT conname::text FROM pg_constraint WHERE contype = 'f' LIMIT 1`,
}

const (
	mySQLSchema = `coalesce(nullif(?, ''), database())`
	mySQLTable  = `table_schema = ` + mySQLSchema + ` AND table_name = ?`
	// MariaDB shows the lack of a default as the word NULL.
	mySQLTraits = `concat_ws(' ',
		if(is_nullable = 'YES', 'nullable', NULL),
		if(column_default IS NULL OR is_nullable = 'YES' AND column_default = 'NULL', NULL, 'default'),
		if(extra LIKE '%auto_increment%', 'identity', NULL),
		if(generation_expression <> '', 'generated', NULL),
		if(collation_name NOT REGEXP '(nopad|0900)_bin$', 'inexact', NULL))`
)

var mySQLQueries = queries{
	locate: `
		SELECT coalesce(nullif(table_schema, database()), ''), table_name, 'exists' FROM information_schema.tables WHERE ` + mySQLTable,
	columns: `
		SELECT column_name, column_type, column_type, ` + mySQLTraits + `, '', coalesce(collation_name, ''),
			coalesce(character_set_name, ''), 'null'
		FROM information_schema.columns WHERE ` + mySQLTable + ` ORDER BY ordinal_position`,
	indexes: `
		SELECT index_name, coalesce(column_name, ''), if(index_name = 'PRIMARY', 'primary', '')
		FROM information_schema.statistics WHERE ` + mySQLTable + ` AND non_unique = 0 ORDER BY index_name, seq_in_index`,
	allIndexes: `
		SELECT index_name, coalesce(column_name, '')
		FROM information_schema.statistics WHERE ` + mySQLTable + ` ORDER BY index_name, seq_in_index`,
	links: `
		SELECT DISTINCT direction, coalesce(nullif(if(direction = 'to', unique_constraint_schema, constraint_schema), database()), ''),
			if(direction = 'to', referenced_table_name, table_name)
		FROM information_schema.referential_constraints, (SELECT 'to' AS direction UNION SELECT 'from') directions
		WHERE constraint_schema = ` + mySQLSchema + ` AND if(direction = 'to', table_name, referenced_table_name) = ?`,
	anyLink: `SELECT constraint_name FROM information_schema.referential_constraints WHERE constraint_schema = database() LIMIT 1`,
}

const mariaDBChecks = `
	SELECT check_clause FROM information_schema.check_constraints WHERE constraint_schema = ` + mySQLSchema + ` AND table_name = ?`

// SQLite has no schemas, so the first argument is always empty.
var sqliteQueries = queries{
	locate: `
		SELECT ?1, name, type FROM sqlite_schema WHERE type IN ('table', 'view') AND name = ?2 COLLATE NOCASE`,
	columns: `
		SELECT name, type, type,
			concat_ws(' ',
				iif("notnull" OR pk, NULL, 'nullable'),
				iif(upper(dflt_value) <> 'NULL', 'default', NULL),
				iif(pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?2) WHERE origin = 'pk'), 'identity', NULL),
				iif(hidden, 'generated', NULL),
				iif(EXISTS (SELECT 1 FROM pragma_index_list(?2) i, pragma_index_xinfo(i.name) part
					WHERE i."unique" AND part.cid = c.cid AND upper(coll) <> 'BINARY'), 'inexact', NULL)),
			coalesce(dflt_value, ''), ?1, '', 'null'
		FROM pragma_table_xinfo(?2) c ORDER BY cid`,
	indexes: `
		SELECT owner, name, iif(owner = '', 'primary', '') FROM (
			SELECT ?1 AS owner, name, pk AS place FROM pragma_table_info(?2) WHERE pk
			UNION ALL
			SELECT i.name, coalesce(part.name, ''), seqno FROM pragma_index_list(?2) i, pragma_index_info(i.name) part
			WHERE i."unique" AND origin <> 'pk'
		) ORDER BY owner, place`,
	allIndexes: `
		SELECT i.name, coalesce(part.name, ?1) FROM pragma_index_list(?2) i, pragma_index_info(i.name) part
		WHERE NOT partial ORDER BY i.name, seqno`,
	links: `
		SELECT 'to', ?1, coalesce(name, "table")
		FROM pragma_foreign_key_list(?2) LEFT JOIN sqlite_schema ON type = 'table' AND name = "table" COLLATE NOCASE
		UNION
		SELECT 'from', '', name FROM sqlite_schema, pragma_foreign_key_list(name) WHERE type = 'table' AND "table" = ?2 COLLATE NOCASE
		UNION
		SELECT 'attached', '', sql FROM sqlite_schema WHERE type IN ('index', 'trigger') AND tbl_name = ?2 AND sql IS NOT NULL`,
	anyLink: `SELECT name FROM sqlite_schema, pragma_foreign_key_list(name) WHERE type = 'table' LIMIT 1`,
}
