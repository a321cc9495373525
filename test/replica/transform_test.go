//go:build integration

package replica

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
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
	r, mirror := newMirrored(t, targets.Postgres)
	mirror.source = tidying.AddTo(t, mirror.source)
	r.startEdited()
	rig.WantMentions(t, r.awaitFailure(), "transform cast", "public.people", "id=3", "field age")

	mirror.source, mirror.command = servers.Properties{"errors.tolerance": "all"}.AddTo(t, mirror.source), nil
	r.start()
	r.awaitAbove("SELECT max(id) FROM people", 3)
	r.target.Want(t, listPeople, tidyPeople)
	r.target.Want(t, "SELECT spent::text FROM people WHERE id = 1", "1 mon")
	rig.WantMentions(t, mirror.command.Log(), "bad record skipped", "id=3")
}

func TestMirrorDeletesWhateverTransformsMakeOfADelete(t *testing.T) {
	t.Parallel()
	r, mirror := newMirrored(t, targets.Postgres)
	mirror.source = tidying.With(servers.Properties{
		"transforms.unwrap.delete.tombstone.handling.mode": "rewrite", "errors.tolerance": "all",
	}).AddTo(t, mirror.source)

	r.startEdited()
	r.awaitAbove("SELECT max(id) FROM people", 3)
	r.target.Want(t, listPeople, tidyPeople)
}

func TestCheckFindsTransformsThatCannotWork(t *testing.T) {
	t.Parallel()
	for cause, changes := range map[string]servers.Properties{
		"drop the deletes of table public.people":    {"transforms.unwrap.delete.tombstone.handling.mode": "drop"},
		"fail on the deletes of table public.people": {"transforms": "unwrap,hide", "transforms.hide.type": "MaskField$Value", "transforms.hide.fields": "name"},
		"field id is masked, changed or removed":     {"transforms.mask.fields": "id"},
		"there is no field nickname":                 {"transforms": "unwrap,key", "transforms.key.type": "ValueToKey", "transforms.key.fields": "nickname"},
	} {
		r, mirror := newMirrored(t, targets.Postgres)
		mirror.source = tidying.With(changes).AddTo(t, mirror.source)
		r.exec(createPeople)
		rig.WantMentions(t, mirror.invoke("check").WantExit(t, servers.ExitFailed), cause)
	}
}

func TestSourceConnectorCountsTheRecordsThatItSkips(t *testing.T) {
	t.Parallel()
	r, relay := newRelayed(t, targets.Postgres)
	relay.Config = relay.Config.With(tidying).With(servers.Properties{"errors.tolerance": "all"})
	relay.sink["collection.name.format"] = "people"
	r.startEdited()
	r.awaitAbove("SELECT max(id) FROM people", 3)
	r.target.Want(t, listPeople, tidyPeople)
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
	r, relay := newRelayed(t, targets.Postgres)
	letterTopic := r.source.Name + "_letters"
	relay.sink = relay.sink.With(tidying).With(servers.Properties{
		"transforms": tidying["transforms"] + ",route", "collection.name.format": "${topic}",
		"transforms.route.type": "RegexRouter", "transforms.route.regex": `.*\.(\w+)`, "transforms.route.replacement": "$1",
		"errors.tolerance": "all", "errors.deadletterqueue.topic.name": letterTopic, "errors.deadletterqueue.context.headers.enable": "true",
	})
	r.startEdited()
	r.awaitAbove("SELECT max(id) FROM people", 3)
	r.target.Want(t, listPeople, tidyPeople)

	letter := relay.Records(letterTopic)[0]
	description := letter.Value
	for _, header := range letter.Headers {
		description = slices.Concat(description, []byte(" "), header.Value)
	}
	rig.WantMentions(t, string(description), `"old"`, "TRANSFORMATION", "transform cast")
}

func TestSinkFlattensDocumentsThatHaveNoSchemas(t *testing.T) {
	t.Parallel()
	r, relay := newRelayed(t, targets.Postgres)
	relay.sink = relay.sink.With(servers.Properties{
		"key.converter": servers.JSONConverter, "key.converter.schemas.enable": "false",
		"value.converter": servers.JSONConverter, "value.converter.schemas.enable": "false",
		"collection.name.format": "${topic}", "transforms": "flat,place,route",
		"transforms.flat.type": "Flatten$Value", "transforms.flat.delimiter": "_",
		"transforms.place.type": "InsertField$Value", "transforms.place.offset.field": "place", "transforms.place.timestamp.field": "sent",
		"transforms.route.type": "TimestampRouter", "transforms.route.topic.format": "visits_${timestamp}", "transforms.route.timestamp.format": "G",
	})
	r.exec("CREATE TABLE unused (id int PRIMARY KEY)")
	client, err := relay.Kafka.Client()
	servers.Must(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, relay.Topic("visits"))
	servers.Must(t, err)
	r.start()
	relay.produce("visits", `{"id":1}`, `{"id":1,"at":{"city":"Oslo","floor":2}}`)
	last := relay.produce("visits", `{"id":2}`, `{"id":2,"at":{"city":null,"floor":5000000000}}`)
	r.awaitAbove(`SELECT count(*) FROM "visits_AD"`, 1)
	r.target.Want(t, `SELECT string_agg(concat_ws(' ', at_city, at_floor, place), ', ' ORDER BY id) FROM "visits_AD"`, "Oslo 2 0, 5000000000 1")
	r.target.Want(t, `SELECT sent FROM "visits_AD" WHERE id = 2`, strconv.FormatInt(last.Timestamp.UnixMilli(), 10))
}
