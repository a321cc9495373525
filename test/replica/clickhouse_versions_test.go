//go:build integration

package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// In each test here, a version that came from an offset, a log position or a clock would let an old row win.

const createCounters = "CREATE TABLE counters (id int PRIMARY KEY, n int); INSERT INTO counters SELECT generate_series(1, 30), 0;"

const count = "UPDATE counters SET n = n + 1;"

// begin runs a script in a transaction, and leaves that open.
func begin(t *testing.T, source *servers.Database, script string) pgx.Tx {
	t.Helper()
	connection, err := source.Connect(t.Context())
	servers.Must(t, err)
	t.Cleanup(func() { _ = connection.Close(context.WithoutCancel(t.Context())) })
	transaction, err := connection.Begin(t.Context())
	servers.Must(t, err)
	_, err = transaction.Exec(t.Context(), script)
	servers.Must(t, err)
	return transaction
}

func TestClickHouseFollowsKeysToAddedPartitions(t *testing.T) {
	t.Parallel()
	r, relay := newRelayed(t, targets.ClickHouse)
	r.begin(createCounters)
	r.follow(strings.Repeat(count, 5))

	topic := relay.Topic("counters")
	relay.Stop()
	added, err := relay.Admin().CreatePartitions(t.Context(), 2, topic)
	servers.Must(t, errors.Join(err, added.Error()))
	servers.Eventually(t, func(context.Context) error {
		if partitions := relay.Extent(topic).Written; len(partitions) != 3 {
			return fmt.Errorf("the topic has the partitions %v, want three", partitions)
		}
		return nil
	})
	relay.Resume()
	r.follow(count + "DELETE FROM counters WHERE id > 15")
	if ends := relay.Extent(topic).Written; ends[1] == 0 || ends[2] == 0 {
		t.Errorf("the partitions end at %v, so no key has moved", ends)
	}
}

func TestClickHouseFollowsARecreatedTopic(t *testing.T) {
	t.Parallel()
	r, relay := newRelayed(t, targets.ClickHouse)
	r.begin(createCounters)
	r.follow(strings.Repeat(count, 5))

	topic := relay.Topic("counters")
	r.stop()
	relay.Stop()
	servers.DeleteTopic(t, relay.Admin(), topic)
	_, err := relay.Worker.Expect(t.Context(), http.MethodPatch, "/connectors/"+relay.sinkName+"/offsets",
		json.RawMessage(fmt.Sprintf(`{"offsets": [{"partition": {"kafka_topic": %q, "kafka_partition": 0}, "offset": null}]}`, topic)))
	servers.Must(t, err)
	relay.Resume()
	r.exec(count + "DELETE FROM counters WHERE id > 15")
	r.start()
	r.awaitEqual()
}

func TestClickHouseIsEqualAfterAReplayOfDeletesAndReinserts(t *testing.T) {
	t.Parallel()
	r, relay := newRelayed(t, targets.ClickHouse)
	r.begin(createCounters)
	r.follow("TRUNCATE counters; INSERT INTO counters SELECT generate_series(11, 40), 1")
	r.follow("DELETE FROM counters WHERE id > 20; INSERT INTO counters SELECT generate_series(31, 40), 2")

	r.stop()
	_, err := relay.Worker.Expect(t.Context(), http.MethodDelete, "/connectors/"+relay.sinkName+"/offsets", nil)
	servers.Must(t, err)
	const oldest = "SELECT min(_cdc_version) FROM counters FINAL WHERE _cdc_deleted = 0"
	newest, err := r.target.Number(t.Context(), "SELECT max(_cdc_version) FROM counters")
	servers.Must(t, err)
	r.start()
	r.follow("INSERT INTO counters VALUES (99, 0)")
	r.awaitAbove(oldest, newest) // So the replay did happen.
}

func TestClickHouseRanksATransactionByItsCommit(t *testing.T) {
	eachClickHouse(t, func(t *testing.T, r *replica) {
		r.begin(createCounters)
		early := begin(t, r.source, "UPDATE counters SET n = -1 WHERE id = 1")
		r.follow("UPDATE counters SET n = 5 WHERE id > 1; DELETE FROM counters WHERE id = 3")
		_, err := early.Exec(t.Context(), "UPDATE counters SET n = -1 WHERE id = 2; INSERT INTO counters VALUES (3, -1); DELETE FROM counters WHERE id = 4")
		servers.Must(t, errors.Join(err, early.Commit(t.Context())))
		r.awaitEqual()
	})
}

func TestClickHouseOutranksItsOldRowsAfterLosingItsState(t *testing.T) {
	eachClickHouse(t, func(t *testing.T, r *replica) {
		r.begin(createCounters)
		for range 2 { // Each run has a higher epoch.
			r.lag(count)
			r.awaitEqual()
		}
		r.stop()
		state, err := r.target.Query(t.Context(), "SELECT name FROM system.tables WHERE database = currentDatabase() AND startsWith(name, '_rowtide')")
		if len(state) == 0 {
			t.Fatalf("found no state to lose: %v", err)
		}
		for _, table := range state {
			r.target.Exec(t, "DROP TABLE "+*table[0]+" SYNC")
		}
		r.exec(count + "DELETE FROM counters WHERE id > 15")
		r.start()
		r.awaitEqual()
		r.follow(count)
	})
}
