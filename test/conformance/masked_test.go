//go:build integration

package conformance

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// Recordings mask positions and times, so these tests hold them against PostgreSQL.

// A witnessed transaction is one as PostgreSQL's own decoder reports it.
type witnessed struct {
	ID        int64
	Rows      []rig.LSN
	End       rig.LSN
	Committed time.Time
}

const witnessQuery = `
	SELECT json_agg(transactions ORDER BY "end") FROM (
		SELECT xid::text::bigint AS id,
			array_agg(lsn - '0/0' ORDER BY lsn) FILTER (WHERE data LIKE 'table %') AS rows,
			max(lsn - '0/0') AS "end",
			max(substring(data FROM '^COMMIT .*at (.*)\)')::timestamptz) AS committed
		FROM pg_logical_slot_peek_changes(current_database() || '_witness', NULL, NULL, 'include-timestamp', 'on', 'skip-empty-xacts', 'on')
		GROUP BY 1
	) transactions`

func TestStreamedPositionsAndTimesAreThoseOfTheLog(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Config["provide.transaction.metadata"] = "true"
	r.Config["tombstones.on.delete"] = "false"
	r.Exec(`CREATE TABLE t (id int PRIMARY KEY, n int) WITH (autovacuum_enabled = false);
		SELECT pg_create_logical_replication_slot(current_database() || '_witness', 'test_decoding')`)
	r.Start()
	r.Exec(`INSERT INTO t VALUES (1), (2);
		BEGIN; UPDATE t SET n = 1 WHERE id = 2; SAVEPOINT s; DELETE FROM t WHERE id = 1; COMMIT;
		INSERT INTO t VALUES (3)`)
	r.Sync()

	transactions := servers.Value[[]witnessed](t, r.Database, witnessQuery)
	events, boundaries := r.Events("t"), r.Records(r.Name+".transaction")
	if len(transactions) != 3 || len(events) != 5 || len(boundaries) != 6 {
		t.Fatalf("got %d transactions, %d events and %d boundaries, want 3, 5 and 6", len(transactions), len(events), len(boundaries))
	}
	for i, transaction := range transactions {
		for _, lsn := range transaction.Rows {
			event := events[0]
			events = events[1:]
			equal(t, "source.lsn", event.Source.LSN, lsn)
			equal(t, "source.txId", event.Source.TxID, transaction.ID)
			equal(t, "the source's times", event.Source.Times, timesOf(transaction.Committed))
			equal(t, "transaction.id", event.Transaction.ID, fmt.Sprintf("%d:%d", transaction.ID, lsn))
			timesWithin(t, "the envelope's times", event.Times, transaction.Committed, time.Now())
			if i > 0 {
				equal(t, "source.sequence", event.Source.Sequence, fmt.Sprintf(`["%d","%d"]`, transactions[i-1].End, lsn))
			}
		}
		for j, lsn := range []rig.LSN{transaction.Rows[0], transaction.End} {
			var boundary struct {
				ID string
				rig.Times
			}
			servers.Must(t, json.Unmarshal(boundaries[2*i+j].Value, &boundary))
			equal(t, "a boundary's id", boundary.ID, fmt.Sprintf("%d:%d", transaction.ID, lsn))
			equal(t, "a boundary's ts_ms", boundary.Millis, transaction.Committed.UnixMilli())
		}
	}
}

func TestSnapshotPositionsAndTimesAreThoseOfItsStart(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Exec("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
	const transactionID = "SELECT txid_current()"
	earliestID, earliestLSN, earliest := servers.Value[int64](t, r.Database, transactionID), r.Mark(), time.Now()
	r.Start()
	latestID, latestLSN, latest := servers.Value[int64](t, r.Database, transactionID), r.Mark(), time.Now()
	r.WantEvents("t", `r {"id":1}`, `r {"id":2}`)

	events := r.Events("t")
	for _, event := range events {
		within(t, "source.lsn", event.Source.LSN, earliestLSN, latestLSN)
		within(t, "source.txId", event.Source.TxID, earliestID, latestID)
		equal(t, "a later row's source.lsn", event.Source.LSN, events[0].Source.LSN)
		equal(t, "source.sequence", event.Source.Sequence, fmt.Sprintf(`[null,"%d"]`, event.Source.LSN))
		timesWithin(t, "the source's times", event.Source.Times, earliest, latest)
		timesWithin(t, "the envelope's times", event.Times, time.UnixMicro(event.Source.Micros), time.Now())
	}
}

func timesOf(instant time.Time) rig.Times {
	return rig.Times{Millis: instant.UnixMilli(), Micros: instant.UnixMicro(), Nanos: instant.UnixNano()}
}

func timesWithin(t *testing.T, what string, got rig.Times, earliest, latest time.Time) {
	t.Helper()
	equal(t, what, got, timesOf(time.Unix(0, got.Nanos)))
	within(t, what, got.Micros, earliest.UnixMicro(), latest.UnixMicro())
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func within[T ~int64](t *testing.T, what string, got, least, most T) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %d, want %d to %d", what, got, least, most)
	}
}
