//go:build integration

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

const (
	megabyte  = 1 << 20
	slotNames = "SELECT coalesce(string_agg(slot_name, ' ' ORDER BY slot_name), '') FROM pg_replication_slots"
	// nextSegment adds about 16 MB to the log.
	nextSegment = "SELECT pg_logical_emit_message(false, 'noise', ''); SELECT pg_switch_wal();"
)

// newMirroringWorker returns a database on a server of its own, and a worker whose connector "shop" has mirrored it.
func newMirroringWorker(t *testing.T, settings servers.Properties) (*servers.Database, *servers.Worker) {
	t.Helper()
	database := servers.NewPostgres(t, servers.PostgresOptions{Settings: settings}).NewDatabase(t)
	database.Exec(t, createOrders)
	worker := servers.NewWorker(t, nil, servers.WorkerOptions{})
	servers.Must(t, worker.Register(t.Context(), "shop", database.Connector().With(servers.Properties{
		"slot.name": "shop", "publication.name": "shop", "sink.url": "sqlite:" + filepath.Join(t.TempDir(), "shop.db"),
	})))
	awaitPosition(t, worker, "shop")
	return database, worker
}

func wantSlotNames(t *testing.T, database *servers.Database, want string) {
	t.Helper()
	if got := servers.Value[string](t, database, slotNames); got != want {
		t.Fatalf("the slots are %q, want %q", got, want)
	}
}

func TestSlotOfAPausedConnectorIsFollowedUntilItIsLost(t *testing.T) {
	t.Parallel()
	database, worker := newMirroringWorker(t, servers.Properties{"max_slot_wal_keep_size": "64MB"})
	if slot := rig.AwaitSlot(t, worker, "shop", "ok"); slot.Limit != 64*megabyte || slot.Connector != "shop" || slot.Loss != "" {
		t.Errorf("while it is read: %+v", slot)
	}
	servers.Must(t, worker.Control(t.Context(), "shop", "pause"))
	for range 4 {
		database.Exec(t, nextSegment)
	}
	slot := rig.AwaitSlot(t, worker, "shop", "at_risk")
	if slot.Retained < 48*megabyte || slot.Retained > 80*megabyte {
		t.Errorf("four segments later: %+v", slot)
	}
	rig.WantMentions(t, slot.Advice, "get connector shop running", "max_slot_wal_keep_size")

	for range 3 {
		database.Exec(t, nextSegment)
	}
	database.Exec(t, "CHECKPOINT")
	rig.AwaitSlot(t, worker, "shop", "lost")
	listing := servers.NewCommand(t, "slots", "--url", worker.URL()).WantExit(t, rig.ExitEndangered)
	rig.WantMentions(t, listing, "lost", "outgrew max_slot_wal_keep_size", "rowtide resync shop")
	t.Log(listing)

	database.Exec(t, "SELECT pg_drop_replication_slot('shop')")
	rig.AwaitSlot(t, worker, "shop", "lost", "the slot is missing")
	servers.Must(t, database.Server.Stop())
	rig.AwaitSlot(t, worker, "shop", "unknown", "out of reach")

	reply, err := worker.Call(t.Context(), http.MethodDelete, "/connectors/shop?purge=true", nil)
	servers.Must(t, err)
	rig.WantMentions(t, string(reply.Body), "is stopped, but not deleted", "out of reach")
	awaitPosition(t, worker, "shop")
}

func TestOnlyASlotThatNobodyNeedsIsDroppedAndAPurgeLeavesNothing(t *testing.T) {
	t.Parallel()
	database, worker := newMirroringWorker(t, servers.Properties{"idle_replication_slot_timeout": "2d"})
	elsewhere := database.Server.NewDatabase(t)
	elsewhere.Exec(t, "SELECT pg_create_logical_replication_slot('forgotten', 'pgoutput')")
	database.Exec(t, "SELECT pg_create_physical_replication_slot('standby')")
	const twoDays, minutes = 48 * 3_600_000, 10 * 60_000
	forgotten := rig.AwaitSlot(t, worker, "forgotten", "unread")
	if forgotten.WindowMs != twoDays || forgotten.UntilMs > twoDays || forgotten.UntilMs < twoDays-minutes || forgotten.Connector != "" {
		t.Errorf("under an idle timeout: %+v", forgotten)
	}
	drop := func(status int, arguments ...string) string {
		t.Helper()
		return servers.NewCommand(t, append([]string{"slots", "drop"}, arguments...)...).WantExit(t, status)
	}
	const exitUsage, exitInUse, exitNotFound = 2, 4, 6
	rig.WantMentions(t, drop(exitUsage, "forgotten", "--url", worker.URL()), "database "+elsewhere.Name, "lost for good", "--yes")
	rig.WantMentions(t, drop(exitInUse, "shop", "--url", worker.URL(), "--yes"), "rowtide connectors delete shop --purge")
	rig.WantMentions(t, drop(exitNotFound, "absent'; --", "--url", worker.URL(), "--yes"), "there is no slot")
	servers.Eventually(t, streaming(database))
	rig.WantMentions(t, drop(exitInUse, "shop", database.URL(), "--yes"), "is being read")

	servers.Must(t, worker.Control(t.Context(), "shop", "stop"))
	reply, err := worker.Call(t.Context(), http.MethodDelete, "/slots?"+url.Values{"server": {forgotten.Server}, "name": {"shop"}}.Encode(), nil)
	if servers.Must(t, err); reply.Code != http.StatusConflict {
		t.Errorf("dropping a stopped connector's slot gave %d %s", reply.Code, reply.Body)
	}
	wantSlotNames(t, database, "forgotten shop standby")

	drop(servers.ExitSucceeded, "forgotten", "--url", worker.URL(), "--yes")
	drop(servers.ExitSucceeded, "standby", database.URL(), "--yes")
	wantSlotNames(t, database, "shop")

	stored, err := worker.Expect(t.Context(), http.MethodGet, "/connectors/shop/config", nil)
	servers.Must(t, err)
	_, err = worker.Expect(t.Context(), http.MethodDelete, "/connectors/shop?purge=true", nil)
	servers.Must(t, err)
	wantSlotNames(t, database, "")
	if servers.Value[bool](t, database, "SELECT EXISTS (SELECT FROM pg_publication)") {
		t.Error("the publication is left")
	}
	// A position that was left would stop its successor, for want of the slot.
	var config servers.Properties
	servers.Must(t, json.Unmarshal(stored.Body, &config))
	servers.Must(t, worker.Register(t.Context(), "shop", config.With(servers.Properties{"database.password": servers.PostgresPassword})))
	servers.Eventually(t, streaming(database))
}

func streaming(database *servers.Database) func(context.Context) error {
	return func(ctx context.Context) error {
		if found, err := database.Streaming(ctx); err != nil || found {
			return err
		}
		return errors.New("no slot is being read")
	}
}

// wantSlotSeenAndDropped makes a slot in another database, and needs no worker.
func wantSlotSeenAndDropped(t *testing.T, database *servers.Database) {
	t.Helper()
	database.Server.Admin().Exec(t, "SELECT pg_create_logical_replication_slot('forgotten', 'pgoutput')")
	database.Exec(t, nextSegment)
	slots := rig.Slots(t, servers.ExitSucceeded, database.URL())
	if !slices.ContainsFunc(slots, func(slot rig.Slot) bool {
		return slot.Name == "forgotten" && slot.Status == "unread" && slot.Retained > 0
	}) {
		t.Errorf("the slots are %+v", slots)
	}
	servers.NewCommand(t, "slots", "drop", "forgotten", database.URL(), "--yes").WantExit(t, servers.ExitSucceeded)
}
