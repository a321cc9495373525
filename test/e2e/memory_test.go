//go:build integration

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

const memoryLimit = 160 << 20

func TestSoakTransactionLargerThanMemoryStreamsThrough(t *testing.T) {
	t.Parallel()
	const rows, width = 200_000, 2000
	streamLargeTransaction(t, rows, width)
}

// streamLargeTransaction commits rows with so many bytes of text each, around a
// savepoint that is rolled back.
func streamLargeTransaction(t *testing.T, rows, width int) {
	t.Helper()
	r := rig.New(t, rig.Options{
		Postgres: servers.NewPostgres(t, servers.PostgresOptions{}),
		Worker:   servers.Properties{"producer.compression.type": "lz4"},
	})
	r.Exec("CREATE TABLE wide (id int PRIMARY KEY, text text)")
	r.Start()
	r.Exec(`BEGIN;
		INSERT INTO wide SELECT n, repeat('x', %[2]d) FROM generate_series(1, %[1]d / 2) n;
		SAVEPOINT s;
		INSERT INTO wide SELECT -n, 'rolled back' FROM generate_series(1, %[1]d / 10) n;
		ROLLBACK TO s;
		INSERT INTO wide SELECT n, repeat('x', %[2]d) FROM generate_series(%[1]d / 2 + 1, %[1]d) n;
		COMMIT`, rows, width)
	r.Sync()
	wantBoundedMemory(t, r)

	text, count := strings.Repeat("x", width), 0
	r.Scan(func(record *kgo.Record) {
		count++
		want := fmt.Sprintf(`{"before":null,"after":{"id":%d,"text":"%s"},`, count, text)
		if !strings.HasPrefix(string(record.Value), want) {
			t.Fatalf("record %d is %.100s", count, record.Value)
		}
	}, r.Topic("wide"))
	if count != rows {
		t.Errorf("got %d records, want %d", count, rows)
	}
}

func wantBoundedMemory(t *testing.T, r *rig.Rig) {
	t.Helper()
	peak, err := r.Worker.PeakMemory()
	servers.Must(t, err)
	t.Logf("peak memory: %d MiB", peak>>20)
	if peak > memoryLimit {
		t.Errorf("the worker held %d MiB, want at most %d", peak>>20, memoryLimit>>20)
	}
}
