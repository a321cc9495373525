package main

import (
	"context"
	"database/sql"

	"github.com/rowtide/rowtide/test/servers"
)

var mysqlDialect = dialect{types: map[kind]string{
	bigintKind: "bigint", intKind: "int", wordKind: "varchar(60)", textKind: "mediumtext", moneyKind: "decimal(12,2)", decimalKind: "decimal(30,10)",
	doubleKind: "double", booleanKind: "boolean", timestampKind: "timestamp(6) NULL", uuidKind: "char(36)", jsonKind: "json",
	intArrayKind: "json", textArrayKind: "json",
}}

// A mysqlStore is in MySQL or MariaDB.
type mysqlStore struct {
	sqlWriter
	database *servers.MySQLDatabase
	// historyBroker is where Debezium keeps the tables' definitions. It is empty where only Rowtide captures.
	historyBroker string
}

func (r *race) openMySQL(ctx context.Context, d *dataset) error {
	database, pool, err := r.newMySQLDatabase(ctx, asSource, r.source == "mariadb")
	if err != nil {
		return err
	}
	store := mysqlStore{database: database}
	if store.sqlWriter, err = newSQLWriter(ctx, pool, mysqlDialect, d); err != nil {
		return err
	}
	if r.sink == "to-kafka" {
		kafka, err := r.arena.kafka(ctx)
		if err != nil {
			return err
		}
		store.historyBroker = kafka.address(r.network)
	}
	d.store, d.server = store, database.Server
	d.route, err = r.routeTo(ctx, database.Server.Address())
	return err
}

// newMySQLDatabase creates a database that lasts until the end of the race.
func (r *race) newMySQLDatabase(ctx context.Context, as role, mariaDB bool) (*servers.MySQLDatabase, *sql.DB, error) {
	server, err := r.arena.mysql(ctx, as, mariaDB)
	if err != nil {
		return nil, nil, err
	}
	database := &servers.MySQLDatabase{Server: server, Name: r.arena.newName()}
	pool, err := database.Open()
	if err != nil {
		return nil, nil, err
	}
	r.atEnd(func(ctx context.Context) error {
		pool.Close()
		return server.Admin().Run(ctx, "DROP DATABASE IF EXISTS "+database.Name)
	})
	return database, pool, server.Admin().Run(ctx, "CREATE DATABASE "+database.Name)
}

// settle has InnoDB write its dirty pages.
func (m mysqlStore) settle(ctx context.Context) error {
	_, err := m.pool.ExecContext(ctx, "FLUSH LOCAL TABLES "+mainTable+" FOR EXPORT; UNLOCK TABLES")
	return err
}

func (m mysqlStore) connector(name string) servers.Properties {
	config := m.database.Connector().With(servers.Properties{"topic.prefix": name, "include.schema.changes": "false"})
	if m.historyBroker != "" {
		config["schema.history.internal.kafka.bootstrap.servers"] = m.historyBroker
		config["schema.history.internal.kafka.topic"] = name + "-history"
	}
	return config
}

func (m mysqlStore) namespace() string { return m.database.Name }
