//go:build integration

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

const heartbeatPrefix = "__debezium-heartbeat."

func TestIdleConnectorSendsHeartbeatsAtItsInterval(t *testing.T) {
	t.Parallel()
	const interval, beats = 300 * time.Millisecond, 5
	r := newOrders(t, rig.Options{})
	r.Config["heartbeat.interval.ms"] = fmt.Sprint(interval.Milliseconds())
	began := time.Now()
	r.Start()
	r.Await(func(context.Context) error {
		if sent := len(r.Records(heartbeatPrefix + r.Name)); sent < beats {
			return fmt.Errorf("%d heartbeats, want %d", sent, beats)
		}
		return nil
	})

	records := r.Records(heartbeatPrefix + r.Name)
	// One more may mark the end of the snapshot.
	if most := int(time.Since(began)/interval) + 2; len(records) > most {
		t.Errorf("%d heartbeats, want at most %d by now", len(records), most)
	}
	previous := began.UnixMilli()
	for _, record := range records {
		var beat rig.Times
		servers.Must(t, json.Unmarshal(record.Value, &beat))
		servers.Must(t, rig.Compare(
			[]string{fmt.Sprintf(`{"serverName":%q}`, r.Name), fmt.Sprintf(`{"ts_ms":%d}`, beat.Millis)},
			[]string{string(record.Key), string(record.Value)}))
		if beat.Millis < previous || beat.Millis > time.Now().UnixMilli() {
			t.Errorf("a heartbeat at %d follows %d", beat.Millis, previous)
		}
		previous = beat.Millis
	}
}

func TestHeartbeatQueryRunsAndItsChangesAreCaptured(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Exec("CREATE TABLE beats (id serial PRIMARY KEY)")
	r.Config["heartbeat.interval.ms"] = "200"
	r.Config["heartbeat.action.query"] = "INSERT INTO beats SELECT WHERE (SELECT count(*) FROM beats) < 3"
	r.Start()
	r.AwaitSQL("SELECT count(*) = 3 FROM beats")
	r.WantEvents("beats", `c {"id":1}`, `c {"id":2}`, `c {"id":3}`)
}

func TestNoHeartbeatsAreSentUnlessAskedFor(t *testing.T) {
	t.Parallel()
	r := newOrders(t, rig.Options{})
	wantOrdersFlow(t, r)
	if records := r.Records(heartbeatPrefix + r.Name); len(records) > 0 {
		t.Errorf("got the heartbeat %s", records[0].Value)
	}
}
