package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/rowtide/rowtide/test/servers"
)

// An arena holds the servers that cells share. Each starts when it is first needed.
type arena struct {
	servers map[string]io.Closer
	workers map[workerKind]*servers.Worker
	names   int
}

func newArena() *arena {
	return &arena{servers: map[string]io.Closer{}, workers: map[workerKind]*servers.Worker{}}
}

func (a *arena) close() (err error) {
	a.dismissWorkers(true)
	for _, server := range a.servers {
		err = errors.Join(err, server.Close())
	}
	return err
}

// newName returns a name for a database or a connector. Those are in every record, so its length does not vary.
func (a *arena) newName() string {
	a.names++
	return fmt.Sprintf("b%05d", a.names)
}

func shared[T io.Closer](a *arena, name string, start func() (T, error)) (T, error) {
	if server, found := a.servers[name]; found {
		return server.(T), nil
	}
	server, err := start()
	if err == nil {
		a.servers[name] = server
	}
	return server, err
}

// A role keeps replicas off their source's server, in whose log later runs would have to read past the writes of earlier ones.
type role string

const (
	asSource  role = "source"
	asReplica role = "replica"
)

func (a *arena) postgres(ctx context.Context, as role) (*servers.Postgres, error) {
	return shared(a, "postgres "+string(as), func() (*servers.Postgres, error) {
		return servers.StartPostgres(ctx, servers.PostgresOptions{Settings: servers.Properties{
			"autovacuum":                "off",  // It would strike at different moments of different runs.
			"max_replication_slots":     "1000", // Every run of a race keeps its slots until the end.
			"max_wal_senders":           "200",
			"max_connections":           "600",
			"max_locks_per_transaction": "256",
		}})
	})
}

func (a *arena) mysql(ctx context.Context, as role, mariaDB bool) (*servers.MySQL, error) {
	return shared(a, fmt.Sprint("mysql ", as, mariaDB), func() (*servers.MySQL, error) {
		redoLog := "innodb-redo-log-capacity"
		if mariaDB {
			redoLog = "innodb-log-file-size"
		}
		settings := servers.Properties{"innodb-buffer-pool-size": "1G", redoLog: "512M"}
		return servers.StartMySQL(ctx, servers.MySQLOptions{MariaDB: mariaDB, Settings: settings})
	})
}

// A broker is Kafka, with a client for its topics and a slow way to reach it.
type broker struct {
	*servers.Kafka
	admin *kadm.Client
	far   *delayer
}

func (a *arena) kafka(ctx context.Context) (*broker, error) {
	return shared(a, "kafka", func() (*broker, error) {
		far, err := newDelayer(ctx)
		if err != nil {
			return nil, err
		}
		// Deleted topics go at once, and not in the middle of a later run.
		settings := servers.Properties{"log.segment.delete.delay.ms": "100"}
		kafka, err := servers.StartKafka(ctx, servers.KafkaOptions{Settings: settings, Listeners: []servers.Protocol{servers.Relayed}, Relay: far.address()})
		if err != nil {
			return nil, errors.Join(err, far.Close())
		}
		go far.serve(kafka.Listener(servers.Relayed))
		client, err := kafka.Client()
		if err != nil {
			return nil, errors.Join(err, far.Close(), kafka.Close())
		}
		return &broker{Kafka: kafka, admin: kadm.NewClient(client), far: far}, nil
	})
}

// address returns where contestants on a network find the broker.
func (b *broker) address(network string) string {
	if network == "far" {
		return b.far.address()
	}
	return b.Address()
}

func (b *broker) Close() error {
	b.admin.Close()
	return errors.Join(b.far.Close(), b.Kafka.Close())
}
