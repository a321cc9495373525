package postgres

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/rowtide/rowtide/internal/change"
)

// LSN is a place in PostgreSQL's write-ahead log.
type LSN = pglogrepl.LSN

// position says what has been delivered. The zero position is that of a connector that has never run.
type position struct {
	// system identifies the cluster that the log belongs to. Debezium does not record it.
	system  string
	history history
	// commit is where streaming resumes: every transaction that ends at or before it is delivered.
	commit LSN
	// partial is how much of the next transaction is delivered too, if any.
	partial partial
	// time is the last delivered transaction's commit time, in microseconds.
	time int64

	// snapshotDue says that every table has yet to be copied.
	snapshotDue bool
	remainder
	// publication is the OID of the publication, and tables those whose changes it has been delivering. Debezium
	// records neither.
	publication uint32
	tables      tableSet
	// horizon is the greatest OID of a table whose rows may have been passed over, because it was not captured.
	horizon uint32
}

// partial is a place within a transaction, where LSNs never decrease but may repeat.
type partial struct {
	xid   uint32 // Zero between transactions.
	lsn   LSN
	count int64 // The messages at lsn.
}

// step moves past a message.
func (p *partial) step(lsn LSN) {
	if lsn != p.lsn {
		p.lsn, p.count = lsn, 0
	}
	p.count++
}

// covers reports whether another place is in the same transaction, and no further on. The LSN of a transaction's
// beginning, which has no count, depends on the route by which it was read.
func (p partial) covers(other partial) bool {
	return p.xid == other.xid && (other.count == 0 || other.lsn < p.lsn || other.lsn == p.lsn && other.count <= p.count)
}

// reach is the furthest that the slot may be without having passed an undelivered commit.
func (p position) reach() LSN { return max(p.commit, p.partial.lsn) }

func (p position) stored() bool { return p.reach() != 0 }

func (p position) amidSnapshot() bool { return p.snapshotDue || p.Uncopied != "" }

// The versions of our additions to Debezium's offset. They differ in where the tables are.
const (
	inlineVersion   = 1
	attachedVersion = 2
)

// offset is a position as Debezium stores it, so that either can resume from the other's.
type offset struct {
	Processed   uint64 `json:"lsn_proc,omitempty"`
	MessageType string `json:"messageType,omitempty"`
	Commit      uint64 `json:"lsn_commit,omitempty"`
	Count       int64  `json:"lsn_events_processed,omitempty"`
	LSN         uint64 `json:"lsn"`
	XID         int64  `json:"txId"`
	Time        int64  `json:"ts_usec"`

	// Snapshot is true before Debezium 3.0, and the kind of snapshot since.
	Snapshot           json.RawMessage `json:"snapshot,omitempty"`
	SnapshotCompleted  *bool           `json:"snapshot_completed,omitempty"`
	LastSnapshotRecord bool            `json:"last_snapshot_record,omitempty"`

	Version     int    `json:"rowtide_version,omitempty"`
	System      string `json:"rowtide_system,omitempty"`
	Publication uint32 `json:"rowtide_publication,omitempty"`
	Horizon     uint32 `json:"rowtide_horizon,omitempty"`
	tableSet
	remainder
	history
}

func (p position) checkpoint() change.Checkpoint {
	stored := offset{MessageType: "COMMIT", Commit: uint64(p.commit), LSN: uint64(p.commit), Time: p.time}
	if p.partial.xid != 0 {
		stored.LSN, stored.XID, stored.Count = uint64(p.partial.lsn), int64(p.partial.xid), p.partial.count
		// Debezium treats all row operations alike when it resumes.
		if stored.MessageType = "UPDATE"; p.partial.count == 0 {
			stored.MessageType = "BEGIN"
		}
	}
	if p.amidSnapshot() {
		stored.Snapshot, stored.SnapshotCompleted = json.RawMessage(`"INITIAL"`), new(false)
	}
	stored.Publication, stored.tableSet, stored.Horizon = p.publication, p.tables, p.horizon
	stored.history, stored.remainder = p.history, p.remainder
	stored.Processed, stored.Version, stored.System = stored.LSN, inlineVersion, p.system
	if p.tables.attachment != "" {
		stored.Version = attachedVersion
	}
	encoded, _ := json.Marshal(stored) // It holds nothing that could fail.
	return change.Checkpoint(encoded).With(p.tables.attachment)
}

// CheckOffset says why an offset that a user supplied cannot be resumed from.
func CheckOffset(checkpoint change.Checkpoint) error {
	at, err := parsePosition(checkpoint)
	if err == nil {
		_, err = at.tables.versions()
	}
	return err
}

func parsePosition(checkpoint change.Checkpoint) (position, error) {
	if checkpoint == nil {
		return position{}, nil
	}
	checkpoint, attachment := checkpoint.Split()
	var stored offset
	err := json.Unmarshal(checkpoint, &stored)
	at := position{
		system: stored.System, history: stored.history, time: stored.Time, remainder: stored.remainder,
		publication: stored.Publication, tables: stored.tableSet, horizon: stored.Horizon,
	}
	if stored.Version == attachedVersion {
		// An offset that was carried elsewhere has left its tables behind, and is then as good as Debezium's.
		if at.tables.attachment = attachment; attachment == "" {
			at.publication = 0
		}
	}
	if err == nil {
		err = stored.fill(&at)
	}
	if err != nil {
		return position{}, fmt.Errorf("the offset %s is not usable: %w", checkpoint, err)
	}
	return at, nil
}

func (o offset) fill(at *position) error {
	lsn := LSN(cmp.Or(o.Processed, o.LSN))
	if o.Version > attachedVersion {
		return errors.New("a later release of Rowtide wrote it; run that release")
	}
	if lsn == 0 && o.Commit == 0 {
		return errors.New(`it needs "lsn", the log position as a number`)
	}
	at.commit = LSN(o.Commit)
	switch o.MessageType {
	case "", "COMMIT":
		at.commit = cmp.Or(at.commit, lsn)
	case "BEGIN":
		at.partial = partial{uint32(o.XID), lsn, 0}
	case "MESSAGE":
		at.partial = partial{uint32(o.XID), lsn, 1} // Debezium's count is then left over from an earlier row.
	default:
		at.partial = partial{uint32(o.XID), lsn, max(o.Count, 1)}
	}

	kind := strings.Trim(string(o.Snapshot), `"`)
	finished := o.LastSnapshotRecord || o.SnapshotCompleted != nil && *o.SnapshotCompleted
	at.snapshotDue = (kind == "INITIAL" || kind == "true") && !finished && o.Uncopied == ""
	_, err := o.oids()
	return err
}
