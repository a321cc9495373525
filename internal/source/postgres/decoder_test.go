package postgres

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/postgres/pgoutput"
	"github.com/rowtide/rowtide/internal/source/postgres/pgvalue"
)

// logged is a pgoutput message, with its LSN and the start of its transaction's commit record.
type logged struct {
	lsn, commit LSN
	data        []byte
}

// drawLog makes transactions whose rows' LSNs overlap and repeat, as concurrent writers and COPY make them.
func drawLog(t *rapid.T) []logged {
	var log []logged
	wire := binary.BigEndian
	for xid := range uint32(rapid.IntRange(1, 5).Draw(t, "transactions")) {
		commit := LSN(100 + 10*xid)
		lsn := LSN(rapid.IntRange(90, int(commit)-5).Draw(t, "first"))
		log = append(log, logged{lsn, commit, wire.AppendUint32(wire.AppendUint64(wire.AppendUint64([]byte("B"), uint64(commit)), 0), xid+1)})
		for range rapid.IntRange(0, 4).Draw(t, "rows") {
			lsn += LSN(rapid.IntRange(0, 1).Draw(t, "step"))
			id := strconv.Itoa(len(log))
			log = append(log, logged{lsn, commit, append(wire.AppendUint32([]byte("I\x00\x00\x00\x01N\x00\x01t"), uint32(len(id))), id...)})
		}
		end := wire.AppendUint64(wire.AppendUint64(wire.AppendUint64([]byte("C\x00"), uint64(commit)), uint64(commit+10)), 0)
		log = append(log, logged{commit + 10, commit, end})
	}
	return log
}

// replay decodes at most a number of the messages that a server would send after a position.
func replay(t *rapid.T, log []logged, from position, limit int) ([]string, position) {
	d := newDecoder(&session{Source: &Source{settings: Settings{Delivery: source.Delivery{Transactions: true}}}, at: from}, 0)
	asText := func(text, scratch []byte) (change.Value, []byte, error) { return change.Bytes(text), scratch, nil }
	d.relations[1] = &described{
		relation: &relation{table: &change.Table{Name: "t", Columns: make([]change.Column, 1)}, fields: []field{{0, asText}}},
		shape:    structure{columns: make([]attribute, 1)},
	}
	for _, message := range log {
		if message.commit >= from.commit && limit > 0 {
			limit--
			if err := d.decode(t.Context(), message.lsn, 0, message.data); err != nil {
				t.Fatal(err)
			}
		}
	}
	var events []string
	for _, c := range d.batch.Changes {
		event := fmt.Sprint(c.Op, c.Position, c.Order, d.batch.Value(c.Origin, originXID.Index).Number)
		if c.After != 0 {
			event += string(d.batch.Value(c.After, 0).Bytes())
		}
		events = append(events, event)
	}
	stored, err := parsePosition(d.at.checkpoint())
	if err != nil {
		t.Fatal(err)
	}
	return events, stored
}

func TestRestartsAtAnyMessageLoseAndRepeatNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log, at := drawLog(t), position{commit: 80}
		want, _ := replay(t, log, at, len(log))
		if len(want) != len(log) {
			t.Fatalf("%d messages gave %d changes", len(log), len(want))
		}
		var got []string
		for _, limit := range append(rapid.SliceOf(rapid.IntRange(0, 6)).Draw(t, "crashes"), len(log)) {
			var events []string
			events, at = replay(t, log, at, limit)
			got = append(got, events...)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestRowsKeepTheKeyOfTheirOwnTime(t *testing.T) {
	today := structure{key: []string{"b", "a"}}
	for _, name := range []string{"a", "b", "c"} {
		today.columns = append(today.columns, attribute{Attribute: pgvalue.Attribute{Name: name}})
	}
	key := func(name string) pgoutput.Column { return pgoutput.Column{Name: name, InIdentity: true} }
	for name, test := range map[string]struct {
		latest   structure
		identity byte
		sent     []pgoutput.Column
		want     []string
	}{
		"unchanged":              {today, 'd', []pgoutput.Column{key("a"), key("b"), {Name: "c"}}, []string{"b", "a"}},
		"column renamed since":   {today, 'f', []pgoutput.Column{key("a"), key("old"), key("c")}, []string{"old", "a"}},
		"key replaced since":     {today, 'd', []pgoutput.Column{{Name: "a"}, {Name: "b"}, key("c")}, []string{"c"}},
		"key column added since": {today, 'f', []pgoutput.Column{key("a")}, nil},
		"table dropped since":    {structure{}, 'd', []pgoutput.Column{key("a"), {Name: "b"}}, []string{"a"}},
	} {
		if got := test.latest.asOf(&pgoutput.Message{Identity: test.identity, Columns: test.sent}).key; !slices.Equal(got, test.want) {
			t.Errorf("%s: the key is %q, want %q", name, got, test.want)
		}
	}
}

func TestIdleProgressIsNotTakenForThePreviousCommit(t *testing.T) {
	d := newDecoder(&session{Source: &Source{}, at: position{commit: 80}}, 0)
	d.message.LSN = 100
	d.commit()
	if err := d.advance(140); err != nil {
		t.Fatal(err)
	}
	if d.start(change.Int(7), partial{xid: 7, lsn: 120}, 0); d.origin.previousCommit.Number != 100 {
		t.Fatalf("got %d, want 100", d.origin.previousCommit.Number)
	}
}
