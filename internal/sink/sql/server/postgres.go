package server

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// postgresSession fixes how text is read. A commit must also be durable before the source hears of it, and a first
// copy may be one very long statement.
var postgresSession = fmt.Sprintf(`SET client_encoding = UTF8; SET standard_conforming_strings = on; SET TimeZone = UTC;
	SET DateStyle = 'ISO, MDY'; SET IntervalStyle = postgres; SET lc_monetary = 'C'; SET extra_float_digits = 3;
	SET xmloption = content; SET array_nulls = on; SET client_min_messages = error;
	SET default_transaction_isolation = 'read committed';
	SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET lock_timeout = %d;
	SELECT set_config(name, 'on', false) FROM pg_settings WHERE name = 'synchronous_commit' AND setting = 'off';
	SELECT set_config(name, 'off', false) FROM pg_settings WHERE name = 'jit'`, lockTimeout.Milliseconds())

// postgresConn prepares only its looks at the catalog. Any other statement is planned for the tables and the rows as they are.
type postgresConn struct {
	wire *pgconn.PgConn
	// The statements that will share one round trip are those of the batch, and then those of the script. The latter have no
	// arguments, so they can also travel with a COPY, which no batch takes.
	batch  *pgconn.Batch
	script []string
	// prepared holds the queries of Look, by their text.
	prepared map[string]*pgconn.StatementDescription
}

func (a postgresAddress) Connect(ctx context.Context, _ Purpose) (Conn, error) {
	wire, err := pgconn.ConnectConfig(ctx, a.config.Copy())
	if err != nil {
		return nil, classifyPostgres(err, true)
	}
	conn := &postgresConn{wire: wire, prepared: map[string]*pgconn.StatementDescription{}}
	if err := conn.Exec(ctx, postgresSession); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (*postgresConn) Dialect() schema.Dialect { return schema.PostgreSQL }

func (c *postgresConn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.wire.Close(ctx) // The socket is closed in any case.
}

func (c *postgresConn) Exec(ctx context.Context, statement string, arguments ...string) error {
	if len(arguments) > 0 {
		_, err := c.finish(ctx, statement, asValues(arguments))
		return err
	}
	script, err := c.endScript(ctx, statement)
	if err != nil {
		return err
	}
	return c.classify(c.wire.Exec(ctx, script).Close())
}

func (c *postgresConn) Copy(ctx context.Context, script string, rows io.Reader) (int64, error) {
	script, err := c.endScript(ctx, script)
	if err != nil {
		return 0, err
	}
	tag, err := c.wire.CopyFrom(ctx, rows, script)
	return tag.RowsAffected(), c.classify(err)
}

func (c *postgresConn) Query(ctx context.Context, query string, arguments ...string) ([][]string, error) {
	result, err := c.finish(ctx, query, asValues(arguments))
	if err != nil {
		return nil, err
	}
	return textOf(result), nil
}

// Look implements schema.Looker. To plan such a query takes several times as long as to run it.
func (c *postgresConn) Look(ctx context.Context, queries []string, arguments ...string) ([][][]string, error) {
	for _, query := range queries {
		if err := c.prepare(ctx, query); err != nil {
			return nil, err
		}
	}
	c.batchScript()
	values, _ := encode(asValues(arguments))
	for _, query := range queries {
		c.batch.ExecPrepared(c.prepared[query].Name, values, nil, nil)
	}
	results, err := c.runBatch(ctx)
	if err != nil {
		return nil, err
	}
	var found [][][]string
	for _, result := range results[len(results)-len(queries):] {
		found = append(found, textOf(result))
	}
	return found, nil
}

func (c *postgresConn) prepare(ctx context.Context, query string) error {
	if c.prepared[query] != nil {
		return nil
	}
	statement, err := c.wire.Prepare(ctx, fmt.Sprint("_rowtide_", len(c.prepared)), query, nil)
	if err == nil {
		c.prepared[query] = statement
	}
	return c.classify(err)
}

func textOf(result *pgconn.Result) [][]string {
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, value := range row {
			rows[i] = append(rows[i], string(value))
		}
	}
	return rows
}

// Run takes a string as a value's text, and a []byte as its binary form.
func (c *postgresConn) Run(ctx context.Context, statement string, arguments []driver.Value) (int64, error) {
	result, err := c.finish(ctx, statement, arguments)
	if err != nil {
		return 0, err
	}
	return result.CommandTag.RowsAffected(), nil
}

