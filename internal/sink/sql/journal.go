package sql

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

const (
	// journalTable is made when a topic first has a change of key.
	journalTable   = "_rowtide_key_changes"
	journalVersion = 1
	// entryLife is how long an entry waits for a half that may have been filtered out or rejected.
	entryLife = 30 * 24 * time.Hour
)

// journal is a pipeline's entries, which change in the same transaction as its rows. Its shares have the same one, since a
// topic may pass to another between two halves.
type journal struct {
	ledger
	// tried is set once the table has been looked for, and usable if it is there.
	tried, usable bool
}

// entry is what the first half of a change of key leaves for the second. The zero entry stands for none.
type entry struct {
	Version int `json:"version"`
	// Arrived is set if that was the create.
	Arrived bool   `json:"arrived,omitempty"`
	Values  values `json:"values"`
}

// values holds what some columns store, by their quoted names. Nil is NULL.
type values map[string][]byte

// agrees reports whether both have the same value for a column.
func (v values) agrees(other values, column string) bool {
	own, hasOwn := v[column]
	others, hasOthers := other[column]
	return hasOwn && hasOthers && (own == nil) == (others == nil) && bytes.Equal(own, others)
}

// openJournal needs the connection to be free. A user who may not have the table does without.
func (w *writer) openJournal() (usable bool, err error) {
	j := &w.applier.journal
	if j.tried {
		return j.usable, nil
	}
	// On a session of its own, a failure does not end the transaction, and other shares need not wait for that to end.
	maker := w.ledger()
	if w.conn.Dialect() != schema.SQLite {
		if maker.conn, err = w.settings.address.Connect(w.ctx, server.Writing); err != nil {
			return false, err
		}
		defer maker.conn.Close()
	}
	err = maker.createTable(w.ctx, journalTable,
		"pipeline %s NOT NULL, move varchar(32) NOT NULL, written bigint NOT NULL, entry %s NOT NULL, PRIMARY KEY (pipeline, move)")
	if err == nil {
		_, err = maker.run(w.ctx, "DELETE FROM "+journalTable+" WHERE pipeline = ? AND written < ?",
			w.settings.Name, strconv.FormatInt(time.Now().Add(-entryLife).Unix(), 10))
	}
	if err = racing(err); fault.ClassOf(err) == fault.Transient {
		return false, err
	}
	if err != nil {
		w.settings.Log.Warn("a change of key that lacks a value may stop the sink, since table "+journalTable+
			" cannot be used; let the user create it and write to it", "cause", err)
	}
	*j = journal{ledger: w.ledger(), tried: true, usable: err == nil}
	return j.usable, nil
}

func (j *journal) put(ctx context.Context, move string, left entry) error {
	left.Version = journalVersion
	encoded, _ := json.Marshal(left) // Bytes and strings cannot fail.
	_, err := j.run(ctx, "INSERT INTO "+journalTable+" VALUES (?, ?, ?, ?)",
		j.settings.Name, move, strconv.FormatInt(time.Now().Unix(), 10), string(encoded))
	return err
}

// take removes an entry, and returns it.
func (j *journal) take(ctx context.Context, move string) (found entry, err error) {
	const from = " FROM " + journalTable + " WHERE pipeline = ? AND move = ?"
	rows, err := j.query(ctx, "SELECT entry"+from, j.settings.Name, move)
	if err != nil || len(rows) == 0 {
		return entry{}, err
	}
	if err := json.Unmarshal([]byte(rows[0][0]), &found); err != nil || found.Version != journalVersion {
		return entry{}, fault.Operator.Errorf("entry %s of table %s is damaged, or needs a newer Rowtide", move, journalTable)
	}
	_, err = j.run(ctx, "DELETE"+from, j.settings.Name, move)
	return found, err
}
