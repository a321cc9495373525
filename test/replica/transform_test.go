//go:build integration

package replica

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

const createPeople = `CREATE TABLE people (id int PRIMARY KEY, name text, age text, tags text[], spent interval);
	INSERT INTO people VALUES (1, 'Ann', '40', '{a}', '1 mon'), (2, 'Bob', '50', NULL, NULL)`

// tidying flattens, renames, masks and casts. The cast fails on an age that is no number.
var tidying = servers.Properties{
	"transforms":                "unwrap,rename,mask,cast",
	"transforms.unwrap.type":    "ExtractNewRecordState",
	"transforms.rename.type":    "ReplaceField$Value",
	"transforms.rename.renames": "name:called",
	"transforms.mask.type":      "MaskField$Value",
	"transforms.mask.fields":    "tags",
	"transforms.mask.predicate": "gone",
	"transforms.mask.negate":    "true",
	"transforms.cast.type":      "Cast$Value",
	"transforms.cast.spec":      "age:int32",
	"predicates":                "gone",
	"predicates.gone.type":      "RecordIsTombstone",
}

const (
	editPeople = "INSERT INTO people VALUES (3, 'Cy', 'old'); DELETE FROM people WHERE id = 2; INSERT INTO people VALUES (4, 'Di', '7')"
	listPeople = "SELECT string_agg(concat_ws(' ', id, called, age + 1, tags), ', ' ORDER BY id) FROM people"
	tidyPeople = "1 Ann 41 {}, 4 Di 8"
)

// startEdited starts a route whose target never equals its source, and edits the people once they have arrived.
func (r *replica) startEdited() {
	r.t.Helper()
	r.exec(createPeople)
	r.start()
	r.awaitAbove("SELECT count(*) FROM people", 1)
	r.exec(editPeople)
}

func TestMirrorStopsAtAFailingTransformUntilItMaySkip(t *testing.T) {
	t.Parallel()
	r, mirror := newMirrored(t, postgres)
	mirror.source = withProperties(t, mirror.source, tidying)
	r.startEdited()
	wantMentions(t, r.awaitFailure(), "transform cast", "public.people", "id=3", "field age")

	mirror.source, mirror.command = withProperties(t, mirror.source, servers.Properties{"errors.tolerance": "all"}), nil
	r.start()
	r.awaitAbove("SELECT max(id) FROM people", 3)
	r.target.want(t, listPeople, tidyPeople)
	r.target.want(t, "SELECT spent::text FROM people WHERE id = 1", "1 mon")
	wantMentions(t, mirror.command.Log(), "bad record skipped", "id=3")
}

func TestMirrorDeletesWhateverTransformsMakeOfADelete(t *testing.T) {
	t.Parallel()
	r, mirror := newMirrored(t, postgres)
	mirror.source = withProperties(t, mirror.source, tidying.With(servers.Properties{
		"transforms.unwrap.delete.tombstone.handling.mode": "rewrite", "errors.tolerance": "all",
	}))
	r.startEdited()
	r.awaitAbove("SELECT max(id) FROM people", 3)
	r.target.want(t, listPeople, tidyPeople)
}

func TestCheckFindsTransformsThatCannotWork(t *testing.T) {
	t.Parallel()
	for cause, changes := range map[string]servers.Properties{
		"drop the deletes of table public.people": {"transforms.unwrap.delete.tombstone.handling.mode": "drop"},
		"there is no field nmae":                  {"transforms": "unwrap,key", "transforms.key.type": "ValueToKey", "transforms.key.fields": "nmae"},
	} {
		r, mirror := newMirrored(t, postgres)
		mirror.source = withProperties(t, mirror.source, tidying.With(changes))
		r.exec(createPeople)
		wantMentions(t, wantExit(t, mirror.invoke("check"), failed), cause)
	}
}

func TestSourceConnectorCountsTheRecordsThatItSkips(t *testing.T) {
	t.Parallel()
	r, relay := newRelayed(t, postgres)
	relay.Config = relay.Config.With(tidying).With(servers.Properties{"errors.tolerance": "all"})
	relay.sink["collection.name.format"] = "people"
	r.startEdited()
	r.awaitAbove("SELECT max(id) FROM people", 3)
	r.target.want(t, listPeople, tidyPeople)
	r.await(func(ctx context.Context) error {
		status, err := relay.Worker.Expect(ctx, http.MethodGet, "/connectors/"+relay.Name+"/status", nil)
		if text := string(status.Body); err == nil && !strings.Contains(text, "1 bad record(s) skipped") {
			return fmt.Errorf("the status is %s", text)
		}
		return err
	})
}

func TestSinkConnectorPostsWhatItCannotTransform(t *testing.T) {
	t.Parallel()
	r, relay := newRelayed(t, postgres)
	letterTopic := r.source.Name + "_letters"
	relay.sink = relay.sink.With(tidying).With(servers.Properties{
		"transforms": tidying["transforms"] + ",route", "collection.name.format": "${topic}",
		"transforms.route.type": "RegexRouter", "transforms.route.regex": `.*\.(\w+)`, "transforms.route.replacement": "$1",
		"errors.tolerance": "all", "errors.deadletterqueue.topic.name": letterTopic, "errors.deadletterqueue.context.headers.enable": "true",
	})
	r.startEdited()
	r.awaitAbove("SELECT max(id) FROM people", 3)
	r.target.want(t, listPeople, tidyPeople)

	letter := relay.Records(letterTopic)[0]
	description := string(letter.Value)
	for _, header := range letter.Headers {
		description += " " + string(header.Value)
	}
	wantMentions(t, description, `"old"`, "TRANSFORMATION", "transform cast")
}