func (c *postgresConn) Send(_ context.Context, statement string, arguments []driver.Value) error {
	if len(arguments) == 0 {
		c.script = append(c.script, statement)
	} else {
		c.addToBatch(statement, arguments)
	}
	return nil
}

func (c *postgresConn) Wait(ctx context.Context) error {
	if c.batch == nil && len(c.script) == 0 {
		return nil
	}
	c.batchScript()
	_, err := c.runBatch(ctx)
	return err
}

// batchScript leaves all that is unsent in the batch.
func (c *postgresConn) batchScript() {
	if c.batch == nil {
		c.batch = &pgconn.Batch{}
	}
	for _, statement := range c.script {
		c.batch.ExecParams(statement, nil, nil, nil, nil)
	}
	c.script = nil
}

func (c *postgresConn) addToBatch(statement string, arguments []driver.Value) {
	c.batchScript()
	values, formats := encode(arguments)
	c.batch.ExecParams(statement, values, nil, formats, nil)
}

// finish runs a statement after all that is unsent, in one round trip.
func (c *postgresConn) finish(ctx context.Context, statement string, arguments []driver.Value) (*pgconn.Result, error) {
	c.addToBatch(statement, arguments)
	results, err := c.runBatch(ctx)
	if err != nil {
		return nil, err
	}
	return results[len(results)-1], nil
}

func (c *postgresConn) runBatch(ctx context.Context) ([]*pgconn.Result, error) {
	results, err := c.wire.ExecBatch(ctx, c.batch).ReadAll()
	c.batch = nil
	return results, c.classify(err)
}

// endScript returns what to run in the place of some statements, so that they follow all that is unsent.
func (c *postgresConn) endScript(ctx context.Context, statements string) (string, error) {
	if c.batch != nil {
		return statements, c.Wait(ctx)
	}
	statements, c.script = strings.Join(append(c.script, statements), "; "), nil
	return statements, nil
}

func encode(arguments []driver.Value) (values [][]byte, formats []int16) {
	values, formats = make([][]byte, len(arguments)), make([]int16, len(arguments))
	for i, argument := range arguments {
		switch argument := argument.(type) {
		case string:
			values[i] = append([]byte{}, argument...)
		case []byte:
			values[i], formats[i] = argument, pgtype.BinaryFormatCode
		}
	}
	return values, formats
}

func (c *postgresConn) Mark(ctx context.Context, number int64) error {
	return c.Exec(ctx, fmt.Sprintf("SELECT pg_advisory_lock(%d)", number))
}

func (c *postgresConn) Evict(ctx context.Context, number int64) error {
	// A session whose client does not read needs a second signal, since it waits to tell the client of the first.
	const mostSignals, pause = 100, 20 * time.Millisecond
	for range mostSignals {
		if ended, err := c.Query(ctx, fmt.Sprintf("SELECT pg_terminate_backend(pid) "+markHolders, number)); len(ended) == 0 || err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return nil
}

func (c *postgresConn) Marked(ctx context.Context, number int64) (bool, error) {
	holders, err := c.Query(ctx, fmt.Sprintf("SELECT pid "+markHolders, number))
	return len(holders) > 0, err
}

const markHolders = `FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::int8 << 32 | objid::int8) = %d
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

func (c *postgresConn) Check(ctx context.Context, creates bool) (fault.Problems, error) {
	rows, err := c.Query(ctx, `SELECT pg_is_in_recovery()::text, current_setting('transaction_read_only'),
		quote_ident(current_user), coalesce(quote_ident(current_schema()), ''),
		coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)::text`)
	if err != nil {
		return nil, err
	}
	standby, writesOff, user, namespace, mayCreate := rows[0][0], rows[0][1], rows[0][2], rows[0][3], rows[0][4]
	switch {
	case standby == "true":
		return readOnly("the target is a standby, which takes no writes; name its primary in the URL"), nil
	case writesOff == "on":
		return readOnly("the target is read-only; run: ALTER ROLE " + user + " SET default_transaction_read_only = off"), nil
	case namespace == "":
		return fault.Problems{problem("no schema in the target's search path exists and may be used; run: CREATE SCHEMA " +
			"with the name in currentSchema and AUTHORIZATION " + user)}, nil
	case creates && mayCreate != "true":
		return fault.Problems{problem(
			user + " may not create tables in the target; run: GRANT CREATE ON SCHEMA " + namespace + " TO " + user)}, nil
	default:
		return nil, nil
	}
}
