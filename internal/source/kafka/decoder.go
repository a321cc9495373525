package kafka

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	events "github.com/rowtide/rowtide/internal/plan/envelope"
)

// The bounds on what is remembered about one topic. A full cache starts again.
const mostForms, mostHeaderLists = 1024, 64

// decoder turns records into changes. The key's cells and then the value's make up the row After, and the headers'
// the row Origin. It belongs to one goroutine.
type decoder struct {
	*Source
	// reading ends a format's wait for a schema.
	reading context.Context
	topics  map[string]*topicDecoder
	latest  *topicDecoder
	// batch takes the cells. It is one of a series, since its address may come round again.
	batch  *change.Batch
	serial int

	cells format.Cells
	// headers borrows its names from the record.
	headers headerList
}

type topicDecoder struct {
	name               string
	key, value, header format.Decoder
	forms              map[layouts]*form
	latest             *form
	headerLists        []*headerList

	// Neighbours mostly have the same headers, and then share a row.
	shared struct {
		packed []byte
		key    *format.Layout
		list   *headerList
		serial int
		row    change.Row
		// awaited is set if a header says so.
		awaited bool
	}
}

// layouts holds those of a record's parts. Nil stands for null.
type layouts struct {
	key, value *format.Layout
	headers    *headerList
}

type headerList []headerLayout

type headerLayout struct {
	name   []byte
	layout *format.Layout
}

func (h headerLayout) equal(other headerLayout) bool {
	return h.layout == other.layout && bytes.Equal(h.name, other.name)
}

func newDecoder(ctx context.Context, source *Source) *decoder {
	return &decoder{Source: source, reading: ctx, topics: map[string]*topicDecoder{}, batch: change.NewBatch(), serial: 1}
}

// swap starts a new batch, and returns the last.
func (d *decoder) swap() *change.Batch {
	last := d.batch
	d.batch = change.NewBatch()
	d.serial++
	return last
}

// decode adds a record's cells to the batch, and returns the change that refers to them.
func (d *decoder) decode(record *record) (change.Change, error) {
	t := d.topic(record.Topic)
	d.cells.Reset()
	var found layouts
	var err error
	if found.key, err = decodePart(t.key, record.key, &d.cells); err != nil {
		return change.Change{}, atStage(keyStage, fmt.Errorf("its key: %w", err))
	}
	keyWidth := len(d.cells.Values)
	if found.value, err = decodePart(t.value, record.value, &d.cells); err != nil {
		return change.Change{}, atStage(valueStage, fmt.Errorf("its value: %w", err))
	}
	width := len(d.cells.Values)
	if err := d.shareHeaders(t, record, found.key); err != nil {
		return change.Change{}, atStage(headerStage, err)
	}
	found.headers = t.shared.list

	form := d.form(t, found)
	op, hasBefore, err := form.operation(d.cells.Values[keyWidth:width])
	if err != nil {
		return change.Change{}, atStage(valueStage, fmt.Errorf("its value: %w", err))
	}
	decoded := change.Change{
		Table: form.table, Op: op, Partition: record.Partition, Position: record.Offset, Time: record.millis * 1000,
		After: appendRow(d.batch, d.cells.Values[:width]), Origin: t.shared.row, Awaited: t.shared.awaited,
	}
	if op == change.Read && form.envelope.backfilled(d.cells.Values[keyWidth:width]) {
		decoded.Marker = change.Backfilled
	}
	if hasBefore {
		decoded.Before = decoded.After
	}
	return decoded, nil
}

func decodePart(decoder format.Decoder, data []byte, cells *format.Cells) (*format.Layout, error) {
	if data == nil {
		return nil, nil
	}
	return decoder.Decode(data, cells)
}

func appendRow(batch *change.Batch, values []change.Value) change.Row {
	row := batch.StartRow()
	for _, value := range values {
		batch.Append(value)
	}
	return row
}

func (d *decoder) topic(name string) *topicDecoder {
	if d.latest == nil || d.latest.name != name {
		if d.topics[name] == nil {
			d.topics[name] = &topicDecoder{
				name: name, forms: map[layouts]*form{},
				key: d.settings.Key.NewDecoder(d.reading), value: d.settings.Value.NewDecoder(d.reading),
				header: d.settings.Header.NewDecoder(d.reading),
			}
		}
		d.latest = d.topics[name]
	}
	return d.latest
}

func (d *decoder) form(t *topicDecoder, found layouts) *form {
	if t.latest == nil || t.latest.layouts != found {
		if t.forms[found] == nil {
			if len(t.forms) == mostForms {
				clear(t.forms)
			}
			t.forms[found] = d.newForm(t.name, found)
		}
		t.latest = t.forms[found]
	}
	return t.latest
}

// shareHeaders makes t.shared describe a record's headers.
func (d *decoder) shareHeaders(t *topicDecoder, record *record, key *format.Layout) error {
	shared := &t.shared
	if shared.serial == d.serial && shared.key == key && bytes.Equal(shared.packed, record.packedHeaders) {
		return nil
	}
	start := len(d.cells.Values)
	d.headers = d.headers[:0]
	awaited := false
	for name, value := range record.headers() {
		switch string(name) {
		case broker.TruncateHeader:
			continue
		case broker.AwaitedHeader:
			awaited = true
			continue
		}
		layout, err := d.decodeHeader(t.header, name, value, key)
		if err != nil {
			return fmt.Errorf("its header %q: %w", name, err)
		}
		d.headers = append(d.headers, headerLayout{name, layout})
	}
	shared.packed, shared.key, shared.awaited = append(shared.packed[:0], record.packedHeaders...), key, awaited
	shared.list, shared.serial, shared.row = t.headerList(d.headers), d.serial, appendRow(d.batch, d.cells.Values[start:])
	return nil
}

// decodeHeader reads the other key of a key change in the layout of the record's own.
func (d *decoder) decodeHeader(decoder format.Decoder, name, value []byte, key *format.Layout) (*format.Layout, error) {
	if key != nil && (string(name) == events.OldKeyHeader || string(name) == events.NewKeyHeader) {
		if guided, can := decoder.(format.GuidedDecoder); can && guided.DecodeAs(key, value, &d.cells) {
			return key, nil
		}
	}
	return decodePart(decoder, value, &d.cells)
}

// headerList returns the one address for a list's contents.
func (t *topicDecoder) headerList(list headerList) *headerList {
	for _, known := range t.headerLists {
		if slices.EqualFunc(*known, list, headerLayout.equal) {
			return known
		}
	}
	if len(t.headerLists) == mostHeaderLists {
		t.headerLists = nil
	}
	kept := slices.Clone(list)
	for i := range kept {
		kept[i].name = bytes.Clone(kept[i].name)
	}
	t.headerLists = append(t.headerLists, &kept)
	return &kept
}
