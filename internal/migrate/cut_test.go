package migrate

import (
	"encoding/json"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
)

func TestPositionStepsBackOnlyOverAChangeThatMayBeCutShort(t *testing.T) {
	const update, before = `{"lsn":9,"lsn_events_processed":1,"messageType":"UPDATE"}`, `{"lsn":9,"messageType":"BEGIN"}`
	deleted, rekeyed := connector.Endings{Delete: true}, connector.Endings{KeyChange: true}
	unwrapped := config.Values{"transforms": "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState"}
	for name, c := range map[string]struct {
		class      class
		source     config.Values
		seen       connector.Endings
		unlisted   bool
		left, want string
	}{
		"whole":               {class: postgresClass{}, left: update},
		"key change":          {class: postgresClass{}, seen: rekeyed, left: update, want: before},
		"no tombstone is due": {class: postgresClass{}, source: config.Values{"tombstones.on.delete": "false"}, seen: deleted, left: update},
		"hidden":              {class: postgresClass{}, source: unwrapped, left: update, want: before},
		"hidden insert":       {class: postgresClass{}, source: unwrapped, left: `{"lsn":9,"messageType":"INSERT"}`},
		"topics not listed":   {class: postgresClass{}, unlisted: true, left: update, want: before},
		"Rowtide's offset":    {class: postgresClass{}, seen: rekeyed, left: `{"messageType":"UPDATE","rowtide_version":1}`},
		"MySQL":               {class: mysqlClass{}, seen: deleted, left: `{"event":2,"row":3}`, want: `{"event":2,"row":2}`},
		"MySQL, committed":    {class: mysqlClass{}, seen: deleted, left: `{"pos":4}`},
		"MongoDB":             {class: mongoDBClass{}, seen: deleted, left: `{"resume_token":"a","sec":7}`, want: `{"resume_token":"a","rowtide_repeat":true,"sec":7}`},
		"MongoDB, idle":       {class: mongoDBClass{}, seen: deleted, left: `{"ord":-1,"resume_token":"a","sec":-1}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			if w.endings = c.seen; !c.unlisted {
				w.debezium.script = map[string][]string{"GET /topics": {`{"orders":{"topics":["shop.orders"]}}`}}
			}
			left := make([]Offset, 1)
			if err := json.Unmarshal([]byte(c.left), &left[0].Members); err != nil {
				t.Fatal(err)
			}
			m := &Move{Name: "orders", From: w.debezium.Worker, To: w.rowtide.Worker, Source: c.source, class: c.class}
			mended, stepped := m.mendCut(t.Context(), left)
			want, due := c.left, c.want != ""
			if due {
				want = c.want
			}
			if got := string(mended[0].checkpoint()); got != want || stepped != due || len(m.Notes) > 0 != due {
				t.Errorf("got %s with the notes %q, want %s", got, m.Notes, want)
			}
		})
	}
}
