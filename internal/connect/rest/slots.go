package rest

import "github.com/rowtide/rowtide/internal/retention"

// Slot is a replication slot, or a connector's place in a binlog or an oplog.
type Slot = retention.Slot

// Slots is the reply to GET /slots.
type Slots struct {
	Slots []Slot `json:"slots"`
}
