package mysql

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
	"github.com/rowtide/rowtide/internal/source/mysql/history"
)

// This file converts between Debezium's offset with its schema history, and a checkpoint with its structure.

// inheritance is Debezium's history up to a place. It stays DDL until a session reads it, since what a statement means
// depends on the server.
type inheritance struct {
	Place binlog.Position `json:"place"`
	Steps []history.Step  `json:"steps"`
}

func (i inheritance) attachment() change.Attachment {
	return source.Pack(storedStructure{Catalog: emptyCatalog(catalog.Options{}).Encode(), Inherited: &i})
}

func (p *position) inHistory() history.Place {
	place := history.Place{File: p.place.File, Offset: p.place.Offset}
	if p.hasGTIDs() {
		place.GTIDs = p.gtids.String()
	}
	return place
}

// plain returns the position as Debezium stores it, with none of our additions.
func (p *position) plain() change.Checkpoint {
	stored := offset{Time: p.time, File: p.place.File, Offset: p.place.Offset, ServerID: p.serverID, Events: p.within.events, Rows: p.within.rows}
	if p.hasGTIDs() {
		stored.GTIDs = new(p.gtids.String())
	}
	encoded, _ := json.Marshal(&stored) // It holds nothing that could fail.
	return encoded
}

var errAmidSnapshot = fault.Transient.Errorf("a table has yet to be copied")

// FromDebezium returns the checkpoint and the attachment that go on from Debezium's offset. Beats says whether that may
// be a heartbeat's.
func FromDebezium(stored change.Checkpoint, past *history.Log, beats bool) (change.Checkpoint, change.Attachment, error) {
	at, err := parsePosition(stored)
	if err != nil {
		return nil, "", err
	}
	if at.snapshotDue {
		return nil, "", errAmidSnapshot
	}
	if at.structure != "" {
		kept, _ := stored.Split() // The workers share their offsets, and Rowtide wrote this one.
		return kept, "", nil
	}
	// Within a transaction, a heartbeat follows an event whose rows have all been sent, but counts none of them.
	if beats && at.within.events > 0 && at.within.rows == 0 {
		at.within.rows = math.MaxInt32
	}
	steps, err := past.Before(at.inHistory())
	if err != nil {
		return nil, "", err
	}
	return at.plain(), inheritance{at.place, steps}.attachment(), nil
}

// noPlace is the position of a checkpoint that only carries an attachment to Peek.
const noPlace = "{}"

// BesideDebezium returns the checkpoint with which Peek starts at the end of the log, and spells types as Debezium knows them.
func BesideDebezium(past *history.Log) change.Checkpoint {
	return change.Checkpoint(noPlace).With(inheritance{Steps: past.All()}.attachment())
}

// ToDebezium returns the offset from which Debezium goes on from a checkpoint, and the values to add to its history first.
// A transient error is one that reading on would cure.
func ToDebezium(stored change.Checkpoint, attachment change.Attachment, past *history.Log) (change.Checkpoint, [][]byte, error) {
	at, err := parsePosition(stored)
	if err != nil {
		return nil, nil, err
	}
	if attachment == "" && at.structure == "" {
		return at.plain(), nil, nil // Rowtide has stored nothing since Debezium did.
	}
	if attachment == "" {
		return nil, nil, errNoStructure
	}
	tables, err := decodeStructure(attachment, catalog.Options{})
	switch {
	case err != nil:
		return nil, nil, err
	case tables.inherited != nil && tables.inherited.Place == at.place:
		return at.plain(), nil, nil // Nothing has been read since Debezium stopped.
	case at.structure != attachment.Digest():
		return nil, nil, errNoStructure
	case at.snapshotDue || tables.anyNeedsCopy():
		return nil, nil, errAmidSnapshot
	case len(at.begun) > 1 || len(at.begun) == 1 && at.within == mark{}:
		return nil, nil, fault.Transient.Errorf("it has yet to finish a transaction that it began on another server")
	case at.prepared:
		return nil, nil, fault.Transient.Errorf("an XA transaction is prepared at its position, and Debezium would lose its rows")
	}
	for _, name := range tables.names() {
		if table := tables.catalog.Table(name); table != nil && table.Unknown != "" {
			return nil, nil, fault.Operator.Errorf("the structure of table %s is not known, because %s; change one of its rows, "+
				"which has it looked up, and try again", name, table.Unknown)
		}
	}
	return at.plain(), past.Restate(tables.catalog, at.inHistory(), time.Now()), nil
}

var errNoStructure = fault.Transient.Errorf("the structure of its tables is not stored with its position")

// inherit follows recoverAll, and fills in from Debezium's history the tables that today's structure is no guide to. Of
// the others it takes only the names that their types were declared by, which show in events and which the server forgets.
func (s *session) inherit(ctx context.Context, steps []history.Step) error {
	rows, err := s.conn.Query(ctx, "SELECT @@global.character_set_server, @@global.explicit_defaults_for_timestamp")
	if err != nil {
		return err
	}
	past, within := emptyCatalog(s.options), s.dialect()
	for _, step := range steps {
		within.Database, within.ServerCharset, within.LegacyTimestamps = step.Database, rows[0][0], !step.Shown && rows[0][1] == "0"
		past.Apply(step.DDL, within)
	}
	for _, table := range past.Tables() {
		if known := s.tables.known(table.Name); known != nil {
			borrowSpellings(known, table)
		} else if table.Unknown == "" {
			s.tables.adopt(past, table.Name)
		}
		captured, err := s.captures(table.Name)
		if err != nil {
			return err
		}
		if captured && !table.Sequence {
			s.tables.set(standing{Name: table.Name})
		}
	}
	return nil
}

// borrowSpellings edits a table that nothing has used yet.
func borrowSpellings(table, from *catalog.Table) {
	for _, old := range from.Columns {
		index := table.ColumnIndex(old.Name)
		if index >= 0 && table.Columns[index].DataType == old.DataType && table.Columns[index].Unsigned == old.Unsigned {
			table.Columns[index].Written = old.Written
		}
	}
}
