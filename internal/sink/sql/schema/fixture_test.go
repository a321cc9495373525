//go:build integration

package schema

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// fixture is a catalog on an empty database, in which every statement commits by itself.
type fixture struct {
	*testing.T
	*Catalog
	pool *sql.DB
	// crashAfter makes every statement fail that follows one with this prefix.
	crashAfter string
	crashed    bool
	commits    int
}

var (
	mirror = Settings{Mirror: true}
	basic  = Settings{Create: true, Evolve: true}
)

func everyDialect(t *testing.T, settings Settings, test func(*fixture)) {
	for _, dialect := range []Dialect{PostgreSQL, MySQL, MariaDB, SQLite} {
		t.Run(dialect.String(), func(t *testing.T) { test(newFixture(t, dialect, settings)) })
	}
}

func newFixture(t *testing.T, dialect Dialect, settings Settings) *fixture {
	var pool *sql.DB
	var err error
	switch dialect {
	case PostgreSQL:
		pool, err = sql.Open("pgx", servers.SharedPostgres(t).NewDatabase(t).URL())
	case MySQL:
		pool, err = servers.SharedMySQL(t).NewDatabase(t).Open()
	case MariaDB:
		pool, err = servers.SharedMariaDB(t).NewDatabase(t).Open()
	case SQLite:
		pool, err = sql.Open("sqlite", filepath.Join(t.TempDir(), "target.db"))
	}
	servers.Must(t, err)
	t.Cleanup(func() { pool.Close() })
	f := &fixture{T: t, pool: pool}
	f.Catalog = &Catalog{Settings: settings, Dialect: dialect, Conn: f, Pipeline: "test"}
	f.Literal = func(value change.Value, from change.Type, _ Column) (string, error) {
		if from.Kind == change.Text {
			return dialect.Text(string(value.Bytes())), nil
		}
		return strconv.FormatInt(value.Number, 10), nil
	}
	servers.Must(t, f.Open(t.Context()))
	return f
}

var errCrash = errors.New("crashed")

func (f *fixture) Exec(ctx context.Context, statement string, arguments ...string) error {
	if f.crashed {
		return errCrash
	}
	f.crashed = f.crashAfter != "" && strings.HasPrefix(statement, f.crashAfter)
	_, err := f.pool.ExecContext(ctx, statement, boxed(arguments)...)
	return err
}

func (f *fixture) Query(ctx context.Context, query string, arguments ...string) ([][]string, error) {
	rows, err := f.pool.QueryContext(ctx, query, boxed(arguments)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, _ := rows.Columns()
	var all [][]string
	for rows.Next() {
		row, cells := make([]string, len(names)), make([]any, len(names))
		for i := range row {
			cells[i] = &row[i]
		}
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func boxed(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}

// sql runs a script as a person would.
func (f *fixture) sql(script string) {
	f.Helper()
	if _, err := f.pool.ExecContext(f.Context(), script); err != nil {
		f.Fatalf("%s: %v", script, err)
	}
}

// commit moves the checkpoint on.
func (f *fixture) commit() {
	f.commits++
	f.Checkpoint = []byte(strconv.Itoa(f.commits))
}

// restart begins a new session at the last checkpoint.
func (f *fixture) restart() { f.drops, f.crashAfter, f.crashed = nil, "", false }

func (f *fixture) try(op change.Op, source *change.Table) (*Plan, *Target, error) {
	plan, err := f.Plan(f.Context(), Request{Table: source, Source: source.String(), Op: op})
	if err != nil {
		return nil, nil, err
	}
	target, err := f.Apply(f.Context(), plan)
	return plan, target, err
}

// send makes the target ready for an operation, and commits.
func (f *fixture) send(op change.Op, source *change.Table) *Target {
	f.Helper()
	_, target, err := f.try(op, source)
	servers.Must(f, err)
	f.commit()
	return target
}

// replay sends a structure that must need no DDL, and does not commit.
func (f *fixture) replay(source *change.Table) *Target {
	f.Helper()
	plan, target, err := f.try(change.Create, source)
	servers.Must(f, err)
	if len(plan.DDL) > 0 {
		f.Fatalf("planned %q, want no DDL", plan.DDL)
	}
	return target
}

// refused sends a structure that must stop the pipeline for a cause, and returns each remedy that is offered.
func (f *fixture) refused(op change.Op, source *change.Table, cause string) []string {
	f.Helper()
	_, _, err := f.try(op, source)
	if err == nil || fault.ClassOf(err) != fault.Operator || !strings.Contains(err.Error(), cause) {
		f.Fatalf("got error %v, want one about %q", err, cause)
	}
	f.restart()
	var remedies []string
	for line := range strings.Lines(err.Error()) {
		if _, remedy, found := strings.Cut(line, "run: "); found {
			remedies = append(remedies, remedy)
		}
	}
	return remedies
}

// insert writes a row of SQL constants through a target.
func (f *fixture) insert(target *Target, values string) {
	f.Helper()
	f.sql(fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", target.Name, strings.Join(namesOf(target), ", "), values))
}

func namesOf(target *Target) []string {
	var names []string
	for _, column := range target.Columns {
		if !column.Skip {
			names = append(names, column.Name)
		}
	}
	return names
}

// wantRows compares a table of the default schema with rows such as "id=1 name=NULL".
func (f *fixture) wantRows(name string, want ...string) {
	f.Helper()
	rows, err := f.pool.QueryContext(f.Context(), "SELECT * FROM "+f.Dialect.Quote(name)+" ORDER BY 1")
	servers.Must(f, err)
	defer rows.Close()
	names, _ := rows.Columns()
	var got []string
	for rows.Next() {
		cells := make([]any, len(names))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		servers.Must(f, rows.Scan(cells...))
		parts := make([]string, len(names))
		for i, cell := range cells {
			parts[i] = names[i] + "=NULL"
			if value := cell.(*sql.NullString); value.Valid {
				parts[i] = names[i] + "=" + value.String
			}
		}
		got = append(got, strings.Join(parts, " "))
	}
	f.want(got, want...)
}

func (f *fixture) want(got []string, want ...string) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Fatalf("got  %q\nwant %q", got, want)
	}
}

// source describes a PostgreSQL table in schema public, whose first column is its key.
func source(id uint64, name string, columns ...change.Column) *change.Table {
	return &change.Table{ID: id, Schema: "public", Name: name, Engine: postgresEngine, Columns: columns, Key: []int{0}}
}

// topic describes rows that came through Kafka, with no IDs or declarations.
func topic(name string, columns ...change.Column) *change.Table {
	for i := range columns {
		columns[i].ID, columns[i].Declared = 0, change.Declaration{}
	}
	return &change.Table{Name: name, Columns: columns, Key: []int{0}}
}

// field describes a column from a PostgreSQL type, which may be followed by "not null".
func field(id int, name, declaration string) change.Column {
	sql, required := strings.CutSuffix(declaration, " not null")
	return change.Column{
		ID: id, Name: name, Type: PostgreSQL.describe(sql, nil).Type, Nullable: !required, Declared: change.Declaration{SQL: sql},
	}
}

func enum(id int, name, sql string, labels ...string) change.Column {
	column := field(id, name, sql)
	column.Type = PostgreSQL.describe(sql, labels).Type
	return column
}

var id = field(1, "id", "integer not null")
