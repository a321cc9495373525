//go:build integration

package couchbase

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/test/dcp"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

func TestRebalancesLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	cluster, source := standIn(t, replicated)
	cluster.Rebalance(0)
	c := newConnector(t, source, servers.Properties{"key.converter": stringConverter})
	c.Register()
	awaitKey(c, cluster.IDIn(0, "first"))
	for step, nodes := range [][]int{{0, 1, 2}, {1, 2}, {2}} { // The seed node leaves.
		setEverywhere(cluster, fmt.Sprintf("before%d-", step), step)
		cluster.Rebalance(nodes...)
		after := fmt.Sprintf("after%d-", step)
		setEverywhere(cluster, after, step)
		for vbucket := range cluster.HighSeqnos() {
			awaitKey(c, cluster.IDIn(vbucket, after))
		}
	}

	var keys []string
	for _, record := range c.Records(c.Topic("orders")) {
		keys = append(keys, string(record.Key))
	}
	slices.Sort(keys)
	servers.Must(t, rig.Compare(slices.Sorted(maps.Keys(cluster.Documents(orders))), keys))
}

func TestStalledSinkPausesTheServerAndThenCatchesUp(t *testing.T) {
	t.Parallel()
	cluster, source := standIn(t, dcp.Options{NoopInterval: 20 * time.Millisecond})
	m := startMirror(t, source, targets.Postgres, servers.Properties{"couchbase.flow.control.buffer": "1m"})
	converge(t, cluster, m.replica)
	blocker, err := pgx.Connect(t.Context(), m.URL)
	servers.Must(t, err)
	defer blocker.Close(t.Context())
	_, err = blocker.Exec(t.Context(), "BEGIN; LOCK TABLE sales.orders")
	servers.Must(t, err)

	// Each document is rewritten only once it has been sent, so none is spared the trip.
	const documents, mostBuffered = 40, 512 << 20
	var noise strings.Builder
	for noise.Len() < 100<<10 {
		noise.WriteString(rand.Text())
	}
	for n, stalled := 2, false; !stalled; n++ {
		if n*documents*noise.Len() > mostBuffered {
			t.Fatalf("the mirror took %d MiB while its sink was stalled", mostBuffered>>20)
		}
		before := cluster.Stats()
		for id := range documents {
			cluster.Set(orders, fmt.Sprint(id), fmt.Sprintf(`{"n":%d,"noise":%q}`, n, noise.String()))
		}
		// A client that answers so many noops has had the time to acknowledge what it meant to.
		const patience = 25
		awaitStats(t, cluster, func(now dcp.Stats) bool {
			if now.Documents >= before.Documents+documents {
				return true
			}
			stalled = now.Paused > 0 && now.NoopReplies > before.NoopReplies+patience
			return stalled
		})
	}

	_, err = blocker.Exec(t.Context(), "COMMIT")
	servers.Must(t, err)
	converge(t, cluster, m.replica)
}

func TestEphemeralBucketIsMirroredWithoutWaitingForADisk(t *testing.T) {
	t.Parallel()
	cluster, source := standIn(t, dcp.Options{Ephemeral: true})
	converge(t, cluster, startMirror(t, source, targets.SQLite, servers.Properties{"couchbase.persistence.polling.interval": "0"}).replica)

	// By default the bucket is asked for its type, and an answer that is lost must not be taken for a no.
	entrance := rig.NewProxy(t, source.Address())
	address, err := cluster.Entrance(int(entrance.Port()))
	servers.Must(t, err)
	entrance.Redirect(address)
	asksForType := func(request []byte) bool { return bytes.HasSuffix(request, []byte("config")) }
	dropped := entrance.DropReply(asksForType, func([]byte) bool { return true })
	m := newMirror(t, source, targets.SQLite)
	m.run(strings.Replace(source.URL(), source.Address(), entrance.Address, 1))
	m.await(dropped)
	converge(t, cluster, m.replica)
}
