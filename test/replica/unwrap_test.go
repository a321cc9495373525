//go:build integration

package replica

import (
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

const createNotes = `CREATE TABLE notes (id int PRIMARY KEY, title text, body text);
	ALTER TABLE notes ALTER body SET STORAGE EXTERNAL;
	INSERT INTO notes SELECT n, 'first', repeat(md5(n::text), 400) FROM generate_series(1, 4) n`

// editNotes leaves each body out of the log.
func (r *replica) editNotes() {
	r.t.Helper()
	r.begin(createNotes)
	r.follow("UPDATE notes SET title = NULL WHERE id = 1; DELETE FROM notes WHERE id = 2")
	r.follow("UPDATE notes SET id = 30 WHERE id = 3")
}

var extractRow = servers.Properties{"transforms": "t", "transforms.t.type": "io.debezium.transforms.ExtractNewRecordState"}

func TestUnwrappedRowsKeepAMirrorEqual(t *testing.T) {
	t.Parallel()
	for name, properties := range map[string]servers.Properties{
		"unwrapCdc":             {"unwrapCdc": "true"},
		"ExtractNewRecordState": extractRow,
		"unwrapCdc and a filter": {
			"unwrapCdc": "true", "transforms": "t", "transforms.t.type": "io.debezium.transforms.Filter", "transforms.t.condition": "value.id > 0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, mirror := newMirrored(t, targets.Postgres)
			mirror.source = properties.AddTo(t, mirror.source)
			r.editNotes()
			r.follow("TRUNCATE notes; INSERT INTO notes VALUES (5)")
			if log := mirror.command.Log(); strings.Contains(log, "level=WARN") {
				t.Errorf("a property may have been passed over:\n%s", log)
			}
		})
	}
}

func TestUnwrappedRowsKeepAReplicaEqualThroughKafka(t *testing.T) {
	t.Parallel()
	for name, configure := range map[string]func(*relay){
		"at the source": func(r *relay) { r.Config["unwrapCdc"] = "true" },
		"at the sink":   func(r *relay) { r.sink = r.sink.With(extractRow) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, relay := newRelayed(t, targets.Postgres)
			relay.sink["collection.name.format"] = "notes"
			configure(relay)
			r.editNotes()
		})
	}
}

func TestUnwrappedLinesShowADelete(t *testing.T) {
	t.Parallel()
	source := servers.SharedPostgres(t).NewDatabase(t)
	source.Exec(t, "CREATE TABLE notes (id int PRIMARY KEY, title text); INSERT INTO notes VALUES (1, 'first')")
	command := servers.NewCommand(t, "run", source.URL(), "--unwrap-cdc", "--until-caught-up")
	command.WantExit(t, servers.ExitSucceeded)
	source.Exec(t, "DELETE FROM notes")
	servers.Must(t, command.Start(t.Context()))
	command.WantExit(t, servers.ExitSucceeded)

	var rows strings.Builder
	for line := range strings.Lines(command.Log()) {
		if strings.HasPrefix(line, "{") {
			rows.WriteString(line)
		}
	}
	if want := `{"id":1,"title":"first","__deleted":"false"}` + "\n" + `{"id":1,"title":null,"__deleted":"true"}` + "\n"; rows.String() != want {
		t.Errorf("got\n%swant\n%s", &rows, want)
	}
}
