package mysql

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// assembler follows events to the end of each transaction.
type assembler struct {
	transaction
	// take is given each entry, which lasts until it returns.
	take func(*entry) error
	// wanted picks the tables whose rows are entries. If it is nil, none are.
	wanted func(*binlog.TableMap) (bool, error)
	// withQueries makes entries of the statements behind rows.
	withQueries bool
	server      catalog.Session
	// classifier only tells what kind a statement is.
	classifier *catalog.Catalog

	open       bool
	number     int64
	savepoints []savepoint
	entry      entry
	// held counts the memory of the entries, whose bytes are in arena.
	held  int
	arena []byte
}

type savepoint struct {
	name   string
	number int64
}

func (s *session) newAssembler(take func(*entry) error) *assembler {
	classifier := emptyCatalog(catalog.Options{Tracks: func(string) bool { return false }})
	return &assembler{take: take, withQueries: s.settings.IncludeQuery, server: s.dialect(), classifier: classifier}
}

// passOver is the take of a reader that wants only the bounds of transactions.
func passOver(*entry) error { return nil }

// hold is the take that keeps entries until the next transaction starts.
func (a *assembler) hold(next *entry) error {
	if a.held += next.size(); a.held > holdLimit {
		a.tooLarge, a.entries = true, a.entries[:0]
		return nil
	}
	if a.arena == nil {
		a.arena = make([]byte, 0, holdLimit)
	}
	next.detach(func(data []byte) []byte {
		if data == nil {
			return nil
		}
		a.arena = append(a.arena, data...)
		return slices.Clip(a.arena[len(a.arena)-len(data):])
	})
	a.entries = append(a.entries, *next)
	return nil
}

// add reports whether an event ends a transaction.
func (a *assembler) add(event *binlog.Event) (ended bool, err error) {
	switch body := event.Body.(type) {
	case *binlog.Progress, *binlog.Preceding, *binlog.Incident:
		return false, nil
	case *binlog.Group:
		a.startAt(event)
		a.group, a.explicit = *body, body.Begins
		return false, nil
	case *binlog.Query:
		if !a.open {
			a.startAt(event)
		}
		a.number++
		ended, err = a.addStatement(event, body)
	default:
		if !a.open {
			return false, fmt.Errorf("the position %v lies inside a transaction; set the connector's offset to the start of one",
				binlog.Position{File: event.File, Offset: event.Start})
		}
		a.number++
		ended, err = a.addPart(event)
	}
	if ended {
		a.open, a.time, a.events = false, event.Timestamp, a.number
	}
	return ended, err
}

func (a *assembler) startAt(event *binlog.Event) {
	a.transaction = transaction{
		start: binlog.Position{File: event.File, Offset: event.Start}, begin: event.Start, serverID: event.ServerID,
		entries: a.entries[:0], undone: a.undone[:0],
	}
	a.open, a.number, a.savepoints, a.held, a.arena = true, 0, a.savepoints[:0], 0, a.arena[:0]
}

func (a *assembler) addPart(event *binlog.Event) (ended bool, err error) {
	switch body := event.Body.(type) {
	case *binlog.TableMap:
		ours := isOurs(body.Table)
		a.wroteOurs, a.wroteOthers = a.wroteOurs || ours, a.wroteOthers || !ours
	case *binlog.Rows:
		if a.wanted == nil {
			break
		}
		if wanted, err := a.wanted(body.Table); !wanted {
			return false, err
		}
		return false, a.offer(event, entry{rows: *body})
	case *binlog.RowsQuery:
		if a.withQueries {
			return false, a.offer(event, entry{text: body.Text})
		}
		if a.server.MariaDB {
			a.number-- // Debezium does not ask MariaDB for it, and so does not count it.
		}
	case *binlog.XAPrepare:
		if !body.OnePhase {
			a.outcome = prepared
		}
		return true, nil
	case *binlog.Commit:
		return true, nil
	}
	return false, nil
}

func (a *assembler) addStatement(event *binlog.Event, query *binlog.Query) (ended bool, err error) {
	result := catalog.Result{Kind: catalog.Begin}
	if string(query.Text) != "BEGIN" {
		session := a.server
		session.SQLMode = query.SQLMode
		result = a.classifier.Apply(string(query.Text), session)
	}
	switch result.Kind {
	case catalog.Begin, catalog.XAStart:
		a.explicit, a.number, a.begin, a.thread = true, 0, event.Start, query.ThreadID
	case catalog.Savepoint:
		a.savepoints = append(a.savepoints, savepoint{result.Savepoint, a.number})
	case catalog.RollbackToSavepoint:
		a.rollBackTo(result.Savepoint)
	case catalog.XAEnd, catalog.XAPrepare:
		a.xid = result.XID
	case catalog.Commit:
		return true, nil
	case catalog.Rollback:
		a.outcome, a.undone = rolledBack, append(a.undone[:0], span{0, math.MaxInt64})
		return true, nil
	case catalog.XACommit:
		if !result.OnePhase {
			a.outcome, a.xid = commitsPrepared, result.XID
		}
		return true, nil
	case catalog.XARollback:
		a.outcome, a.xid, a.undone = abortsPrepared, result.XID, append(a.undone[:0], span{0, math.MaxInt64})
		return true, nil
	default:
		a.explicit, a.wroteOthers = a.explicit || result.OpensTransaction, true
		if !a.group.Tentative {
			err = a.offer(event, entry{statement: query})
		}
		return !a.explicit, err
	}
	return false, nil
}

// rollBackTo undoes everything if the savepoint is not in the log, since it was then set before the first change.
func (a *assembler) rollBackTo(name string) {
	for len(a.savepoints) > 0 && a.savepoints[len(a.savepoints)-1].name != name {
		a.savepoints = a.savepoints[:len(a.savepoints)-1]
	}
	run := span{to: a.number}
	if len(a.savepoints) > 0 {
		run.from = a.savepoints[len(a.savepoints)-1].number
	}
	for len(a.undone) > 0 && a.undone[len(a.undone)-1].from >= run.from {
		a.undone = a.undone[:len(a.undone)-1]
	}
	a.undone = append(a.undone, run)
}

func (a *assembler) offer(event *binlog.Event, next entry) error {
	next.number, next.offset, next.serverID, next.time = a.number, event.Start, event.ServerID, event.Timestamp
	a.entry = next
	return a.take(&a.entry)
}

// keep returns a copy that outlives the next transaction. It has the entries only if they take no more than a size.
func (a *assembler) keep(room int) (kept *transaction, size int) {
	kept = new(a.transaction)
	kept.undone, kept.entries = slices.Clone(a.undone), nil
	if kept.tooLarge = a.tooLarge || a.held > room; kept.tooLarge {
		return kept, 0
	}
	kept.entries = slices.Clone(a.entries)
	for i := range kept.entries {
		kept.entries[i].detach(bytes.Clone)
	}
	return kept, a.held
}
