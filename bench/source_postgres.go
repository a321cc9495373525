package main

import (
	"context"
	"database/sql"
	"iter"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // Registers the driver "pgx".

	"github.com/rowtide/rowtide/test/servers"
)

var postgresDialect = dialect{bracedArrays: true, types: map[kind]string{
	bigintKind: "bigint", intKind: "int", wordKind: "text", textKind: "text", moneyKind: "numeric(12,2)", decimalKind: "numeric(30,10)",
	doubleKind: "float8", booleanKind: "boolean", timestampKind: "timestamptz", uuidKind: "uuid", jsonKind: "jsonb",
	intArrayKind: "int[]", textArrayKind: "text[]",
}}

type postgresStore struct {
	sqlWriter
	database *servers.Database
}

func (r *race) openPostgres(ctx context.Context, d *dataset) error {
	database, pool, err := r.newPostgresDatabase(ctx, asSource)
	if err != nil {
		return err
	}
	writer, err := newSQLWriter(ctx, pool, postgresDialect, d)
	if err != nil {
		return err
	}
	if r.does("sink") && r.shape == "wide" { // Debezium's sink fails on the placeholder of an unchanged value.
		if _, err := pool.ExecContext(ctx, "ALTER TABLE "+mainTable+" REPLICA IDENTITY FULL"); err != nil {
			return err
		}
	}
	d.store, d.server = postgresStore{writer, database}, database.Server
	d.route, err = r.routeTo(ctx, database.Server.Address())
	return err
}

// newPostgresDatabase creates a database that lasts until the end of the race. Its slots go with it.
func (r *race) newPostgresDatabase(ctx context.Context, as role) (*servers.Database, *sql.DB, error) {
	server, err := r.arena.postgres(ctx, as)
	if err != nil {
		return nil, nil, err
	}
	database, err := server.CreateDatabase(ctx, r.arena.newName())
	if err != nil {
		return nil, nil, err
	}
	pool, err := sql.Open("pgx", database.URL()+"?default_query_exec_mode=simple_protocol")
	if err != nil {
		return nil, nil, err
	}
	r.atEnd(func(ctx context.Context) error {
		pool.Close()
		return servers.Poll(ctx, servers.Patience, func(ctx context.Context) error {
			return server.Admin().Run(ctx, "DROP DATABASE "+database.Name+" WITH (FORCE)")
		})
	})
	return database, pool, nil
}

// write loads rows with COPY. Changes that are to be streamed never use it, since its log records are cheaper to decode.
func (p postgresStore) write(ctx context.Context, statements iter.Seq[statement]) error {
	for s := range statements {
		if s.operation == loaded {
			return p.load(ctx, statements)
		}
		break
	}
	return p.sqlWriter.write(ctx, statements)
}

func (p postgresStore) load(ctx context.Context, statements iter.Seq[statement]) error {
	connection, err := p.database.Connect(ctx)
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	for s := range statements {
		var lines strings.Builder
		for id := range s.ids() {
			lines.WriteString(p.row(p.shape, id, "\t") + "\n")
		}
		if _, err := connection.PgConn().CopyFrom(ctx, strings.NewReader(lines.String()), "COPY "+s.table+" FROM STDIN"); err != nil {
			return err
		}
	}
	_, err = connection.Exec(ctx, "VACUUM ANALYZE")
	return err
}

func (p postgresStore) settle(ctx context.Context) error {
	_, err := p.pool.ExecContext(ctx, "CHECKPOINT")
	return err
}

func (p postgresStore) connector(name string) servers.Properties {
	return p.database.Connector().With(servers.Properties{
		"topic.prefix": name, "slot.name": name, "publication.name": name, "publication.autocreate.mode": "filtered",
	})
}

func (postgresStore) namespace() string { return "public" }
