package rest

import (
	"net/http"
	"strings"

	"github.com/google/uuid"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/source"
)

// SnapshotRequest asks for tables to be copied again.
type SnapshotRequest struct {
	// Tables holds names or regular expressions.
	Tables []string `json:"tables"`
	Where  string   `json:"where,omitempty"`
	// Rate is in rows a second.
	Rate     int  `json:"rate,omitempty"`
	Blocking bool `json:"blocking,omitempty"`
}

// Receipt names a request that was stored. Statuses and notifications carry the same id.
type Receipt struct {
	ID string `json:"id"`
}

// SnapshotState says whether a connector is copying.
type SnapshotState string

// The states.
const (
	Idle        SnapshotState = "IDLE"
	Copying     SnapshotState = "COPYING" // At one cut, while the stream waits.
	Backfilling SnapshotState = "BACKFILLING"
	Paused      SnapshotState = "PAUSED"
)

// SnapshotStatus is the progress of a connector's copies.
type SnapshotStatus struct {
	State SnapshotState `json:"state"`
	// Copy is there while rows are read in the state Copying.
	Copy *CopyStatus `json:"copy,omitempty"`
	// Tables lists those that are owed, and Ended the last few that no longer are.
	Tables []TableStatus `json:"tables"`
	Ended  []TableStatus `json:"ended"`
	// RemainingMillis is an estimate, or zero if there is nothing to go by.
	RemainingMillis int64 `json:"remaining_ms,omitempty"`
}

// CopyStatus is source.Progress.
type CopyStatus struct {
	Table    string  `json:"table"`
	Rows     int64   `json:"rows"`
	Fraction float64 `json:"fraction"`
}

// TableStatus is backfill.TableStatus.
type TableStatus struct {
	Table    string           `json:"table"`
	ID       string           `json:"id,omitempty"`
	Where    string           `json:"where,omitempty"`
	Rows     int64            `json:"rows"`
	Estimate int64            `json:"estimated_rows,omitempty"`
	Outcome  backfill.Outcome `json:"outcome,omitempty"`
	Reason   string           `json:"reason,omitempty"`
}

func (b *backend) getSnapshot(request *http.Request) (reply, error) {
	copies, err := b.worker.Copies(request.PathValue("name"))
	status := SnapshotStatus{
		State: stateOf(copies), Tables: tableStatuses(copies.Backfill.Tables), Ended: tableStatuses(copies.Backfill.Ended),
		RemainingMillis: copies.Backfill.Remaining.Milliseconds(), Copy: copyStatusOf(copies.Consistent),
	}
	return ok(status), err
}

func copyStatusOf(progress source.Progress) *CopyStatus {
	if progress.Table == "" {
		return nil
	}
	return &CopyStatus{progress.Table, progress.Rows, min(max(progress.Fraction, 0), 1)}
}

func stateOf(copies connect.Copies) SnapshotState {
	switch {
	case copies.Consistent.Table != "" || copies.Backfill.Copying:
		return Copying
	case copies.Backfill.Paused:
		return Paused
	case copies.Idle():
		return Idle
	default:
		return Backfilling
	}
}

func tableStatuses(tables []backfill.TableStatus) []TableStatus {
	statuses := make([]TableStatus, len(tables))
	for i, table := range tables {
		statuses[i] = TableStatus{table.Table, table.ID, table.Filter, table.Rows, table.Estimate, table.Outcome, table.Reason}
	}
	return statuses
}

func (b *backend) requestSnapshot(request *http.Request) (reply, error) {
	body, err := readOwnJSON[SnapshotRequest](request)
	if err != nil {
		return reply{}, err
	}
	command := backfill.Command{Action: backfill.Snapshot, Tables: body.Tables, Rate: body.Rate, Blocking: body.Blocking}
	if strings.TrimSpace(body.Where) != "" {
		command.Filters = []backfill.Filter{{Condition: body.Where}}
	}
	switch {
	case len(body.Tables) == 0:
		return reply{}, unusableBody(`it names no table; give {"tables": ["schema.table"]}`)
	case body.Rate < 0:
		return reply{}, unusableBody("rate must be a number of rows a second, or 0 for no limit")
	case body.Blocking && (body.Rate != 0 || len(command.Filters) > 0):
		return reply{}, unusableBody("a blocking snapshot copies whole tables at full speed, so it takes neither where nor rate")
	}
	return b.submit(request, command)
}

func (b *backend) pauseSnapshot(request *http.Request) (reply, error) {
	return b.submit(request, backfill.Command{Action: backfill.Pause})
}

func (b *backend) resumeSnapshot(request *http.Request) (reply, error) {
	return b.submit(request, backfill.Command{Action: backfill.Resume})
}

func (b *backend) cancelSnapshot(request *http.Request) (reply, error) {
	query := request.URL.Query()
	for name := range query {
		if name != "table" { // Or else a slip would cancel every table.
			return reply{}, failf(http.StatusBadRequest, "The parameter %.100q is not known. Name each table with table=.", name)
		}
	}
	return b.submit(request, backfill.Command{Action: backfill.Cancel, Tables: query["table"]})
}

func (b *backend) resync(request *http.Request) (reply, error) {
	return b.submit(request, backfill.Command{Action: backfill.Resync})
}

func (b *backend) submit(request *http.Request, command backfill.Command) (reply, error) {
	command.ID = uuid.NewString()
	return reply{code: http.StatusAccepted, body: Receipt{command.ID}}, b.worker.Backfill(request.Context(), request.PathValue("name"), command)
}
