//go:build integration

package pgvalue

import (
	"maps"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// reader reads the table t of a database as the source does.
type reader struct {
	*Types
	conn *pgx.Conn
}

func newReader(t *testing.T, db *servers.Database) reader {
	t.Helper()
	config, err := pgx.ParseConfig(db.URL())
	servers.Must(t, err)
	maps.Copy(config.RuntimeParams, Session())
	conn, err := pgx.ConnectConfig(t.Context(), config)
	servers.Must(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return reader{NewTypes(conn, Settings{}), conn}
}

// row returns how a message spells each value of the only row.
func (r reader) row(t *testing.T) (spelled []string) {
	t.Helper()
	result := r.conn.PgConn().ExecParams(t.Context(), "SELECT * FROM t", nil, nil, nil, nil).Read()
	servers.Must(t, result.Err)
	for i, field := range result.FieldDescriptions {
		column, decoder, err := r.Column(t.Context(), Attribute{TypeOID: field.DataTypeOID, Modifier: field.TypeModifier})
		servers.Must(t, err)
		value, _, err := decoder(result.Rows[0][i], nil)
		servers.Must(t, err)
		spelled = append(spelled, column.Type.Format(value))
	}
	return spelled
}

func (r reader) typeOf(t *testing.T, oid uint32) change.Type {
	t.Helper()
	column, _, err := r.Column(t.Context(), Attribute{TypeOID: oid, Modifier: noModifier})
	servers.Must(t, err)
	return column.Type
}

func TestValuesAreTheSameWhateverTheDatabasesSettings(t *testing.T) {
	for _, version := range []string{servers.OldestPostgres, servers.NewestPostgres} {
		t.Run(version, func(t *testing.T) {
			server := servers.NewPostgres(t, servers.PostgresOptions{Version: version})
			server.NewDatabase(t).Exec(t, "CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1' LC_COLLATE 'C' LC_CTYPE 'C'")
			db := &servers.Database{Server: server, Name: "latin"}
			db.Exec(t, `
				CREATE SCHEMA elsewhere;
				CREATE EXTENSION hstore SCHEMA elsewhere;
				CREATE TYPE mood AS ENUM ('ok');
				CREATE TABLE t AS SELECT chr(233) a, date '2026-08-01' b, timestamptz '1800-08-01 12:00+00' c,
					interval '1 mon -2 days 3 s' d, '\x00ff'::bytea e, 0.1::float8 + 0.2 f, '-1234.5'::money g,
					'a=>b'::elsewhere.hstore h, '{ok}'::mood[] i, ARRAY[box '(1,1),(0,0)', box '(2,2),(0,0)'] j,
					'1 2'::int2vector k;
				ALTER DATABASE latin SET DateStyle = 'SQL, DMY';
				ALTER DATABASE latin SET IntervalStyle = 'sql_standard';
				ALTER DATABASE latin SET TimeZone = 'Asia/Kolkata';
				ALTER DATABASE latin SET bytea_output = 'escape';
				ALTER DATABASE latin SET extra_float_digits = -3`)
			want := []string{
				`"é"`, "2026-08-01", "1800-08-01T12:00:00Z", "P0Y1M-2DT0H0M3S", `\x00ff`, "0.30000000000000004", "-1234.50",
				`{"a", "b"}`, `{"ok"}`, "{(1, 1, 0, 0), (2, 2, 0, 0)}", `"1 2"`,
			}
			if got := newReader(t, db).row(t); !slices.Equal(got, want) {
				t.Errorf("got  %q\nwant %q", got, want)
			}
		})
	}
}

func TestATypeIsFollowedThroughChangesAndPastItsEnd(t *testing.T) {
	db := servers.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, "CREATE TYPE mood AS ENUM ('ok')")
	oid := servers.Value[uint32](t, db, "SELECT 'mood'::regtype::oid")
	types := newReader(t, db)
	types.typeOf(t, oid)

	for _, statement := range []string{"ALTER TYPE mood ADD VALUE 'sad' BEFORE 'ok'", "DROP TYPE mood"} {
		db.Exec(t, statement)
		types.Forget()
		if got := types.typeOf(t, oid).Labels; !slices.Equal(got, []string{"sad", "ok"}) {
			t.Errorf("after %s, the labels are %q", statement, got)
		}
	}
	if got := newReader(t, db).typeOf(t, oid).Kind; got != change.Opaque {
		t.Errorf("a type that was dropped before it was seen has the kind %d", got)
	}
}
