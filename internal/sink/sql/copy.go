package sql

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/sql/convert"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

// copying says how a layout's rows go through PostgreSQL's COPY. It steps down each time that a way turns out not to work.
type copying uint8

const (
	inBinary copying = iota
	inText
	notAtAll // So it is under row-level security.
)

// errAnotherWay asks that rows be tried again, now that their layout's copying has stepped down.
var errAnotherWay = fault.BadRecord.Errorf("COPY cannot take the rows this way")

func (a *applier) copy(ctx context.Context, rows []*operation) error {
	l, columns := rows[0].layout, rows[0].written()
	s, data := a.statement(l), &copyReader{text: a.text, rows: rows, columns: columns}
	s.write("COPY ", l.table, " (")
	s.names(columns)
	s.write(") FROM STDIN")
	var packings []convert.Packing
	for _, i := range columns {
		if packing, known := l.columns[i].Packing(); known {
			packings = append(packings, packing)
		}
	}
	packed := l.copying == inBinary && len(packings) == len(columns)
	if packed {
		data.packings, data.encoded = packings, []byte(binaryHeader)
		s.write(" (FORMAT binary); ")
		s.confirmTypes(columns)
	}
	found, err := a.conn.(server.Copier).Copy(ctx, s.sql.String(), data)
	switch {
	case packed && (data.unpackable || err == nil && found == 0 || server.Unreadable(err)):
		l.copying = inText
	case server.Unsupported(err):
		l.copying = notAtAll
	default:
		return err
	}
	return errAnotherWay
}

// confirmTypes writes a query that finds no row if somebody has changed the type of a column. Binary COPY names no types, so
// the server would take the bits of a bigint for those of a double. After it, the table is locked against that.
func (s *statement) confirmTypes(columns []int) {
	s.write("SELECT WHERE ")
	s.each(columns, " AND ", func(i int, name string) {
		s.write("pg_typeof((NULL::", s.layout.table, ").", name, ") = ", s.dialect.Text(s.layout.columns[i].SQL), "::regtype")
	})
}

const (
	// binaryHeader has a signature, no flags and no extension.
	binaryHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryTrailer = "\xff\xff"
)

// copyReader encodes rows as they are read, so the server is at work from the first.
type copyReader struct {
	text    text
	rows    []*operation
	columns []int
	// packings has one for each of the columns, or is nil for the text format.
	packings   []convert.Packing
	unpackable bool
	// encoded is read from its offset on.
	encoded []byte
	offset  int
}

func (r *copyReader) Read(into []byte) (int, error) {
	if r.offset == len(r.encoded) {
		if len(r.rows) == 0 {
			return 0, io.EOF
		}
		r.encoded, r.offset = r.encoded[:0], 0
		for ; len(r.rows) > 0 && len(r.encoded) < len(into)*7/8+1; r.rows = r.rows[1:] {
			if r.packings == nil {
				r.spell(r.rows[0])
			} else if r.pack(r.rows[0]); r.unpackable {
				return 0, errAnotherWay
			}
		}
	}
	read := copy(into, r.encoded[r.offset:])
	r.offset += read
	return read, nil
}

func (r *copyReader) pack(o *operation) {
	row, sure := binary.BigEndian.AppendUint16(r.encoded, uint16(len(r.columns))), true
	for n := 0; n < len(r.columns) && sure; n++ {
		row, sure = r.text.appendPacked(row, o.values[r.columns[n]], &r.packings[n])
	}
	if len(r.rows) == 1 {
		row = append(row, binaryTrailer...)
	}
	r.encoded, r.unpackable = row, !sure
}

// appendPacked appends a field of a binary row, or an item of a binary array.
func (t text) appendPacked(dst []byte, c cell, packing *convert.Packing) (grown []byte, sure bool) {
	const null = ^uint32(0)
	grown = binary.BigEndian.AppendUint32(dst, null)
	if c.state != change.Present {
		return grown, true
	}
	grown, sure = packing.Append(grown, t.of(c))
	binary.BigEndian.PutUint32(grown[len(dst):], uint32(len(grown)-len(dst)-4))
	return grown, sure
}

func (r *copyReader) spell(o *operation) {
	line := r.encoded
	for _, i := range r.columns {
		if c := o.values[i]; c.state == change.Present {
			line = append(appendEscaped(line, r.text.of(c)), '\t')
		} else {
			line = append(line, "\\N\t"...)
		}
	}
	line[len(line)-1] = '\n'
	r.encoded = line
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendEscaped(dst, value []byte) []byte {
	plain := 0
	for i, character := range value {
		if escape := copyEscapes[character]; escape != 0 {
			dst, plain = append(append(dst, value[plain:i]...), '\\', escape), i+1
		}
	}
	return append(dst, value[plain:]...)
}
