package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
)

// A checklist knows how many events of each row are still to come, and which is the last.
type checklist struct {
	rows    []dueEvents
	missing int
}

type dueEvents struct {
	count int32
	last  operation
}

func newChecklist(history []span) *checklist {
	list := &checklist{missing: countEvents(history)}
	for _, s := range history {
		if lacking := s.end() - len(list.rows); lacking > 0 {
			list.rows = append(list.rows, make([]dueEvents, lacking)...)
		}
		for id := range s.ids() {
			list.rows[id] = dueEvents{count: list.rows[id].count + 1, last: s.operation}
		}
	}
	return list
}

// tick marks a record's event as seen, and returns the id of its row. It searches the record rather than decoding it,
// which for millions of records would take longer than the run.
func (c *checklist) tick(key, value []byte) (int, error) {
	id, err := idOf(key)
	if err != nil || len(value) == 0 {
		return 0, fmt.Errorf("not a change event: %.200q = %.200q", key, value)
	}
	if id >= len(c.rows) || c.rows[id].count == 0 {
		return 0, fmt.Errorf("row %d has an event too many", id)
	}
	due := &c.rows[id]
	due.count--
	c.missing--
	if op, stated := operationOf(value); stated && due.count == 0 && !op.resembles(due.last) {
		return 0, fmt.Errorf("the last event of row %d is %c, not %c", id, op, due.last)
	}
	return id, nil
}

// idOf reads an Avro key's long, or any other key's last digits.
func idOf(key []byte) (int, error) {
	const avroHeader = 5
	if len(key) > avroHeader && key[0] == 0 {
		id, size := binary.Varint(key[avroHeader:])
		if size <= 0 || id < 0 {
			return 0, errors.New("no id")
		}
		return int(id), nil
	}
	isOther := func(r rune) bool { return r < '0' || r > '9' }
	key = bytes.TrimRightFunc(key, isOther)
	return strconv.Atoi(string(key[bytes.LastIndexFunc(key, isOther)+1:]))
}

// operationOf finds the op of a JSON value. No schema and no column holds its marker.
func operationOf(value []byte) (op operation, stated bool) {
	const marker, tail = `"op":"`, 200
	_, rest, _ := bytes.Cut(value[max(0, len(value)-tail):], []byte(marker))
	if len(rest) == 0 {
		return 0, false
	}
	return operation(rest[0]), true
}

// resembles allows for a row that one lane streams and a later one finds in its snapshot.
func (o operation) resembles(due operation) bool { return o == due || o == loaded && due == created }
