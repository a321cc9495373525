package mysql

import (
	"slices"
	"unsafe"

	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
)

// holdLimit is the most memory that a transaction's events take while its end is awaited.
const holdLimit = 8 << 20

// transaction is a group of events that the server logged together, which may be one statement.
type transaction struct {
	// start is the place of its first event, and begin the offset of its BEGIN.
	start binlog.Position
	begin uint64
	group binlog.Group
	// thread is the connection that ran it, or zero if the log does not say.
	thread         uint32
	serverID, time uint32

	// explicit is unset for a statement that stands alone.
	explicit bool
	outcome  outcome
	xid      string
	// events is the number of its last event.
	events int64
	// undone lists the runs of events whose rows were rolled back, in order.
	undone []span
	// wroteOurs says that it wrote to a sink's own tables, and wroteOthers that it did anything else.
	wroteOurs, wroteOthers bool

	// entries holds what matters of its events, unless they were too large and have to be read again.
	entries  []entry
	tooLarge bool
}

type outcome uint8

const (
	committed outcome = iota
	rolledBack
	prepared
	commitsPrepared
	abortsPrepared
)

// span runs from one event's number up to another's.
type span struct{ from, to int64 }

func (t *transaction) isUndone(number int64) bool {
	_, found := slices.BinarySearchFunc(t.undone, number, func(run span, number int64) int {
		switch {
		case run.to <= number:
			return -1
		case run.from > number:
			return 1
		}
		return 0
	})
	return found
}

// entry is an event of a transaction: rows, a statement, or else the text of the statement behind the rows that follow.
type entry struct {
	// number counts the events from BEGIN on, as Debezium does.
	number         int64
	offset         uint64
	serverID, time uint32

	rows      binlog.Rows
	statement *binlog.Query
	text      []byte
}

const entrySize = int(unsafe.Sizeof(entry{}))

// detach gives the entry bytes of its own.
func (e *entry) detach(clone func([]byte) []byte) {
	e.rows.Before, e.rows.After, e.rows.Images, e.text = clone(e.rows.Before), clone(e.rows.After), clone(e.rows.Images), clone(e.text)
	if e.statement != nil {
		statement := *e.statement
		statement.Text = clone(statement.Text)
		e.statement = &statement
	}
}

func (e *entry) size() int {
	size := entrySize + len(e.rows.Before) + len(e.rows.After) + len(e.rows.Images) + len(e.text)
	if e.statement != nil {
		size += len(e.statement.Text)
	}
	return size
}
