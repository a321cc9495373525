//go:build integration

package replica

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestMirrorKilledUnderWritesEqualsItsSourceAndItsTotalNeverWavers(t *testing.T) {
	eachMirror(t, killUnderWrites, targets.ClickHouse)
}

func killUnderWrites(t *testing.T, r *replica) {
	t.Helper()
	history.Prepare(t, r.source)
	r.begin(createBank + "INSERT INTO ledger VALUES (0)")
	stopChurn, stopTransfers := history.Churn(t, r.source), transferSteadily(t, r.source)
	auditSteadily(t, r.target)
	for range 3 {
		r.awaitTransfer() // So each kill hits a pipeline that is delivering.
		r.kill()
		r.start()
	}
	stopChurn()
	stopTransfers()
	r.awaitEqual()
}

// intercept makes the URL of a PostgreSQL database lead through a proxy.
func intercept(t *testing.T, url *string) *rig.Proxy {
	t.Helper()
	server := servers.SharedPostgres(t)
	proxy := rig.NewProxy(t, server.Address())
	*url = strings.Replace(*url, server.Address(), proxy.Address, 1)
	return proxy
}

func TestMirrorOutlastsLostConnectionsAtEitherEnd(t *testing.T) {
	t.Parallel()
	r, mirror := newMirrored(t, targets.Postgres)
	ends := []*rig.Proxy{intercept(t, &mirror.source), intercept(t, &mirror.sink)}
	r.begin(createBank)
	stopTransfers := transferSteadily(t, r.source)
	auditSteadily(t, r.target)
	for _, end := range slices.Repeat(ends, 3) {
		r.awaitTransfer()
		end.HoldAfter(1 + rand.N(500)) // The server has then acted on a request whose reply is lost.
		r.await(end.Holding)
		end.Sever()
	}
	stopTransfers()
	r.awaitEqual()
}

func TestMirrorKilledDuringItsFirstCopyEqualsItsSource(t *testing.T) {
	eachKind(t, func(t *testing.T, kind targets.Kind) {
		r, mirror := newMirrored(t, kind)
		proxy := intercept(t, &mirror.source)
		r.exec(`CREATE TABLE pages (id int PRIMARY KEY, body text); CREATE TABLE visits (page int); ALTER TABLE visits REPLICA IDENTITY FULL;
			INSERT INTO pages SELECT id, repeat(md5(id::text), 50) FROM generate_series(1, 4000) id; INSERT INTO visits VALUES (1), (1)`)
		for round, megabytes := range []int{2, 4} { // Of more than six.
			proxy.HoldAfter(megabytes << 20)
			r.start()
			r.await(proxy.Holding)
			r.exec(fmt.Sprintf("DELETE FROM pages WHERE id %% 100 = %d; UPDATE pages SET body = 'new' WHERE id = 50 + %[1]d", round))
			r.kill()
			proxy.Sever()
		}
		r.start()
		r.awaitEqual()
	}, targets.ClickHouse)
}

func TestHalfOfALargeTransactionIsNeverVisible(t *testing.T) {
	eachKind(t, func(t *testing.T, kind targets.Kind) {
		r, mirror := newMirrored(t, kind)
		proxy := intercept(t, &mirror.source)
		r.begin(createBank + "CREATE TABLE statements (id int PRIMARY KEY, body text); INSERT INTO statements VALUES (0, '')")
		auditSteadily(t, r.target)

		proxy.HoldAfter(20 << 20)
		r.exec(`BEGIN; UPDATE checking SET balance = balance - 1;
			INSERT INTO statements SELECT id, repeat(md5(id::text), 60) FROM generate_series(1, 12000) id;
			UPDATE savings SET balance = balance + 1; COMMIT`)
		r.await(proxy.Holding)
		r.kill()
		r.target.Want(t, "SELECT count(*) FROM statements", "1")
		proxy.Sever()
		r.start()
		r.awaitAbove("SELECT count(*) FROM statements", 1)
		r.awaitEqual()
	}, targets.ClickHouse)
}

