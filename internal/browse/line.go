package browse

import (
	"bytes"
	"strconv"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/source/kafka"
)

// operation says what a record is.
type operation string

// The operations, beside those of a Debezium event.
const (
	plainValue operation = "value"
	tombstone  operation = "tombstone"
	unreadable operation = "unreadable"
	withheld   operation = "withheld"

	deletion   operation = "delete"
	truncation operation = "truncate"
)

var eventOperations = [...]operation{
	change.Read: "read", change.Create: "create", change.Update: "update", change.Delete: deletion, change.Truncate: truncation,
}

const withheldValue = `{"__withheld":"it is part of a worker's state, and may hold a password"}`

// decode leaves a record in the reader's decoders.
func (r *Reader) decode(record kafka.Raw) (operation, error) {
	if err := r.key.decode(record.Key); err != nil {
		return "", err
	}
	if cluster.MayHoldSecret(record.Key, record.Value) {
		return withheld, r.value.decode(nil)
	}
	value := r.value
	if err := value.decode(record.Value); err != nil {
		return "", err
	}
	for name := range record.Headers() {
		if string(name) == plan.EventHeader {
			return truncation, nil
		}
	}
	switch {
	case value.problem != nil:
		return unreadable, nil
	case value.data == nil:
		return tombstone, nil
	case value.shape != nil && value.shape.envelope != nil:
		if op, valid := value.shape.envelope.Operation(value.cells.Values); valid {
			return eventOperations[op], nil
		}
	}
	return plainValue, nil
}

// liner makes a line of JSON of each record.
type liner struct {
	*Reader
	Query
	// deleted holds the key of each partition's last record, if that was a delete.
	deleted map[int32][]byte
	// part and short hold a key, a value or the headers, before and after cutting.
	part, short []byte
	cut         bool
}

func (l *liner) append(dst []byte, record kafka.Raw) ([]byte, error) {
	op, err := l.decode(record)
	if err != nil || l.Unwrap && l.repeatsDelete(op, record) {
		return dst, err
	}
	l.cut = false
	if l.Bare {
		return append(l.finish(append(dst, barePrefix...), l.appendValue(l.part[:0], op)), "}\n"...), nil
	}
	dst = strconv.AppendInt(append(dst, `{"partition":`...), int64(record.Partition), 10)
	dst = strconv.AppendInt(append(dst, `,"offset":`...), record.Offset, 10)
	if record.Millis >= 0 {
		dst = append(time.UnixMilli(record.Millis).UTC().AppendFormat(append(dst, `,"time":"`...), "2006-01-02T15:04:05.000Z"), '"')
	}
	dst = append(append(dst, `,"op":"`...), op...)
	dst = l.finish(append(dst, `","key":`...), l.key.append(l.part[:0]))
	dst = l.finish(append(dst, `,"value":`...), l.appendValue(l.part[:0], op))
	if op != withheld {
		dst = l.finish(append(dst, `,"headers":`...), appendHeaders(l.part[:0], record))
	}
	if l.cut {
		dst = append(dst, `,"cut":true`...)
	}
	return append(dst, "}\n"...), nil
}

// finish appends a part that was spelled into l.part.
func (l *liner) finish(dst, part []byte) []byte {
	l.part = part
	if l.Cut > 0 && len(part) > l.Cut {
		var cut bool
		l.short, cut = appendCut(l.short[:0], part, l.Cut)
		part, l.cut = l.short, l.cut || cut
	}
	return appendHarmless(dst, part)
}

func (l *liner) repeatsDelete(op operation, record kafka.Raw) bool {
	last := l.deleted[record.Partition]
	if op == deletion {
		l.deleted[record.Partition] = append(last[:0], record.Key...)
	} else if len(last) > 0 {
		l.deleted[record.Partition] = last[:0]
	}
	return op == tombstone && len(last) > 0 && bytes.Equal(last, record.Key)
}

// appendValue leaves an event whole if it has no row, as a truncate, or MongoDB's update without its document.
func (l *liner) appendValue(dst []byte, op operation) []byte {
	event, cells := l.value.shape, l.value.cells.Values
	switch {
	case op == withheld:
		return append(dst, withheldValue...)
	case !l.Unwrap || op == plainValue || op == unreadable || op == truncation:
		return l.value.append(dst)
	case op == deletion && event.before.present(cells):
		return markDeleted(event.before.spell(dst, cells[event.before.cell:]))
	case op == deletion || op == tombstone:
		return markDeleted(l.key.append(dst))
	case event.after.present(cells):
		return event.after.spell(dst, cells[event.after.cell:])
	default:
		return l.value.append(dst)
	}
}

// markDeleted adds to a row what Debezium's ExtractNewRecordState does. A key that is no object is put into one.
func markDeleted(row []byte) []byte {
	const mark = `"__deleted":"true"}`
	switch {
	case string(row) == "{}":
		return append(row[:1], mark...)
	case row[0] == '{':
		return append(append(row[:len(row)-1], ','), mark...)
	default:
		return []byte(`{"__key":` + string(row) + "," + mark)
	}
}

// appendHeaders makes a list, since a name may repeat.
func appendHeaders(dst []byte, record kafka.Raw) []byte {
	dst = append(dst, '[')
	separator := ""
	for name, value := range record.Headers() {
		dst = appendString(append(append(dst, separator...), `{"name":`...), name)
		dst, separator = append(appendOpaque(append(dst, `,"value":`...), value), '}'), ","
	}
	return append(dst, ']')
}
