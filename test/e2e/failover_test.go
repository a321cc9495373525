//go:build integration

package e2e

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// pair is a connector that streams from a primary, whose standby has a copy of its slot.
type pair struct {
	*rig.Rig
	t                *testing.T
	primary, standby *servers.Postgres
}

func newPair(t *testing.T) *pair {
	t.Helper()
	primary := servers.NewPostgres(t, servers.PostgresOptions{})
	p := &pair{Rig: newOrders(t, rig.Options{Postgres: primary}), t: t, primary: primary, standby: primary.NewStandby(t)}
	// The standby comes first, and must be passed over for as long as it is one.
	p.Config["database.hostname"] = p.standby.Address() + "," + primary.Address()
	p.Start()
	p.Config["slot.failover"] = "true"
	p.Reconfigure()
	// A standby copies a slot only once that has caught up with the primary's transaction ids, so this takes none.
	servers.Eventually(t, func(ctx context.Context) error {
		p.Exec("SELECT pg_log_standby_snapshot()")
		p.standby.AwaitReplay(t, primary)
		if err := p.standby.Admin().Run(ctx, "SELECT pg_sync_replication_slots()"); err != nil {
			return err
		}
		kept, err := servers.Query[bool](ctx, p.standby.Admin(), "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE synced AND NOT temporary)")
		if err == nil && !kept {
			return errors.New("the standby has no lasting copy of the slot")
		}
		return err
	})
	return p
}

// promote replaces the primary with its standby, which may have been stopped.
func (p *pair) promote() {
	p.t.Helper()
	servers.Must(p.t, p.primary.Kill())
	if !p.standby.Running() {
		servers.Must(p.t, p.standby.Start(p.t.Context()))
	}
	p.standby.Admin().Exec(p.t, "SELECT pg_promote()")
	p.Database.Server = p.standby
}

// noise carries a log past any position that its former primary had reached.
const noise = "COMMIT; SELECT txid_current(), pg_switch_wal(); COMMIT; SELECT txid_current()"

func TestFailoverSlotCarriesTheStreamToThePromotedStandby(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.Exec("ALTER SYSTEM SET synchronized_standby_slots = " + servers.StandbySlot)
	p.Exec("SELECT pg_reload_conf(); INSERT INTO orders VALUES (2)")
	p.Sync()
	servers.Must(t, p.Worker.Kill())
	p.Exec("INSERT INTO orders VALUES (3)")
	p.standby.AwaitReplay(t, p.primary)
	if copies := rig.Slots(t, servers.ExitSucceeded, p.standby.Admin().URL()); copies[0].Status != "ok" || copies[0].Retained == 0 || copies[0].Loss != "" {
		t.Errorf("the standby's copy of the slot is listed as %+v", copies)
	}
	servers.Must(t, p.Worker.Start(t.Context()))

	p.promote()
	p.Exec("INSERT INTO orders VALUES (4)")
	p.WantEvents("orders", `r {"id":1}`, `c {"id":2}`, `c {"id":3}`, `c {"id":4}`)
}

func TestPromotionOfAStandbyThatLacksDeliveredChangesStops(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	servers.Must(t, p.standby.Stop())
	p.Exec("INSERT INTO orders VALUES (2)")
	p.Sync()
	p.Stop()

	p.promote()
	p.Exec("INSERT INTO orders VALUES (3); " + noise)
	p.Resume()
	rig.WantMentions(t, p.AwaitState(servers.Failed), "left their timeline", "synchronized_standby_slots")
	p.WantEventsNow("orders", `r {"id":1}`, `c {"id":2}`)
}

func TestSoakPromotionOfAStandbyThatLacksOnlyIdleProgressLosesNothing(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	p.Exec("INSERT INTO orders VALUES (2)")
	p.Sync()
	p.standby.AwaitReplay(t, p.primary)
	servers.Must(t, p.standby.Stop())
	p.Exec(noise)
	p.Sync()

	p.promote()
	p.Exec("INSERT INTO orders VALUES (3); " + noise + "; " + noise) // The row lies below the stored position.
	p.WantEvents("orders", `r {"id":1}`, `c {"id":2}`, `c {"id":3}`)
}

func TestRestoreThatKeepsTheSlotStops(t *testing.T) {
	t.Parallel()
	server := servers.NewPostgres(t, servers.PostgresOptions{})
	r := newOrders(t, rig.Options{Postgres: server})
	r.Start()
	r.Sync()
	servers.Must(t, server.Stop())
	restore := server.CopyFiles(t)
	servers.Must(t, server.Start(t.Context()))
	r.Exec("INSERT INTO orders VALUES (2)")
	r.Sync()
	r.Stop()

	servers.Must(t, server.Stop())
	restore()
	servers.Must(t, server.Start(t.Context()))
	r.Exec("INSERT INTO orders VALUES (3); " + noise)
	r.Resume()
	rig.WantMentions(t, r.AwaitState(servers.Failed), "is not the one that was read", "restored")
	r.WantEventsNow("orders", `r {"id":1}`, `c {"id":2}`)
}

func TestSoakStandbyIsReadThroughItsPromotionAndRestart(t *testing.T) {
	t.Parallel()
	primary := servers.NewPostgres(t, servers.PostgresOptions{})
	r := newOrders(t, rig.Options{Postgres: primary})
	standby := primary.NewStandby(t)
	r.Config["database.port"] = strconv.Itoa(standby.Port())
	refusal := r.Refusal()
	rig.WantMentions(t, refusal, "standby", "on its primary")
	r.Exec(remedyPattern.FindStringSubmatch(refusal)[1])
	standby.AwaitReplay(t, primary)

	r.Register()
	onStandby := &servers.Database{Server: standby, Name: r.Database.Name}
	r.Await(func(ctx context.Context) error {
		r.Exec("SELECT pg_log_standby_snapshot()")
		streaming, err := onStandby.Streaming(ctx)
		if err == nil && !streaming {
			return errors.New("nothing is streaming from the standby")
		}
		return err
	})
	r.Exec("INSERT INTO orders VALUES (2)")
	r.Sync()

	(&pair{Rig: r, t: t, primary: primary, standby: standby}).promote()
	r.Exec("INSERT INTO orders VALUES (3)")
	r.Await(func(context.Context) error {
		if offset := string(r.Offset()); !strings.Contains(offset, `"rowtide_timeline":2`) {
			return errors.New("the new timeline is not in " + offset)
		}
		return nil
	})
	stopAndRestart(t, standby)
	r.Exec("INSERT INTO orders VALUES (4)")
	r.WantEvents("orders", `r {"id":1}`, `c {"id":2}`, `c {"id":3}`, `c {"id":4}`)
}
