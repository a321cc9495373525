//go:build integration

package mongodb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/extjson"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

var errStopped = errors.New("stopped")

// recorder keeps what a source sends, as lines such as "create a 1".
type recorder struct {
	database   *servers.MongoDBDatabase
	checkpoint change.Checkpoint
	lines      []string
	debts      []change.Debt
	// stopsUnfinished ends a run after the first batch that leaves something unfinished, and stopsCommitted after the
	// first at which some documents may be committed.
	stopsUnfinished, stopsCommitted bool
	delivery                        source.Delivery
	// showsField adds a field of the new document to each line.
	showsField string
	// acknowledge, if set, is told of each checkpoint.
	acknowledge func(change.Checkpoint)
}

func newRecorder(t *testing.T) *recorder {
	return &recorder{database: servers.SharedMongoDB(t).NewDatabase(t)}
}

func (r *recorder) Send(_ context.Context, batch *change.Batch) error {
	names := map[change.Op]string{change.Read: "read", change.Create: "create", change.Update: "update", change.Delete: "delete"}
	for _, entry := range batch.Changes {
		line := map[change.Op]string{change.Begin: "begin", change.Commit: "commit", change.Truncate: "truncate", change.Copy: "copy"}[entry.Op]
		if name := names[entry.Op]; name != "" {
			line = fmt.Sprintf("%s %s %s", name, entry.Table.Name, batch.Value(max(entry.Before, entry.After), 0).Bytes())
		}
		if r.showsField != "" && entry.After != 0 {
			document, _ := extjson.Parse(batch.Value(entry.After, 1).Bytes())
			field, _ := document.Member(r.showsField)
			line += " " + string(field.Raw)
		}
		if entry.Order > 0 {
			line += fmt.Sprint(" #", entry.Order)
		}
		r.lines = append(r.lines, line)
	}
	r.checkpoint, r.debts = batch.Checkpoint, append(r.debts, batch.Owed...)
	if r.acknowledge != nil {
		r.acknowledge(batch.Checkpoint)
	}
	if r.stopsUnfinished && batch.Unfinished || r.stopsCommitted && !batch.Unfinished && len(batch.Changes) > 0 {
		r.stopsUnfinished, r.stopsCommitted = false, false
		return errStopped
	}
	return nil
}

func (r *recorder) source(t *testing.T, values config.Values) *Source {
	t.Helper()
	all := config.Values{ConnectionProperty: r.database.CaptureURL(), "database.include.list": r.database.Name}
	maps.Copy(all, values)
	settings, err := apply(all)
	servers.Must(t, err)
	settings.Replica, settings.Mirror, settings.UntilCaughtUp = r.delivery.Replica, r.delivery.Mirror, true
	from := New(settings, slog.New(slog.DiscardHandler))
	r.lines, r.debts, r.acknowledge = nil, nil, from.Acknowledge
	return from
}

// read catches up, through transient errors.
func (r *recorder) read(t *testing.T, values config.Values) (err error) {
	t.Helper()
	from := r.source(t, values)
	for range 3 {
		if err = from.Read(t.Context(), r.checkpoint, r); fault.ClassOf(err) != fault.Transient {
			break
		}
	}
	return err
}

func (r *recorder) expect(t *testing.T, values config.Values, want ...string) {
	t.Helper()
	if err := r.read(t, values); err != nil || !slices.Equal(r.lines, want) {
		t.Fatalf("got %q, %v; want %q", r.lines, err, want)
	}
}

func (r *recorder) insert(ctx context.Context, collection string, size int, ids ...bson.RawValue) error {
	var documents []bson.M
	for _, id := range ids {
		documents = append(documents, bson.M{"_id": id, "filler": strings.Repeat("x", size)})
	}
	_, err := r.database.Collection(collection).InsertMany(ctx, documents)
	return err
}

func ids(t *testing.T, array string) []bson.RawValue {
	t.Helper()
	parsed, err := parseJSON[bson.Raw](`{ids: ` + array + `}`)
	servers.Must(t, err)
	values, err := parsed.Lookup("ids").Array().Values()
	servers.Must(t, err)
	return values
}

