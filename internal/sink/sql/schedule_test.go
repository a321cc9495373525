package sql

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink/sql/convert"
)

// model is tables of three columns, of which the first is the key, by table and key.
type model struct {
	text text
	rows map[[2]string][3]string
	// history lists the operations on tables whose order matters, by lane.
	history map[string][]change.Record
}

func (m *model) find(o *operation) [2]string {
	return [2]string{o.layout.table, m.text.view(o.sought(0))}
}

// do applies one operation as the verb says, and reports whether a database would have let it.
func (m *model) do(verb verb, o *operation) bool {
	if !o.layout.reducible {
		lane := map[bool]string{false: o.layout.table}[o.layout.linked]
		m.history[lane] = append(m.history[lane], o.record)
	}
	row, found := m.rows[m.find(o)]
	if verb == insert && found || verb != remove && !found && o.unchanged() >= 0 {
		return false
	}
	delete(m.rows, m.find(o))
	if verb == remove {
		return true
	}
	for _, i := range o.written() {
		row[i] = m.text.view(o.values[i])
	}
	m.rows[[2]string{o.layout.table, row[0]}] = row
	return true
}

func TestScheduleEqualsApplyingOneByOne(t *testing.T) {
	shaped := func(table string, width int, reducible, linked bool) *layout {
		return &layout{
			table: table, columns: make([]convert.Destination, width), key: []int{0}, keyNames: "id",
			unique: true, upserts: true, reducible: reducible, linked: linked,
		}
	}
	layouts := []*layout{
		shaped("plain", 3, true, false), shaped("plain", 2, true, false), shaped("other", 3, true, false),
		shaped("unique", 3, false, false), shaped("parent", 3, false, true), shaped("child", 3, false, true),
	}
	rapid.Check(t, func(t *rapid.T) {
		var b buffer
		b.text = make(text, 0, 1<<16)
		word := func(text string) cell { return b.keep(append(b.text, text...)) }
		key := func() cell { return word(rapid.SampledFrom([]string{"1", "2", "3"}).Draw(t, "key")) }
		stored := map[[2]string][3]string{}
		for _, l := range layouts {
			stored[[2]string{l.table, "1"}] = [3]string{"1", "stored", "stored"}
		}
		want := model{rows: maps.Clone(stored), history: map[string][]change.Record{}}
		for i := range rapid.IntRange(1, 40).Draw(t, "count") {
			o := operation{layout: rapid.SampledFrom(layouts).Draw(t, "layout"), record: change.Record{Offset: int64(i)}}
			o.verb, o.created = rapid.SampledFrom([]verb{upsert, upsert, remove, update}).Draw(t, "verb"), rapid.Bool().Draw(t, "created")
			o.values = []cell{key()}
			for range len(o.layout.columns) - 1 {
				value := word(fmt.Sprint("value ", i))
				value.state = rapid.SampledFrom([]change.State{change.Present, change.Unchanged, change.Absent}).Draw(t, "state")
				o.values = append(o.values, value)
			}
			if o.verb == update {
				o.old = []cell{key()}
			}
			o.key, want.text = o.sought(0), b.text
			if _, found := want.rows[want.find(&o)]; found || o.unchanged() < 0 {
				want.do(o.verb, &o)
				b.operations = append(b.operations, o)
			}
		}

		hopeful := rapid.Bool().Draw(t, "hopeful")
		got := model{text: b.text, rows: stored, history: map[string][]change.Record{}}
		for _, s := range schedule(b.operations, b.text, hopeful) {
			seen, rows := map[[2]string]bool{}, slices.Clone(s.rows)
			if s.anyOrder {
				slices.Reverse(rows)
			}
			for _, o := range rows {
				if s.verb == upsert && seen[got.find(o)] || !slices.Equal(o.written(), rows[0].written()) {
					t.Fatal("one statement cannot write these rows")
				}
				seen[got.find(o)] = true
				if !got.do(s.verb, o) {
					if hopeful && s.verb == insert {
						return // The applier goes back and tries without hope.
					}
					t.Fatalf("the operation at offset %d failed", o.record.Offset)
				}
			}
		}
		if !maps.Equal(got.rows, want.rows) || !maps.EqualFunc(got.history, want.history, slices.Equal) {
			t.Fatalf("got %v and %v\nwant %v and %v", got.rows, got.history, want.rows, want.history)
		}
	})
}
