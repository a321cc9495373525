package signal

import (
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

func newReader() *Reader {
	return NewReader(Settings{tables: []string{"Public.signals"}}, "shop", slog.New(slog.DiscardHandler))
}

func row(table string, op change.Op, cells ...string) *change.Batch {
	batch := change.NewBatch()
	c := change.Change{Table: &change.Table{Schema: "public", Name: table}, Op: op, After: batch.StartRow()}
	for _, cell := range cells {
		c.Table.Columns = append(c.Table.Columns, change.Column{Type: change.Type{Kind: change.Text}})
		batch.Append(change.String(cell))
	}
	batch.Changes = append(batch.Changes, c)
	return batch
}

func document(id, text string) *change.Batch {
	batch := change.NewBatch()
	after := (&envelope.Document{ID: change.String(id), Text: change.String(text)}).AppendTo(batch)
	batch.Changes = append(batch.Changes, change.Change{Table: envelope.DocumentTable("public", "signals"), Op: change.Create, After: after})
	return batch
}

func insert(kind, data string) *change.Batch { return row("signals", change.Create, "a", kind, data) }

func TestSignalBecomesItsCommand(t *testing.T) {
	tables := []string{"public.t"}
	for name, test := range map[string]struct {
		batch *change.Batch
		want  backfill.Command
	}{
		"incremental": {
			insert("execute-snapshot", `{"data-collections": [" \"public\".\"My.T\"", "x.*"], "surrogate-key": "code",
				"additional-conditions": [{"data-collection": "x.y", "filter": "a > 1"}], "additional-condition": "b"}`),
			backfill.Command{
				Action: backfill.Snapshot, ID: "a", Tables: []string{"public.My.T", "x.*"}, Order: "code",
				Filters: []backfill.Filter{{Table: "x.y", Condition: "a > 1"}, {Condition: "b"}},
			},
		},
		"blocking": {
			insert("execute-snapshot", `{"data-collections": ["public.t"], "type": "BLOCKING", "surrogate-key": "code"}`),
			backfill.Command{Action: backfill.Snapshot, ID: "a", Tables: tables, Blocking: true},
		},
		"stop all": {insert("stop-snapshot", ""), backfill.Command{Action: backfill.Cancel, ID: "a"}},
		"pause":    {insert("pause-snapshot", ""), backfill.Command{Action: backfill.Pause, ID: "a"}},
		"document": {
			document(`{"$oid": "ab"}`, `{"_id": {"$oid": "ab"}, "type": "stop-snapshot", "data": {"data-collections": ["public.t"]}}`),
			backfill.Command{Action: backfill.Cancel, ID: "ab", Tables: tables},
		},
		"document with text": {
			document(`"b"`, `{"_id": "b", "type": "stop-snapshot", "data": "{\"data-collections\": [\"public.t\"]}"}`),
			backfill.Command{Action: backfill.Cancel, ID: "b", Tables: tables},
		},
	} {
		reader := newReader()
		if got := reader.InBatch(test.batch); !reflect.DeepEqual(got, []backfill.Command{test.want}) {
			t.Errorf("%s: got %+v and %q, want %+v", name, got, reader.Warnings(), test.want)
		}
	}
}

func TestOtherRowsAskForNothing(t *testing.T) {
	reader := newReader()
	for _, batch := range []*change.Batch{
		insert("snapshot-window-open", "{"), insert("log", `{"message": "hello"}`),
		row("signals", change.Read, "a", "pause-snapshot", ""), row("signals", change.Update, "a", "pause-snapshot", ""),
		row("signals2", change.Create, "a", "pause-snapshot", ""),
	} {
		if got := reader.InBatch(batch); got != nil || len(reader.Warnings()) > 0 {
			t.Errorf("got %+v and %q", got, reader.Warnings())
		}
	}
}

func TestMalformedSignalIsRefusedWithTheReason(t *testing.T) {
	for reason, batch := range map[string]*change.Batch{
		`its type is "dance"`:                   insert("dance", "{}"),
		"its data is not valid JSON":            insert("execute-snapshot", "{"),
		"its data is no JSON object":            insert("stop-snapshot", "[]"),
		"names no table":                        insert("execute-snapshot", "{}"),
		"unexpected number in data-collections": insert("stop-snapshot", `{"data-collections": [1]}`),
		"must be incremental or blocking":       insert("execute-snapshot", `{"data-collections": ["t"], "type": "x"}`),
		"has no data-collection":                insert("execute-snapshot", `{"data-collections": ["t"], "additional-conditions": [{"filter": "x"}]}`),
		"has no filter":                         insert("execute-snapshot", `{"data-collections": ["t"], "additional-conditions": [{"data-collection": "t"}]}`),
		"only an incremental":                   insert("stop-snapshot", `{"type": "blocking"}`),
		"has no message":                        insert("log", "{}"),
		"2 columns are captured":                row("signals", change.Create, "a", "log"),
	} {
		reader := newReader()
		if got := reader.InBatch(batch); got != nil || !strings.Contains(strings.Join(reader.Warnings(), ""), reason) {
			t.Errorf("got %+v and %q, want a refusal that says %q", got, reader.Warnings(), reason)
		}
	}
}

func TestKafkaChannelNeedsItsBrokers(t *testing.T) {
	report := config.Declarations{new(Settings).Properties()}.Apply(config.Values{"signal.enabled.channels": "kafka"}, config.Providers{})
	if len(report.Problems) != 1 || !strings.HasPrefix(report.Problems[0].Message, "signal.kafka.bootstrap.servers is required") {
		t.Errorf("got %v", report.Problems)
	}
}

func FuzzSignalIsACommandOrARefusal(f *testing.F) {
	f.Add(`{"data-collections": ["\"a\".b"], "additional-conditions": [{"data-collection": "a.b", "filter": "c"}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		reader := newReader()
		if commands := reader.InBatch(insert("execute-snapshot", data)); len(commands)+len(reader.Warnings()) != 1 {
			t.Errorf("got %+v and %q", commands, reader.Warnings())
		}
	})
}