func TestNoDocumentIsCopiedUntilThePositionIsStored(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	r.fill(t, "a", 1, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := r.source(t, nil).Read(ctx, nil, outputFunc(func(batch *change.Batch) error {
		if len(batch.Changes) > 0 {
			return errStopped
		}
		time.AfterFunc(300*time.Millisecond, cancel)
		return nil
	}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("with a sink that stores nothing, reading ended with %v", err)
	}
}

func TestInterruptedSnapshotDeletesWhatItHadCopied(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	servers.Must(t, r.insert(t.Context(), "a", 300_000, ids(t, `[1, 2]`)...))
	r.stopsUnfinished = true
	if err := r.read(t, nil); !errors.Is(err, errStopped) {
		t.Fatal(err)
	}
	r.database.Exec(t, `{"delete": "a", "deletes": [{"q": {"_id": 1}, "limit": 1}]}`)
	r.expect(t, nil, "delete a 1", "read a 2")
}

func TestTransactionKeepsItsNumbersAcrossAStop(t *testing.T) {
	t.Parallel()
	r, numbered := newRecorder(t), config.Values{"provide.transaction.metadata": "true"}
	r.database.Exec(t, `{"create": "a"}`)
	r.expect(t, numbered)
	servers.Must(t, r.database.Transact(t.Context(), func(ctx context.Context) error { return r.insert(ctx, "a", 150_000, ids(t, `[1, 2, 3]`)...) }))
	r.stopsUnfinished = true
	if err := r.read(t, numbered); !errors.Is(err, errStopped) || !slices.Equal(r.lines, []string{"begin", "create a 1 #1", "create a 2 #2"}) {
		t.Fatalf("got %q, %v", r.lines, err)
	}
	r.expect(t, numbered, "create a 3 #3", "commit #3")
}

func TestCollectionThatJoinsIsOwedThoughThePositionsEventIsFilteredOut(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	only := func(name string) config.Values { return config.Values{"collection.include.list": `.*\.` + name} }
	r.database.Exec(t, `{"insert": "a", "documents": [{"_id": 1}]}`, `{"insert": "b", "documents": [{"_id": 2}]}`)
	r.expect(t, only("a"), "read a 1")
	servers.Must(t, r.database.Transact(t.Context(), func(ctx context.Context) error { return r.insert(ctx, "a", 300_000, ids(t, `[3, 4]`)...) }))
	r.stopsUnfinished = true
	if err := r.read(t, only("a")); !errors.Is(err, errStopped) {
		t.Fatal(err)
	}
	r.expect(t, only("b"))
	r.pay(t, only("b"), "read b 2")
	r.expect(t, only("b"))
	r.pay(t, only("b"))
}

func TestSplitEventIsResumedFromAfterItsDocumentHasShrunk(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	r.database.Exec(t, `{"insert": "a", "documents": [{"_id": 1}]}`)
	byServer := config.Values{pipelineProperty: `[{$unset: "fullDocument.other"}]`}
	r.expect(t, byServer, "read a 1")
	for _, filler := range []string{strings.Repeat("x", 9<<20), "y"} {
		_, err := r.database.Collection("a").UpdateByID(t.Context(), 1, bson.M{"$set": bson.M{"filler": filler}})
		servers.Must(t, err)
		r.expect(t, byServer, "update a 1")
	}
}

func TestUpdatesGetTheirOwnDocumentsHoweverLargeThoseAre(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	servers.Must(t, r.insert(t.Context(), "a", 7<<20, ids(t, `[1, "1", {k: 1}]`)...))
	servers.Must(t, r.insert(t.Context(), "b", 1, ids(t, `[1, 2]`)...))
	servers.Must(t, r.read(t, nil))
	r.database.Exec(t, `{"update": "a", "updates": [{"q": {}, "u": [{"$set": {"was": "$_id"}}], "multi": true}]}`,
		`{"update": "b", "updates": [{"q": {}, "u": {"$set": {"was": "b"}}, "multi": true}]}`,
		`{"delete": "b", "deletes": [{"q": {"_id": 2}, "limit": 1}]}`)
	r.showsField = "was"
	r.expect(t, nil, `update a 1 1`, `update a "1" "1"`, `update a {"k": 1} {"k": 1}`, `update b 1 "b"`, `update b 2 `, `delete b 2`)
}

func TestSoakDocumentThatMovesToAnotherShardIsNotDeletedLast(t *testing.T) {
	t.Parallel()
	cluster := servers.NewShardedMongoDB(t)
	r := &recorder{database: cluster.NewDatabase(t)}
	name := r.database.Name
	cluster.Admin().Exec(t, fmt.Sprintf(`{"enableSharding": %q, "primaryShard": %q}`, name, servers.MongoDBShards[0]),
		fmt.Sprintf(`{"shardCollection": "%s.a", "key": {"n": 1}}`, name), fmt.Sprintf(`{"split": "%s.a", "middle": {"n": 100}}`, name),
		fmt.Sprintf(`{"moveChunk": "%s.a", "find": {"n": 100}, "to": %q}`, name, servers.MongoDBShards[1]))
	filler := strings.Repeat("x", 300_000)
	for id := range 10 {
		_, err := r.database.Collection("a").InsertOne(t.Context(), bson.M{"_id": id, "n": id%2*100 + id, "filler": filler})
		servers.Must(t, err)
	}
	if servers.Must(t, r.read(t, nil)); len(slices.Compact(slices.Sorted(slices.Values(r.lines)))) != 10 || len(r.lines) != 10 {
		t.Fatalf("the snapshot read %q", r.lines)
	}
	servers.Must(t, r.database.Transact(t.Context(), func(ctx context.Context) error {
		if _, err := r.database.Collection("a").DeleteOne(ctx, bson.M{"n": 0}); err != nil {
			return err
		}
		// Either shard's events may come first, so a document moves each way.
		for _, move := range [][2]int{{2, 102}, {103, 3}} {
			if _, err := r.database.Collection("a").UpdateOne(ctx, bson.M{"n": move[0]}, bson.M{"$set": bson.M{"n": move[1]}}); err != nil {
				return err
			}
		}
		return nil
	}))
	servers.Must(t, r.read(t, nil))
	exists := map[string]bool{}
	for _, line := range r.lines {
		operation, id, _ := strings.Cut(line, " a ")
		exists[id] = operation != "delete"
	}
	replaced := slices.Contains(r.lines, "update a 2") || slices.Contains(r.lines, "update a 3")
	if !replaced || !maps.Equal(exists, map[string]bool{"0": false, "2": true, "3": true}) {
		t.Errorf("got %q; want 0 deleted, and 2 and 3 kept, at least one by a replacement", r.lines)
	}
}

func TestPositionOfAnotherClusterIsLostHistory(t *testing.T) {
	t.Parallel()
	r := newRecorder(t)
	r.expect(t, nil)
	at, err := parsePosition(r.checkpoint)
	servers.Must(t, err)
	at.cluster += "00"
	r.checkpoint = at.checkpoint()
	if err := r.read(t, nil); fault.ClassOf(err) != fault.HistoryLost || !strings.Contains(err.Error(), "another cluster") {
		t.Errorf("got %v", err)
	}
}
