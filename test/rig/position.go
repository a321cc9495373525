package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/rowtide/rowtide/test/servers"
)

// An LSN is a position in PostgreSQL's log, as the number that Debezium writes.
type LSN int64

// Mark returns a position after every commit so far, and before every later one.
func (r *Rig) Mark() LSN {
	r.t.Helper()
	// Taking a transaction id writes a commit record, which carries the log past
	// the mark even on an idle server.
	return servers.Value[LSN](r.t, r.Database, "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint FROM txid_current()")
}

// Confirmed returns the position up to which the connector has told its slot to
// discard the log.
func (r *Rig) Confirmed() LSN {
	r.t.Helper()
	return servers.Value[LSN](r.t, r.Database,
		"SELECT (confirmed_flush_lsn - '0/0')::bigint FROM pg_replication_slots WHERE slot_name = '"+r.Config["slot.name"]+"'")
}

// Stored returns the position from which the connector would resume.
func (r *Rig) Stored() LSN {
	r.t.Helper()
	stored, err := r.offset(r.t.Context())
	servers.Must(r.t, err)
	return stored.Commit
}

// Sync waits until the connector claims to have delivered every commit so far.
// Whatever it would send for them is then on the topics, so reading them shows
// both missing and extra records.
func (r *Rig) Sync() {
	r.t.Helper()
	mark := r.Mark()
	r.Await(func(ctx context.Context) error {
		stored, err := r.offset(ctx)
		switch {
		case err != nil:
			return err
		case stored.Snapshot != nil && !stored.SnapshotCompleted:
			return fmt.Errorf("the stored offset is inside a snapshot (%s)", stored.Snapshot)
		case stored.Commit < mark:
			return fmt.Errorf("the stored position %d is short of %d", stored.Commit, mark)
		}
		return nil
	})
}

type offset struct {
	Commit            LSN             `json:"lsn_commit"`
	Snapshot          json.RawMessage `json:"snapshot"`
	SnapshotCompleted bool            `json:"snapshot_completed"`
}

func (r *Rig) offset(ctx context.Context) (offset, error) {
	reply, err := r.Worker.Expect(ctx, http.MethodGet, "/connectors/"+r.Name+"/offsets", nil)
	if err != nil {
		return offset{}, err
	}
	var body struct{ Offsets []struct{ Offset offset } }
	if err := json.Unmarshal(reply.Body, &body); err != nil {
		return offset{}, err
	}
	if len(body.Offsets) != 1 {
		return offset{}, fmt.Errorf("want one stored offset, got %s", reply.Body)
	}
	return body.Offsets[0].Offset, nil
}