func TestThawedMirrorChangesNothingBehindItsSuccessor(t *testing.T) {
	eachKind(t, func(t *testing.T, kind targets.Kind) {
		r, mirror := newMirrored(t, kind)
		r.begin(createBank)
		r.follow(fmt.Sprintf(transfer, 1, 1, 1))
		zombie := mirror.command
		servers.Eventually(t, func(ctx context.Context) error {
			// A process that is frozen inside a write to SQLite keeps every successor out.
			servers.Must(t, zombie.Freeze())
			err := r.target.Run(ctx, "CREATE TABLE probe (id int)")
			if err != nil {
				servers.Must(t, zombie.Thaw())
			}
			return err
		})

		// The zombie will find this transfer waiting in its socket.
		r.exec(fmt.Sprintf(transfer, 2, 1, 1))
		r.replace(mirror)
		r.follow(fmt.Sprintf(transfer, 3, 1, 1))

		servers.Must(t, zombie.Thaw())
		zombie.WantExit(t, servers.ExitFenced)
		servers.Must(t, compare(t.Context(), r.source, r.target))
		r.follow(fmt.Sprintf(transfer, 4, 1, 1))
	}, targets.ClickHouse)
}

// replace starts a successor to a frozen mirror, once the source has sent that every commit so far.
func (r *replica) replace(frozen *mirror) {
	r.t.Helper()
	const sender = " FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid WHERE database = current_database()"
	awaitTrue(r.t, r.source, "SELECT sent_lsn >= '"+servers.Value[string](r.t, r.source, "SELECT pg_current_wal_lsn()::text")+"'"+sender)
	r.exec("SELECT pg_terminate_backend(pid)" + sender)
	frozen.command = nil
	r.start()
}

func TestTruncateIsABarrierAcrossPartitionsAndKills(t *testing.T) {
	eachKind(t, func(t *testing.T, kind targets.Kind) {
		r, relay := newRelayed(t, kind)
		relay.partition(3)
		const insert = "INSERT INTO tickets (body) SELECT md5(n::text) FROM generate_series(1, 500) n;"
		r.begin("CREATE TABLE tickets (id serial PRIMARY KEY, body text);" + insert)
		if partitions := relay.Extent(relay.Topic("tickets")).Written; len(partitions) != 3 {
			t.Fatalf("the topic has the partitions %v, want three", partitions)
		}
		for range 2 {
			// No id comes twice, so a row that a late truncate takes stays lost, and one that it misses stays behind.
			last := servers.Value[int64](t, r.source, "SELECT max(id) FROM tickets")
			r.lag(strings.Repeat(insert+"TRUNCATE tickets;", 4) + insert)
			r.awaitAbove("SELECT coalesce(max(id), 0) FROM tickets", last)
			r.kill()
			r.exec(insert)
			r.start()
			r.awaitEqual()
		}
	})
}

func TestSinkKilledUnderWritesAppliesEachRecordOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, kind targets.Kind) {
		r, relay := newRelayed(t, kind)
		relay.appendOnly()
		r.begin("CREATE TABLE journal (entry serial); ALTER TABLE journal REPLICA IDENTITY FULL; INSERT INTO journal DEFAULT VALUES")
		stopWriting := repeat(t, func(ctx context.Context) error {
			_, err := servers.Query[int](ctx, r.source, "INSERT INTO journal DEFAULT VALUES RETURNING entry")
			return err
		})
		for range 3 {
			r.awaitTransfer()
			r.kill()
			r.start()
		}
		stopWriting()
		r.awaitEqual()
	}, targets.ClickHouse)
}

func TestPipelineThatStartsWhileItsTargetIsReadOnlyWaits(t *testing.T) {
	t.Parallel()
	r, _ := newMirrored(t, targets.Postgres)
	r.begin("CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (1)")
	r.stop()
	name, err := r.target.Value(t.Context(), "SELECT current_database()::text")
	servers.Must(t, err)
	const setReadOnly = "BEGIN READ WRITE; ALTER DATABASE %s SET default_transaction_read_only = %t; COMMIT"
	r.target.Exec(t, fmt.Sprintf(setReadOnly, name, true))
	r.exec("INSERT INTO items VALUES (2)")

	r.start()
	r.await(func(context.Context) error {
		if !strings.Contains(r.log(), "read-only") {
			return errors.New("no outage is logged")
		}
		return nil
	})
	r.target.Exec(t, fmt.Sprintf(setReadOnly, name, false))
	r.awaitEqual()
}
