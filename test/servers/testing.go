package servers

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Patience bounds a wait for something that should take a moment. It is long
// because only a failing test spends it, while a loaded machine needs much of it.
const Patience = 90 * time.Second

// quickJVM trades a broker's peak speed for a fast start and less compiling.
var quickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"}

// NewPostgres starts a server that lasts until the end of the test.
func NewPostgres(t testing.TB, options PostgresOptions) *Postgres {
	t.Helper()
	postgres, err := StartPostgres(t.Context(), options)
	Must(t, err)
	closeAfter(t, &postgres.process, postgres.Close)
	return postgres
}

// NewKafka starts a broker that lasts until the end of the test.
func NewKafka(t testing.TB, options KafkaOptions) *Kafka {
	t.Helper()
	options.JavaFlags = slices.Concat(quickJVM, options.JavaFlags)
	kafka, err := StartKafka(t.Context(), options)
	Must(t, err)
	closeAfter(t, &kafka.process, kafka.Close)
	return kafka
}

// NewWorker starts a worker that lasts until the end of the test.
func NewWorker(t testing.TB, kafka *Kafka, options WorkerOptions) *Worker {
	t.Helper()
	worker, err := StartWorker(t.Context(), kafka, options)
	Must(t, err)
	closeAfter(t, &worker.process, worker.Close)
	return worker
}

// closeAfter closes a server after the test, showing its log if the test failed.
func closeAfter(t testing.TB, p *process, closeServer func() error) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", p.name, p.logTail())
		}
		if err := closeServer(); err != nil {
			t.Error(err)
		}
	})
}

var (
	databaseCount atomic.Int64
	notWord       = regexp.MustCompile(`[^a-z0-9]+`)
)

func databaseName(t testing.TB) string {
	words := notWord.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "_")
	return fmt.Sprintf("t%d_%.30s", databaseCount.Add(1), words)
}

// NewDatabase creates a database with a unique name that is also valid for a
// slot, a role and a topic. Its slots are dropped after the test.
func (p *Postgres) NewDatabase(t testing.TB, clauses ...string) *Database {
	t.Helper()
	database, err := p.CreateDatabase(t.Context(), databaseName(t), clauses...)
	Must(t, err)
	t.Cleanup(func() {
		// Slots are scarce, but one that is still in use must not fail the test.
		_ = database.Run(context.WithoutCancel(t.Context()),
			"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database() AND NOT active")
	})
	return database
}

// Exec is Run for a script that must succeed.
func (d *Database) Exec(t testing.TB, script string) {
	t.Helper()
	Must(t, d.Run(t.Context(), script))
}

// Value is Query for a query that must succeed.
func Value[T any](t testing.TB, d *Database, query string) T {
	t.Helper()
	value, err := Query[T](t.Context(), d, query)
	Must(t, err)
	return value
}

// Eventually fails the test unless check succeeds within [Patience].
func Eventually(t testing.TB, check func(context.Context) error) {
	t.Helper()
	Must(t, Poll(t.Context(), Patience, check))
}

// Must fails the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
