// Package retention watches the logs that databases keep for their readers: PostgreSQL's slots, MySQL's binlog and MongoDB's
// oplog. It says how much each reader holds back, how long it has until it loses its place, and what to do. What it could not
// find out is Unknown, and never OK.
package retention

import "time"

// Kind is a kind of log.
type Kind string

// The kinds.
const (
	KindSlot   Kind = "slot"
	KindBinlog Kind = "binlog"
	KindOplog  Kind = "oplog"
)

// Status is the verdict on a Slot.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Unread  Status = "unread"  // Nobody reads it.
	Behind  Status = "behind"  // It is read, but makes the server keep more log than that otherwise would.
	AtRisk  Status = "at_risk" // It will soon be lost.
	Lost    Status = "lost"    // The server has discarded changes that were never read.
	Unknown Status = "unknown" // The advice says why.
)

// Slot is a replication slot, or a connector's place in a binlog or an oplog. A number is null if it is not known, or if there
// is no limit.
type Slot struct {
	Kind Kind `json:"kind"`
	// Server is an address, such as db:5432. Instance tells one PostgreSQL from another, whatever their addresses.
	Server   string `json:"server"`
	Instance string `json:"instance"`
	// Name is that of the slot, of the binlog's file that holds the position, or of the oplog.
	Name string `json:"name"`
	// Database is that of a logical slot.
	Database string `json:"database"`
	// Connector is empty for a slot that belongs to none.
	Connector string `json:"connector"`
	// Active says that it is being read.
	Active bool `json:"active"`

	// RetainedBytes is the log from the position to the end. Its growth is that of the last five minutes, and may be negative.
	RetainedBytes        *int64 `json:"retained_bytes"`
	GrowthBytesPerSecond *int64 `json:"growth_bytes_per_second"`
	LimitBytes           *int64 `json:"limit_bytes"`
	// UntilLimitMs is the time until the position is lost: by its growth, or by its age if it stays where it is.
	UntilLimitMs *int64 `json:"until_limit_ms"`
	// WindowMs is how long a reader that has caught up can stay away.
	WindowMs *int64 `json:"window_ms"`

	Status Status `json:"status"`
	// Advice gives the cause and the remedy of any status but OK.
	Advice string `json:"advice"`
	// Loss says what dropping the slot would lose. It is empty unless the slot may be dropped.
	Loss      string    `json:"loss"`
	SampledAt time.Time `json:"sampled_at"`
}
